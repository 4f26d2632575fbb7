import { plural } from '../core/text';
import { withTemplates, worktreeOf } from '../core/workflow/graph';
import { loadWorkflow } from '../core/workflow/load';
import { InvalidFile } from '../core/workflow/problems';
import { locateWorkflow } from './locate';
import { printProblems } from './problems';
import { answer, answerJson, EXIT, nearby, say } from './terminal';

export async function validate(
  file: string | undefined,
  options: { config?: string; tasks?: string; mock?: boolean; json?: boolean },
): Promise<number> {
  const place = locateWorkflow(file ?? options.tasks, options.config);
  const { graph, agents, problems } = loadWorkflow({ ...place, mock: options.mock });
  if (graph && withTemplates(graph.stages).some(worktreeOf)) {
    const { openWorktrees } = await import('../core/run/prepare');
    for (const warning of (await openWorktrees({ graph, agents }))?.warnings ?? []) say(warning, 'yellow');
  }
  if (options.json) {
    answerJson({ valid: graph !== undefined, problems });
    return graph ? EXIT.done : EXIT.failed;
  }
  if (!graph) throw new InvalidFile(problems);
  printProblems(problems);
  answer(`✓ Valid: ${nearby(place.file)} ('${graph.name}', ${plural(graph.stages.length, 'stage')})`);
  return EXIT.done;
}
