import { UserError } from '../errors';
import type { Problem } from '../syntax/problems';
import { locate, Source } from '../syntax/source';
import { withTemplates, worktreeOf } from '../workflow/graph';
import { type LoadOptions, loadWorkflow } from '../workflow/load';

export interface Validation {
  problems: Problem[];
  /** Absent where the workflow or its config has an error. */
  workflow?: { name: string; stages: number };
  /** Why the repository cannot hold its worktrees. */
  refusal?: Problem;
  warnings: string[];
}

/** Checks all that `start` would check before its first call. */
export async function validate(options: LoadOptions): Promise<Validation> {
  const { graph, project, problems } = loadWorkflow(options);
  const checked = { problems, workflow: graph && { name: graph.name, stages: graph.stages.length }, warnings: [] };
  if (!graph || !withTemplates(graph.stages).some(worktreeOf)) return checked;
  const { checkoutBaseFor } = await import('../run/worktrees');
  try {
    return { ...checked, warnings: (await checkoutBaseFor(project, graph))?.warnings ?? [] };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const location = locate(new Source(options.file, '').span(0));
    return { ...checked, refusal: { code: 'worktree', severity: 'error', message: error.message, location } };
  }
}
