import { CRITIQUE_LEAD } from '../plan-format/prompt';
import { fenced } from '../text';

/** `L12:`, also as a bullet, in bold or brackets, as a range or a list, with a dash, or spelled `Line 12`. */
const POINT =
  /^[ \t>*#-]{0,8}(?:\d{1,3}[.)] )?[*`[(]{0,3}(?:L|Lines? )(\d{1,6}(?:[*`]{0,2}(?: ?[-–,/&+] ?|,? and | to )[*`]{0,2}(?:L|line )?\d{1,6}){0,30})[*`\])]{0,3}(?: \([^()\n]{1,60}\))?\*{0,2}(?::\*{0,2}| [-–—] )/im;
/** Words before the points that say nothing themselves. */
const MERE_LEAD = /^(?:no comments|(?:here are )?(?:my |the )?(?:points|comments|review|critique))?$/i;

export function critiquePrompt(brief: string, lines: readonly string[]): string {
  return [
    `${CRITIQUE_LEAD} Change no file. Look for wrong assumptions, missing steps and risks.`,
    'Give each point as one line, "L<line number>: <the point>". If you have none, answer "No comments".',
    fenced('What was asked', brief),
    fenced('The plan, with line numbers', lines.map((line, index) => `L${index + 1}: ${line}`).join('\n')),
  ].join('\n\n');
}

/** The line that a comment on the whole plan stands at. */
function firstHeading(lines: readonly string[]): number {
  return Math.max(
    0,
    lines.findIndex((line) => line.startsWith('#')),
  );
}

export function readCritique(answer: string, lines: readonly string[]): { line: number; text: string }[] {
  const [lead = '', ...pieces] = answer.split(POINT);
  // A general remark, or a review that ignored the format, is about the whole plan.
  const words = lead.match(/[\p{L}\p{N}]+/gu) ?? [];
  const general = MERE_LEAD.test(words.join(' ')) ? [] : [{ line: firstHeading(lines), text: lead.trim() }];
  const points = pieces.flatMap((piece, index) => {
    const text = index % 2 === 0 && pieces[index + 1]?.trim();
    if (!text) return [];
    // A range stands at its first line.
    const numbers = piece.replace(/(?:[-–]|to)\D*\d+/g, '').match(/\d+/g) ?? [];
    const places = new Set(numbers.map((number) => Math.max(0, Math.min(Number(number), lines.length) - 1)));
    return [...places].map((line) => ({ line, text }));
  });
  return [...general, ...points];
}
