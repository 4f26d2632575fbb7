import type { Project } from '../../agents/open-project';
import { isFinished, type RunState, type StageState } from '../../records/state';
import { type Graph, isAgentStage, type Stage, withTemplates, worktreeOf } from '../../workflow/graph';
import { withDescendants } from '../../workflow/order';

/** Whether a stage may edit the run's own folder. */
export function mayEdit(stage: Stage, project: Project): boolean {
  if (stage.mode === 'foreach') return stage.template.some((inner) => mayEdit(inner, project));
  if (worktreeOf(stage)) return false;
  if (!isAgentStage(stage)) return stage.mode === 'command';
  return stage.access === 'edit' && stage.tasks.some(({ agent }) => !project.agents.get(agent).mock);
}

/** Gives the test of whether another editing stage is running, or could start before that stage has ended. */
export function overlapTest(graph: Graph, project: Project): (run: RunState, stage: string) => boolean {
  if (project.config.settings.max_concurrent_nodes === 1) return () => false;
  const editors = new Set(withTemplates(graph.stages).flatMap((stage) => (mayEdit(stage, project) ? stage.id : [])));
  const isToEdit = (other: StageState): boolean =>
    !isFinished(other) &&
    other.status !== 'failed' &&
    !other.instances &&
    editors.has(other.group === undefined ? other.id : other.id.replace(/\.i\d+\./, '.i0.'));
  return ({ stages }, stage) => {
    const after = withDescendants(stages.values(), stage);
    for (const other of stages.values()) if (!after.has(other.id) && isToEdit(other)) return true;
    return false;
  };
}
