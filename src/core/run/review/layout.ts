import { parseBlocks } from '../../syntax/markdown';
import { Source, textOf } from '../../syntax/source';
import { fold, isNone, LIST_ITEM, saysNone } from './wording';

export type Verdict = 'CHANGES_REQUESTED' | 'NITS_ONLY' | 'NO_FINDINGS';

/** `issues` has no severity in its title. `history` tells of earlier rounds. */
export type Topic = 'major' | 'minor' | 'issues' | 'nitpicks' | 'history' | 'remarks';

export interface Line {
  text: string;
  /** Code says nothing by itself. What is quoted or in a comment can object, but never approve. */
  kind: 'prose' | 'quote' | 'code';
}

export interface Section {
  topic: Topic;
  /** As written; empty where there is none. */
  title: string;
  /** 1 to 6 for a Markdown heading. */
  level: number;
  lines: Line[];
  followsVerdict?: boolean;
}

export interface Layout {
  sections: Section[];
  /** `unclear` stands for a verdict line that names none of the three, or only half means it. */
  verdicts: (Verdict | 'unclear')[];
}

/** A line of its own that serves as a heading, such as a bold one. */
const LABEL = 7;
/** "Minor: a typo", whose section ends with its paragraph. */
const INLINE = 8;

const NOUN = '(?:issue|finding|problem|concern|bug|fault|defect|error|fix|change|item|comment|vulnerabilitie)(?:e?s)?';
const titled = (words: string): RegExp =>
  new RegExp(
    `^(?:\\d+ )?(?:(?:new|remaining|open|other|additional) )?(?:${words})(?: (?:severity|priority))?(?: ${NOUN})?(?: (?:found|identified|\\d+|must fix|should fix|blocking|non blocking|optional))*$`,
  );
const TOPICS: [Topic, RegExp][] = [
  [
    'major',
    titled(
      '(?:(?:major|critical|blocking|high|severe|serious|important|p0|p1)(?: and| or)? ?){1,2}(?<! )|blockers?|must fix|required|bugs?',
    ),
  ],
  ['minor', titled('minor|medium|moderate|p2|should fix')],
  [
    'nitpicks',
    titled(
      'nits?|nit ?picks?|optional(?: \\w+)?|(?:minor )?(?:suggestions?|nits)|non blocking|style|low|p3|nice to have',
    ),
  ],
  [
    'issues',
    titled(
      'issues?|findings?|problems?|concerns?|faults?|defects?|warnings|vulnerabilities|(?:requested|required) changes',
    ),
  ],
];
const HISTORY = /\b(previous|previously|earlier|prior|resolved|addressed|fixed)\b/;
const STILL_OPEN = /\b(not|still|remaining|be|partially)\b/;
const ABOUT_ISSUES =
  /^(critical|blocking|major|minor)\b|^(\w+ )?(issues?|problems?|concerns?|bugs?|findings?) (found )?(in|with|for|about)\b|\bto (fix|address)$|\b(issues|problems|concerns|bugs|defects|flaws|vulnerabilities|blockers)( found| \d+)?$/;
