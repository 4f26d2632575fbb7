import { CRITIQUE_LEAD } from '../plan-format/prompt';
import { fenced } from '../text';

/** `L12:`, also as a bullet, in bold, as a range, or spelled `Line 12`. */
const POINT = /^[ \t>*-]{0,8}(?:\d{1,3}[.)] [*]{0,2})?(?:L|Lines? )(\d{1,6})(?:[-–]L?\d{1,6})?\*{0,2}:\*{0,2}/m;

export function critiquePrompt(brief: string, lines: readonly string[]): string {
  return [
    `${CRITIQUE_LEAD} Change no file. Look for wrong assumptions, missing steps and risks.`,
    'Give each point as one line, "L<line number>: <the point>". If you have none, answer "No comments".',
    fenced('What was asked', brief),
    fenced('The plan, with line numbers', lines.map((line, index) => `L${index + 1}: ${line}`).join('\n')),
  ].join('\n\n');
}

/** The line that a comment on the whole plan stands at. */
export function firstHeading(lines: readonly string[]): number {
  return Math.max(
    0,
    lines.findIndex((line) => line.startsWith('#')),
  );
}

export function readCritique(answer: string, lines: readonly string[]): { line: number; text: string }[] {
  const [lead = '', ...pieces] = answer.split(POINT);
  // A review that ignored the format is still a review.
  if (!pieces.length)
    return /^\W*(?:no comments\W*)?$/i.test(lead) ? [] : [{ line: firstHeading(lines), text: lead.trim() }];
  return pieces.flatMap((piece, index) => {
    const text = index % 2 === 0 && pieces[index + 1]?.trim();
    return text ? [{ line: Math.max(0, Math.min(Number(piece), lines.length) - 1), text }] : [];
  });
}
