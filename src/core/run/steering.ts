import { UserError } from '../errors';
import type { RunRecord } from '../records/history';
import { tasksOf } from '../workflow/compile';
import { type Graph, isAgentStage, type Stage } from '../workflow/graph';
import type { Steering } from './request';
import { type Decision, requireStage } from './reuse/decide';

/** A note or an agent that would reach no stage must not be dropped in silence. */
export function checkSteering(graph: Graph, { stage: id, agent }: Steering): void {
  const declared = requireStage(graph, id);
  if (declared !== id && agent)
    throw new UserError(`'${id}' is one instance of '${declared}', so it cannot have an agent of its own.`);
  if (declared === id && !graph.stages.some((stage) => stage.id === id && isAgentStage(stage)))
    throw new UserError(`Stage '${id}' has no agent to steer.`);
}

/** The user judges the work that they saw, so a review is never begun afresh in its name. */
export function checkReviewGoesOn(
  { stage: id }: Steering,
  last: RunRecord | undefined,
  decisions: ReadonlyMap<string, Decision>,
): void {
  const earlier = last?.state.stages.get(id);
  if (earlier?.cause !== 'review' && !earlier?.result?.not_approved)
    throw new UserError(`Stage '${id}' has no review that ended without approval in the last run.`);
  const decision = decisions.get(id);
  if (decision?.action !== 'run' || !decision.earlier)
    throw new UserError(
      `The review of '${id}' cannot go on: the stage or something that it needs has changed. Run it again.`,
    );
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