const CLOSING = /^(summary|conclusion|overall|notes?|verification|assessment|strengths)\b/;
/** As in "Major: the leak (fixed)". */
const TICKED_OFF = /(?:[—–(]|\bnow|\bbeen| -)\W{0,4}(fixed|resolved|addressed)\b/i;
const VERDICT_LABEL = /^(?:(?:final|overall|review|my) )?verdict(?: is)?(?: |$)/;
const VERDICT_WORDS: [Verdict, RegExp][] = [
  ['CHANGES_REQUESTED', /^(changes requested|request changes)\b/],
  ['NITS_ONLY', /^nits only\b/],
  ['NO_FINDINGS', /^(no findings\b|(approved?|lgtm)$)/],
];

function linesOf(text: string): Line[] {
  const source = new Source('', text);
  const lines = text
    .split(/\r\n?|\n/)
    .map((line): Line => ({ text: line, kind: /^\s*>/.test(line) ? 'quote' : 'prose' }));
  for (const { kind, span } of parseBlocks(source)) {
    if (kind !== 'code' && !(kind === 'html' && textOf(span).trimStart().startsWith('<!--'))) continue;
    for (let index = source.position(span.start).line; source.lineStart(index) < span.end; index++) {
      const line = lines[index];
      if (line) line.kind = kind === 'code' ? 'code' : 'quote';
    }
  }
  return lines;
}

/** A fence around the whole answer, or around its only verdict at its end, is a wrapping. Another may hold an example. */
function unwrapped(text: string): string {
  const [, lead = '', fence, body = ''] =
    /^((?:(?!```|~~~)[\s\S])*)(?<=^|\n)(`{3,}|~{3,})(?:markdown|md|text)?\r?\n([\s\S]*)\n\2$/.exec(text.trim()) ?? [];
  if (!fence || body.includes(fence)) return text;
  const opening = lead.trim().split('\n').at(-1) ?? '';
  const isOwn =
    /^\W*verdict\b/im.test(body) &&
    !/NO_FINDINGS|NITS_ONLY|CHANGES_REQUESTED/.test(lead) &&
    !/\b(example|like|template|format|would|once|if)\b/i.test(opening) &&
    (!opening.endsWith(':') || /\b(review|verdict|assessment|findings)\b/i.test(opening));
  return !lead || isOwn ? `${lead}\n${body}` : text;
}

const topicOf = (label: string): Topic | undefined =>
  label.length > 80 ? undefined : TOPICS.find(([, pattern]) => pattern.test(fold(label)))?.[0];

export const listsFaults = ({ topic }: Section): boolean => ['major', 'minor', 'issues'].includes(topic);
export const bodyOf = ({ lines }: Pick<Section, 'lines'>): string =>
  lines
    .map(({ text }) => text)
    .join('\n')
    .trim();

/** The section that a line would begin. */
function sectionAt(text: string): Section | undefined {
  const hashes = /^ {0,3}(#{1,6})\s/.exec(text)?.[1]?.length;
  const whole = topicOf(text);
  if (whole) return { topic: whole, title: text, level: hashes ?? LABEL, lines: [] };
  const [title = '', label = ''] = /^[\W\d]{0,12}([^:|\]–—]{1,60}?)(?:[:|\]–—]| - )[*_\s]*/u.exec(text) ?? [];
  const labelled = topicOf(label);
  const topic = labelled && TICKED_OFF.test(text) && !STILL_OPEN.test(fold(text)) ? 'history' : labelled;
  // A table's first row may well begin with "Issue".
  if (topic && !(topic === 'issues' && text.includes('|')))
    return { topic, title, level: hashes ?? INLINE, lines: [{ text: text.slice(title.length), kind: 'prose' }] };
  const isLabel = !LIST_ITEM.test(text) && text.length < 80 && /^\s*(\*\*[^*]+\*\*:?|[^.:]+:)\s*$/.test(text);
  if ((!hashes && !isLabel) || isNone(text)) return undefined;
  const words = fold(text);
  const isHistory = HISTORY.test(words) && !STILL_OPEN.test(words);
  const isAboutIssues = ABOUT_ISSUES.test(words) && !/\b(no|any)\b|(?<!s) for\b/.test(words);
  const other = isHistory ? 'history' : isAboutIssues ? 'issues' : 'remarks';
  return { topic: other, title: text, level: hashes ?? LABEL, lines: [] };
}

/** Whether what looks like a new section is only a part of the open one, as "Suggestion: …" is of an issue. */
function isPartOf(open: Section, next: Section, hasFaults: () => boolean): boolean {
  const isAskedFor = /^[^-+]{0,12}\b(major issues|minor issues|nitpicks)\b/i.test(next.title);
  if (isAskedFor || open.topic === 'remarks') return false;
  const isBelow = next.level > open.level;
  if (open.topic === 'history') return isBelow && (next.topic === 'remarks' || next.level === INLINE);
  if (open.topic === 'nitpicks') {
    const isGraver = next.topic === 'major' || (listsFaults(next) && next.level !== INLINE);
    return isBelow && !isGraver && !CLOSING.test(fold(next.title));
  }
  if (open.lines.some(({ text }) => text.trim())) return isBelow && hasFaults();
  if (next.topic === 'remarks') return !CLOSING.test(fold(next.title)) && (isBelow || open.topic !== 'issues');
  return isBelow && open.topic !== 'issues';
}

/** `rest` is what the line says besides. */
function verdictOn(text: string, isExpected: boolean): { verdict?: Verdict | 'unclear'; rest: string } | undefined {
  const words = fold(text);
  const isLabelled =
    VERDICT_LABEL.test(words) && (words.endsWith('verdict') || /verdict\W{0,4}( is|[:=–—-])/i.test(text));
  if (!isLabelled && !isExpected && !/^\W*(NO_FINDINGS|NITS_ONLY|CHANGES_REQUESTED)\W*$/.test(text)) return undefined;
  const said = words.replace(VERDICT_LABEL, '');
  if (!said) return { rest: '' };
  const [verdict, pattern] = VERDICT_WORDS.find(([, each]) => each.test(said)) ?? [];
  if (!verdict || !pattern) return isLabelled ? { verdict: 'unclear', rest: text } : undefined;
  const rest = said.replace(pattern, '').trim();
  const isHedged =
    /[~?"“]/.test(text) ||
    /\b(if|once|unless|provided|assuming|pending|after|except|nits only|no findings)\b/.test(rest);
  return { verdict: isHedged && verdict !== 'CHANGES_REQUESTED' ? 'unclear' : verdict, rest: rest && text };
}

/** Cuts a review into its sections and verdicts, in whatever order and dress they come. No text is dropped. */
export function layoutOf(review: string): Layout {
  const untitled = (): Section => ({ topic: 'remarks', title: '', level: LABEL, lines: [] });
  let open = untitled();
  const layout: Layout = { sections: [open], verdicts: [] };
  const begin = (section: Section): void => {
    open = { ...section, followsVerdict: layout.verdicts.length > 0 };
    layout.sections.push(open);
  };
  // Once a section has a fault it keeps it, so a long one is not read again at each label.
  let faulty: Section | undefined;
  const hasFaults = (): boolean => {
    if (faulty !== open && !saysNone(bodyOf(open))) faulty = open;
    return faulty === open;
  };
  let [expectsVerdict, afterRule] = [false, false];
  for (const line of linesOf(unwrapped(review))) {
    const { text, kind } = line;
    if (kind !== 'prose') {
      open.lines.push(line);
      if (/^verdict changes requested$/.test(fold(text)) && kind === 'code') layout.verdicts.push('CHANGES_REQUESTED');
    } else if (!text.trim()) {
      if (open.level === INLINE) begin(untitled());
      else open.lines.push(line);
    } else if (/^\s*([-*_=] ?){3,}\s*$/.test(text)) {
      afterRule = true;
    } else {
      // A rule ends a section, unless it only underlines its title or divides its entries.
      if (afterRule && !LIST_ITEM.test(text) && open.lines.some((each) => each.text.trim())) begin(untitled());
      afterRule = false;
      const stated = verdictOn(text, expectsVerdict);
      expectsVerdict = stated !== undefined && !stated.verdict;
      if (stated) {
        if (stated.verdict) layout.verdicts.push(stated.verdict);
        begin({ ...untitled(), lines: [{ text: stated.rest, kind }] });
        continue;
      }
      const next = sectionAt(text);
      if (next && !isPartOf(open, next, hasFaults)) begin(next);
      else open.lines.push(line);
    }
  }
  return layout;
}
