import { type Location, MOST_PROBLEMS, type Problem } from '../core/service/model';
import { plural } from '../core/text';
import { nearby, paint, printable } from './terminal';

function placeOf({ file, start }: Location): string {
  return `${printable(nearby(file))}:${start.line + 1}:${start.character + 1}`;
}

/** `file:line:column` first, which terminals and CI logs turn into links. */
export function printProblems(problems: readonly Problem[]): void {
  const byPlace = (a: Problem, b: Problem): number =>
    a.location.file.localeCompare(b.location.file) ||
    a.location.start.line - b.location.start.line ||
    a.location.start.character - b.location.start.character;
  const lines = problems
    .filter(({ severity }) => severity !== 'hint')
    .sort(byPlace)
    .map(({ severity, code, message, location, related = [] }) => {
      const label = paint(severity === 'error' ? 'red' : 'yellow', severity);
      const lead = code === 'file-policy' ? 'Preflight FILE-POLICY: ' : '';
      const notes = related.map((note) => `  ${placeOf(note.location)}: ${printable(note.message)}\n`);
      return `${placeOf(location)}: ${label}: ${lead}${printable(message).replace(/\s*\n\s*/g, ' ')}\n${notes.join('')}`;
    });
  process.stderr.write(lines.join(''));
}

export function countErrors(problems: readonly Problem[]): string {
  const count = plural(problems.filter(({ severity }) => severity === 'error').length, 'error');
  return problems.length < MOST_PROBLEMS ? count : `${count}, and no more are listed`;
}
