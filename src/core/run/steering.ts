import { UserError } from '../errors';
import type { Steering } from '../records/request';
import { didYouMean, listSome } from '../text';
import { tasksOf } from '../workflow/compile';
import { type Graph, isAgentStage, type Stage } from '../workflow/graph';

/** The declared stage that `id` names. */
export function requireStage({ stages }: Graph, id: string): string {
  // An instance of a foreach exists only in a run, so its group stands for it.
  const found =
    stages.find((stage) => stage.id === id) ??
    stages.find((stage) => stage.mode === 'foreach' && id.startsWith(`${stage.id}.i`));
  if (found) return found.id;
  const ids = stages.map((stage) => stage.id);
  throw new UserError(`This workflow has no stage '${id}'. ${didYouMean(id, ids, `It has: ${listSome(ids, 10)}.`)}`);
}

/** A note or an agent that would reach no stage must not be dropped in silence. */
export function checkSteering(graph: Graph, { stage: id, note, agent }: Steering): void {
  const declared = requireStage(graph, id);
  if (declared !== id && agent)
    throw new UserError(`'${id}' is one instance of '${declared}', so it cannot have an agent of its own.`);
  if ((note || agent) && declared === id && !graph.stages.some((stage) => stage.id === id && isAgentStage(stage)))
    throw new UserError(`Stage '${id}' has no agent to steer.`);
}

function withAgent(stage: Stage, agent: string | undefined): Stage {
  if (!agent || !isAgentStage(stage)) return stage;
  const reviewers = stage.tasks.filter(({ role }) => role === 'reviewer');
  return { ...stage, tasks: [...tasksOf([{ provider: agent, role: 'executor' }]), ...reviewers], failureThreshold: 0 };
}

/** `agents` take the place of those stages' executors. */
export function withAgents(graph: Graph, agents: Record<string, string>): Graph {
  const byStage = new Map(Object.entries(agents));
  return { ...graph, stages: graph.stages.map((stage) => withAgent(stage, byStage.get(stage.id))) };
}
