import type { Agents } from '../agents/registry';
import type { Outline } from '../records/events';
import { isAgentStage, type Stage, worktreeOf } from '../workflow/graph';

/** What a view needs to draw a stage. */
export function outlineOf(stage: Stage, agents: Agents): Outline {
  const providers = isAgentStage(stage) ? stage.tasks.map((task) => task.agent) : [];
  const mock = providers.some((name) => agents.get(name).mock);
  return {
    id: stage.id,
    mode: stage.mode,
    dependencies: stage.needs,
    providers,
    mock: mock || undefined,
    worktree: worktreeOf(stage)?.name,
    sends_back_to: 'sendBack' in stage ? stage.sendBack?.to : undefined,
  };
}
