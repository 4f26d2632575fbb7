import { isEndLine } from './prompt';

/** `approach` may hold the steps where no part is named for them. Nothing in an `aside` is a step or a file. */
export type Part = 'steps' | 'approach' | 'files' | 'aside';

export interface Heading {
  /** The number of `#`s, `BOLD`, or one more for a title that only ends in a colon. */
  depth: number;
  title: string;
  /** The part that its own words name. */
  names?: Part;
}

export interface Line {
  number: number;
  text: string;
  inCode: boolean;
  heading?: Heading;
  part?: Part;
}

export const BOLD = 7;
/** How a step begins that is called one: `Task 3:`, `Phase II –`. */
export const STEP_WORD = /(?:step|task|phase|stage|part|milestone) +(?:\d{1,5}(?:\.\d+)?[a-z]?|[ivx]{1,4}|[a-h])\b/i;

const HEADING = /^(?: {0,3}(#{1,6}) +(\S.*)|(?:\*\*|__)([^*]{1,200})(?:\*\*|__):?|([A-Z][\w /&]{1,40}):)$/;
const CALLED_A_STEP = new RegExp(`^[^a-z\\d]*${STEP_WORD.source}`, 'i');
/** Each is tried on a title in lower case, without its number, marks and brackets. The first that fits wins. */
const NAMES: [Part, RegExp][] = [
  [
    'aside',
    /\b(?:repro\w*|verif\w+|validation|testing|test|rollback|next|follow up) steps$|^steps to (?:repro|verif|test)/,
  ],
  [
    'aside',
    /\bfiles (?:\w+ ){0,3}(?:not|read|reviewed|examined|reference|alone)\b|(?:unchanged|untouched|reference) files/,
  ],
  [
    'files',
    /^(?:\w+ ){0,3}files(?: (?:to|that|which|i|we|and|by|for|\w+ed)\b.*)?$|^file (?:changes|list|structure|map)$/,
  ],
  ['steps', /^(?:\w+ ){0,2}(?:steps|tasks|phases)(?: (?:to|in|and)\b.*)?$|^(?:step by step|to ?do|task)(?: \w+)?$/],
  [
    'aside',
    /^(?:\w+ ){0,3}(?:risks?|questions?|assumptions|considerations|caveats|concerns|trade ?offs|alternatives)\b/,
  ],
  [
    'aside',
    /^(?:\w+ )?(?:summary|overview|context|background|goals?|problem|findings|notes?|scope|criteria)(?: (?:of|and) .*)?$/,
  ],
  [
    'aside',
    /^(?:tl dr|out of scope|not .*|current .*|root cause|edge cases|verification|validation|testing|test plan|rollback.*)$/,
  ],
  ['approach', /^(?:\w+ ){0,2}(?:plan|implementation|approach|changes|solution)$/],
];
/** Of a heading that only sorts the files of a list. */
const FILE_GROUP = /\b(?:new|add|creat|modif|chang|edit|updat|delet|remov|test|doc|source|config|front|back)|[./]/i;

function linesOf(text: string): Line[] {
  let fence: string | undefined;
  return text.split(/\r?\n/).map((line, number) => {
    const [, marker, rest = ''] = /^\s{0,12}(`{3,}|~{3,})(.*)/.exec(line) ?? [];
    const inCode = fence !== undefined;
    if (!fence) fence = rest.includes('`') ? undefined : marker;
    else if (marker?.startsWith(fence) && !rest.trim()) fence = undefined;
    return { number, text: line.trimEnd(), inCode };
  });
}

/** Agents write a heading with `#`, in bold, or with a colon. */
function headingOf({ text, inCode }: Line): Heading | undefined {
  const [whole, hashes, marked, bold, plain] = (!inCode && text.length < 300 && HEADING.exec(text)) || [];
  if (!whole) return undefined;
  const title = marked ?? bold ?? plain ?? '';
  const words = (
    title
      .toLowerCase()
      .replace(/\(.*\)/, '')
      .match(/[a-z]+/g) ?? []
  ).join(' ');
  const isName = !CALLED_A_STEP.test(title) && !/\w[./]\w+[./]\w|`/.test(title);
  const names = isName ? NAMES.find(([, pattern]) => pattern.test(words))?.[0] : undefined;
  return { depth: hashes?.length ?? (bold ? BOLD : BOLD + 1), title, names };
}

/** The lines of a plan, each with the part that it lies in. */
export function readParts(text: string): Line[] {
  const lines = linesOf(text);
  /** The headings above a line, outermost first. A part is `grouped` if it starts with a heading. */
  let open: { depth: number; part?: Part; grouped?: boolean }[] = [];
  let step: { depth: number; count: number } | undefined;
  const isTitle = (line: Line): boolean =>
    line.heading?.depth === 1 && !lines.some((other) => other !== line && !other.inCode && other.text.startsWith('# '));

  function enter(line: Line, heading: Heading, next: string): void {
    const { depth, title } = heading;
    const count = Number(/^\W*(\d+)[.)]/.exec(title)?.[1]);
    const isCalledStep = CALLED_A_STEP.test(title);
    const around = open.findLast((each) => each.depth < depth || (depth >= BOLD && each.part === 'steps'));
    const goesOn = depth >= BOLD && step?.depth === depth && count === step.count + 1;
    if (isCalledStep || goesOn || (count && around?.part === 'steps')) {
      // "2. Update files" is a step here, and ends what the step before it had under lesser headings.
      heading.names = undefined;
      open = open.filter((each) => each.depth < Math.min(depth, BOLD) || (depth >= BOLD && each.part === 'steps'));
      step = { depth, count };
    } else {
      const last = open.at(-1);
      const isSubtitle = depth > BOLD && last?.part && !/risk|question|summary|files|steps/i.test(title);
      if (isSubtitle || (isTitle(line) && !/^\W*(?:steps|files)\W*$/i.test(title))) heading.names = undefined;
      const sorts = last?.part === 'files' ? FILE_GROUP.test(title) : /^(?:[2-9]|\d\d+)[.)] /.test(next);
      if (depth >= BOLD && !heading.names && (depth > BOLD || count || sorts || last?.grouped !== false)) return;
      open = open.filter((each) => each.depth < depth);
      // Any other bold heading ends the list above it.
      if (depth === BOLD && !heading.names && /steps|files/.test(last?.part ?? '')) heading.names = 'aside';
    }
    const outer = open.at(-1);
    const inherited = outer?.depth === 1 && depth < BOLD ? undefined : outer?.part;
    const own = heading.names === 'approach' && inherited ? undefined : heading.names;
    // Each step may have a list of files, and the steps go on after it.
    if (depth < BOLD || heading.names) open.push({ depth, part: own ?? inherited });
  }

  const filled = lines.filter((line) => line.text);
  for (const [index, line] of filled.entries()) {
    line.heading = headingOf(line);
    const last = open.at(-1);
    if (last) last.grouped ??= line.heading !== undefined;
    if (line.heading) enter(line, line.heading, filled[index + 1]?.text ?? '');
    else if (!line.inCode && isEndLine(line.text)) open = [{ depth: BOLD + 2, part: 'aside' }];
    line.part = open.at(-1)?.part;
  }
  for (const line of lines) if (!line.text) line.part = lines[line.number - 1]?.part;
  return lines;
}
