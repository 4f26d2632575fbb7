import { parseBlocks } from '../../syntax/markdown';
import { Source, textOf } from '../../syntax/source';

export type Verdict = 'CHANGES_REQUESTED' | 'NITS_ONLY' | 'NO_FINDINGS';

export interface Review {
  kind: 'structured' | 'plain_language_changes_requested' | 'plain_language_approval' | 'unstructured_feedback';
  approved: boolean;
  verdict?: Verdict;
  statedVerdict?: Verdict;
  /** Empty where there are none. */
  major: string;
  minor: string;
  nitpicks: string;
  unstructured?: string;
  warnings: string[];
}

const VERDICTS: readonly Verdict[] = ['CHANGES_REQUESTED', 'NITS_ONLY', 'NO_FINDINGS'];
const HEADINGS = ['major issues', 'minor issues', 'nitpicks'];
const NOTHING = new Set([
  ...['none', 'none found', 'none noted', 'n a', 'na', 'not applicable', 'nothing', 'nothing to report'],
  ...['no comment', 'no comments', 'no finding', 'no findings', 'no issue', 'no issues'],
  ...[
    'keine',
    'aucun',
    'aucune',
    'ninguno',
    'ninguna',
    'nenhum',
    'nenhuma',
    'nessuno',
    'nessuna',
    'geen',
    'brak',
    'нет',
    'немає',
    '无',
    '無',
    '没有',
    'なし',
    '特になし',
    '없음',
  ],
]);
const OBJECTS =
  /\b(changes requested|needs changes|(must|should) fix|not (approved|ready|lgtm|good to go)|(cannot|can not|do not) approve|remaining (issue|blocker)s?|(issue|blocker)s? remains?)\b/;
const APPROVES =
  /^(approved|lgtm|good to go|looks (good|great|solid)|merge ready|ready to merge|no blockers|no blocking issues|ship it)[.!]?$/;

/** Letters of every script count, so that an issue written in one is not taken for nothing. */
function fold(text: string): string {
  return text
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, ' ')
    .trim();
}

