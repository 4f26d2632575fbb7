import { plural } from '../core/text';
import type { Problem } from '../core/workflow/problems';
import { nearby, paint, printable } from './terminal';

/** `file:line:column` first, which terminals and CI logs turn into links. */
export function printProblems(problems: readonly Problem[]): void {
  const byPlace = (a: Problem, b: Problem): number =>
    a.location.file.localeCompare(b.location.file) || a.location.start.line - b.location.start.line;
  const lines = problems
    .filter(({ severity }) => severity !== 'hint')
    .sort(byPlace)
    .map(({ severity, code, message, location: { file, start } }) => {
      const label = paint(severity === 'error' ? 'red' : 'yellow', severity);
      const lead = code === 'file-policy' ? 'Preflight FILE-POLICY: ' : '';
      return `${printable(nearby(file))}:${start.line + 1}:${start.character + 1}: ${label}: ${lead}${printable(message)}\n`;
    });
  process.stderr.write(lines.join(''));
}

export function countErrors(problems: readonly Problem[]): string {
  return plural(problems.filter(({ severity }) => severity === 'error').length, 'error');
}
