import type { Project } from '../agents/open-project';
import type { BranchRequest } from '../records/request';
import { tasksOf } from '../workflow/compile';
import type { AgentStage } from '../workflow/graph';
import type { Loaded } from './load';

export const TURN_STAGE = 'ask';

/** The workflow of one stage that a question stands for. */
export function turnAsRun(
  project: Project,
  turn: {
    agent: string;
    prompt: string;
    model?: string;
    effort?: string;
    attachments?: readonly string[];
  } & BranchRequest,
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
    attachments: turn.attachments?.map((file) => ({ includedFrom: file, text: '' })),
  };
  const graph = { name: 'Ask', identity: '', stages: [stage], sources: [], inputs: {}, budget: {} };
  return {
    request: { workflow: '', branch: turn.branch, base: turn.base, withChanges: turn.withChanges },
    project,
    graph,
    warnings: [],
    declaredMock: false,
  };
}