/** Emphasis, a heading mark or a tick may dress the line. A quote or a strike-through would change its sense. */
function verdictOn(line: string): Verdict | undefined {
  if (line.length > 80 || /[>~?"“]/.test(line) || !line.includes(':')) return undefined;
  const words = fold(line);
  return VERDICTS.find((verdict) => words === `verdict ${fold(verdict)}`);
}

function isRule(line: string): boolean {
  return /^(-{3,}|\*{3,}|_{3,})$/.test(line.trim());
}

function saysNothing(text: string, heading: string): boolean {
  const words = fold(text);
  if (!words) return !/[^\s\p{P}✅✓✔]/u.test(text);
  return NOTHING.has(words) || ['no', 'none for', 'nothing for'].some((lead) => words === `${lead} ${heading}`);
}

function unstructured(text: string): Review {
  return {
    kind: 'unstructured_feedback',
    approved: false,
    major: '',
    minor: '',
    nitpicks: '',
    unstructured: text.trim(),
    warnings: [],
  };
}

/** Reads a reviewer's answer. Whatever is unclear does not approve. */
export function readReview(text: string): Review {
  const source = new Source('', text);
  const blocks = parseBlocks(source);
  const lines = text.split(/\r\n?|\n/);
  const lineOf = (offset: number): number => source.position(offset).line;
  const hidden = new Set<number>();
  for (const { kind, span } of blocks) {
    if (kind !== 'code' && !(kind === 'html' && textOf(span).trimStart().startsWith('<!--'))) continue;
    for (let line = lineOf(span.start); source.lineStart(line) < span.end; line++) hidden.add(line);
  }
  const headings = blocks
    .filter(
      (block) =>
        block.kind === 'heading' &&
        block.level === 2 &&
        block.topLevel &&
        textOf(block.span).trimStart().startsWith('#'),
    )
    .map((block) => ({
      line: lineOf(block.span.start),
      rank: HEADINGS.indexOf(fold(block.text)),
    }));
  const verdictLine = lines.findLastIndex((line, index) => !hidden.has(index) && verdictOn(line));
  if (verdictLine !== -1) return structured(lines, verdictLine, headings, hidden) ?? unstructured(text);
  return headings.some(({ rank }) => rank !== -1) ? unstructured(text) : plainLanguage(text);
}

function structured(
  lines: string[],
  verdictLine: number,
  all: { line: number; rank: number }[],
  hidden: ReadonlySet<number>,
): Review | undefined {
  const stated = verdictOn(lines[verdictLine] ?? '');
  const ruleLine = lines.findLastIndex((line, index) => index < verdictLine && line.trim());
  const before = all.filter(({ line }) => line < ruleLine);
  const run = before.slice(before.findLastIndex(({ rank }) => rank === -1) + 1);
  const inOrder = run.every(({ rank }, index) => rank > (run[index - 1]?.rank ?? -1));
  if (!isRule(lines[ruleLine] ?? '') || !run.length || !inOrder) return undefined;

  const warnings: string[] = [];
  const sections: string[] = [];
  for (const [rank, heading] of HEADINGS.entries()) {
    const position = run.findIndex((entry) => entry.rank === rank);
    const start = run[position]?.line;
    if (start === undefined) {
      const mayBeMissing = stated === 'NO_FINDINGS' || (stated === 'NITS_ONLY' && rank < 2);
      if (!mayBeMissing || all.some((entry) => entry.rank === rank)) return undefined;
      warnings.push(`The review has no section for ${heading}, which is taken to mean none.`);
      sections.push('');
      continue;
    }
    const body = lines.slice(start + 1, run[position + 1]?.line ?? ruleLine);
    const content = body.join('\n').trim();
    if (
      !content ||
      body.some((line, index) => !hidden.has(start + 1 + index) && (line.trim() === '---' || verdictOn(line)))
    )
      return undefined;
    sections.push(saysNothing(content, heading) ? '' : content);
  }
  const after = lines.slice(verdictLine + 1);
  // A second verdict that is too dressed up to be read still takes the first one back.
  if (after.some((line) => fold(line).includes('verdict changes requested')) && stated !== 'CHANGES_REQUESTED')
    return undefined;
  if (after.some((line) => line.trim())) warnings.push('The review goes on after its verdict. That text is ignored.');
  const [major = '', minor = '', nitpicks = ''] = sections;
  const verdict =
    major || minor || stated === 'CHANGES_REQUESTED' ? 'CHANGES_REQUESTED' : nitpicks ? 'NITS_ONLY' : 'NO_FINDINGS';
  if (verdict === 'CHANGES_REQUESTED' && stated !== verdict)
    warnings.push(`The review says ${stated} but lists issues, so it does not approve.`);
  return {
    kind: 'structured',
    approved: verdict !== 'CHANGES_REQUESTED',
    verdict,
    statedVerdict: stated,
    major,
    minor,
    nitpicks,
    warnings,
  };
}

function plainLanguage(text: string): Review {
  const empty = { major: '', minor: '', nitpicks: '', warnings: [] };
  if (OBJECTS.test(fold(text)))
    return {
      ...empty,
      kind: 'plain_language_changes_requested',
      approved: false,
      verdict: 'CHANGES_REQUESTED',
      minor: text.trim(),
    };
  const whole = text.length < 200 ? text.replace(/[*_]/g, '').trim().toLowerCase().replace(/\s+/g, ' ') : '';
  return APPROVES.test(whole)
    ? { ...empty, kind: 'plain_language_approval', approved: true, verdict: 'NO_FINDINGS' }
    : unstructured(text);
}

export function normalisedReview({ verdict, major, minor, nitpicks, unstructured: raw }: Review): string {
  if (!verdict) return `# Unstructured Reviewer Feedback\n\n${raw}\n`;
  return `## Major Issues\n${major || 'None'}\n\n## Minor Issues\n${minor || 'None'}\n\n## Nitpicks\n${nitpicks || 'None'}\n\n---\nVERDICT: ${verdict}\n`;
}

/** What the executor must address. Nitpicks are left out. */
export function feedbackOf({ approved, major, minor, unstructured: raw }: Review): string {
  if (approved) return '';
  return (
    raw ??
    ([major && `Major issues:\n${major}`, minor && `Minor issues:\n${minor}`].filter(Boolean).join('\n\n') ||
      'Changes were requested, but no major or minor issue was named.')
  );
}
