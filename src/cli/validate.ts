import { UserError } from '../core/errors';
import { locateWorkflow } from '../core/service/locate';
import { InvalidFile } from '../core/service/model';
import { validate as check } from '../core/service/validate';
import { plural } from '../core/text';
import { printProblems } from './problems';
import { answer, answerJson, EXIT, nearby, say } from './terminal';

export async function validate(
  file: string | undefined,
  options: { config?: string; tasks?: string; mock?: boolean; json?: boolean },
): Promise<number> {
  const place = locateWorkflow(file ?? options.tasks, options.config);
  const { workflow, problems, refusal, warnings } = await check({ ...place, mock: options.mock });
  for (const warning of warnings) say(warning, 'yellow');
  if (options.json) {
    const valid = workflow !== undefined && !refusal;
    answerJson({ valid, problems: refusal ? [...problems, refusal] : problems });
    return valid ? EXIT.done : EXIT.failed;
  }
  if (refusal) throw new UserError(refusal.message);
  if (!workflow) throw new InvalidFile(problems);
  printProblems(problems);
  answer(`✓ Valid: ${nearby(place.file)} ('${workflow.name}', ${plural(workflow.stages, 'stage')})`);
  return EXIT.done;
}
