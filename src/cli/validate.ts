import type { Agents } from '../core/agents/registry';
import { UserError } from '../core/errors';
import { InvalidFile } from '../core/syntax/problems';
import { locate, Source } from '../core/syntax/source';
import { plural } from '../core/text';
import { type Graph, withTemplates, worktreeOf } from '../core/workflow/graph';
import { loadWorkflow } from '../core/workflow/load';
import { locateWorkflow } from './locate';
import { printProblems } from './problems';
import { answer, answerJson, EXIT, nearby, say } from './terminal';

export async function validate(
  file: string | undefined,
  options: { config?: string; tasks?: string; mock?: boolean; json?: boolean },
): Promise<number> {
  const place = locateWorkflow(file ?? options.tasks, options.config);
  const { graph, agents, problems } = loadWorkflow({ ...place, mock: options.mock });
  const refusal = graph && (await checkRepository(graph, agents));
  if (options.json) {
    const valid = graph !== undefined && !refusal;
    const location = locate(new Source(place.file, '').span(0));
    const more = refusal ? [{ code: 'worktree', severity: 'error', message: refusal.message, location }] : [];
    answerJson({ valid, problems: [...problems, ...more] });
    return valid ? EXIT.done : EXIT.failed;
  }
  if (refusal) throw refusal;
  if (!graph) throw new InvalidFile(problems);
  printProblems(problems);
  answer(`✓ Valid: ${nearby(place.file)} ('${graph.name}', ${plural(graph.stages.length, 'stage')})`);
  return EXIT.done;
}

/** Why the repository cannot hold the workflow's worktrees, if it has any. */
async function checkRepository(graph: Graph, agents: Agents): Promise<UserError | undefined> {
  if (!withTemplates(graph.stages).some(worktreeOf)) return undefined;
  const { openWorktrees } = await import('../core/run/reuse/prepare');
  try {
    for (const warning of (await openWorktrees({ graph, agents }))?.warnings ?? []) say(warning, 'yellow');
    return undefined;
  } catch (error) {
    if (error instanceof UserError) return error;
    throw error;
  }
}
