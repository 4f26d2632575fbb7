import type { Agents } from '../agents/registry';
import { tasksOf } from '../workflow/compile';
import type { AgentStage } from '../workflow/graph';
import type { Loaded } from './load';

export const TURN_STAGE = 'ask';

/** A question that may edit is a run of one stage, so it has a record, a diff and an undo like any other. */
export function turnAsRun(
  agents: Agents,
  turn: { agent: string; prompt: string; model?: string; effort?: string },
): Loaded {
  const stage: AgentStage = {
    id: TURN_STAGE,
    mode: 'sequential',
    needs: [],
    prompt: [{ role: 'shared', parts: [{ kind: 'text', text: turn.prompt }] }],
    tasks: tasksOf([{ provider: turn.agent, role: 'executor', model: turn.model, reasoning: turn.effort }]),
    access: 'edit',
    findings: false,
    depth: 1,
    auditRounds: 1,
    reviewersFirst: false,
    failureThreshold: 0,
    continueOnFailure: false,
    warnChars: null,
    failChars: null,
  };
  const graph = { name: 'Ask', identity: '', stages: [stage], sources: [], inputs: {}, budget: {} };
  return { request: { root: agents.root, file: '', force: true }, graph, agents, warnings: [] };
}
