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
/** These begin a part even with text on the same line, or with the number of the next step. */
const ASIDE =
  /^(?:\*\*|[\d.) ]*)((?:risks?|(?:open )?questions|summary)(?: (?:and|&|\/|of) [\w ]+)?)(?::\*\*|\*\*:|:|$)/i;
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
    /^(?:\w+ ){0,3}(?:risks?|questions?|assumptions|considerations|caveats|concerns|trade ?offs|alternatives|decisions|rationale|limitations)\b/,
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
  const [whole, hashes, ...titles] = (!inCode && text.length < 300 && HEADING.exec(text)) || [];
  const label = !inCode && /^\D/.test(text) && text.includes(':') && ASIDE.exec(text)?.[1];
  if (!whole) return label ? { depth: BOLD + 1, title: label, names: 'aside' } : undefined;
  const title = titles.find(Boolean) ?? '';
  const words = (
    title
      .toLowerCase()
      .replace(/\(.*\)/, '')
      .match(/[a-z]+/g) ?? []
  ).join(' ');
  const isName = !CALLED_A_STEP.test(title) && !/\w[./]\w+[./]\w|`/.test(title);
  const names = isName ? NAMES.find(([, pattern]) => pattern.test(words))?.[0] : undefined;
  return { depth: hashes?.length ?? (titles[1] ? BOLD : BOLD + 1), title, names };
}

/** Follows the headings of a plan from its top, to tell which part each line lies in. */
class Outline {
  /** The headings above the line, outermost first. One is `grouped` if another follows it before any list. */
  private open: { depth: number; part?: Part; grouped?: boolean }[] = [];
  /** The last heading that was a step, and the number of the last step in a list. */
  private step: { depth: number; count: number } | undefined;
  private listed = Number.NaN;

  get part(): Part | undefined {
    return this.open.at(-1)?.part;
  }

  read({ text, inCode, heading }: Line, next: string): void {
    const last = this.open.at(-1);
    if (last && (heading || /^(?:[-*+|]|\d+[.)]) /.test(text))) last.grouped ??= heading !== undefined;
    const count = Number(/^(?:#+ +)?(?:\*\*)?(\d+)[.)]/.exec(text)?.[1]);
    if (heading && this.isStep(heading, count)) {
      heading.names = undefined;
      this.step = { depth: heading.depth, count };
      if (heading.depth < BOLD) this.enter(heading);
      else this.backToSteps();
    } else if (heading) {
      if (!heading.names && count) this.step = { depth: heading.depth, count };
      // A new list under a heading is about the list of steps above it.
      const above = this.open.findLast(({ depth }) => depth < heading.depth && depth > 1);
      if (this.listed && above?.grouped === false && /^1[.)] /.test(next)) heading.names ??= 'aside';
      if (heading.depth < BOLD || (!count && this.beginsPart(heading, next))) this.enter(heading);
    } else if (inCode) return;
    else if (isEndLine(text)) this.open = [{ depth: BOLD + 2, part: 'aside' }];
    else if (count) {
      // The list goes on after a note.
      if (count === this.listed + 1) this.backToSteps();
      this.listed = this.part === 'aside' || this.part === 'files' ? Number.NaN : count;
    }
  }

  /** Among steps, "2. Update files" and "3. Testing" are steps too. */
  private isStep({ depth, title, names }: Heading, count: number): boolean {
    if (CALLED_A_STEP.test(title)) return true;
    if (!count || ASIDE.test(title)) return false;
    const around = this.open.findLast((each) => each.depth < depth || (depth >= BOLD && each.part === 'steps'));
    const goesOn = this.step?.depth === depth && count === this.step.count + 1;
    const mayBeWork =
      depth >= BOLD || !names || /^[\d.) ]*(?:add|update|create|remove|delete|test|verif|valid)/i.test(title);
    return (
      (goesOn && mayBeWork && around?.part !== 'aside') ||
      (/steps|approach/.test(around?.part ?? '') && around?.depth !== 1)
    );
  }

  /** A heading without `#` may only sort a list, or lead to one. */
  private beginsPart(heading: Heading, next: string): boolean {
    const { depth, title } = heading;
    const counts = this.part ? /risk|question|summary|files|steps|^plan$/i.test(title) : !/summary/i.test(title);
    if (depth > BOLD && !counts) heading.names = undefined;
    const sorts = this.part === 'files' ? FILE_GROUP.test(title) : /^(?:[2-9]|\d\d+)[.)] /.test(next);
    if (depth === BOLD && !sorts && this.open.at(-1)?.grouped === false && /steps|files/.test(this.part ?? ''))
      heading.names ??= 'aside';
    return heading.names !== undefined;
  }

  private enter({ depth, names }: Heading): void {
    this.open = this.open.filter((each) => each.depth < depth);
    const inherited = this.open.at(-1)?.depth === 1 && depth < BOLD ? undefined : this.part;
    this.open.push({ depth, part: names === 'approach' ? (inherited ?? names) : (names ?? inherited) });
  }

  /** Ends what the step before had under lesser headings, such as its own list of files. */
  private backToSteps(): void {
    this.open = this.open.filter(({ depth, part }) => depth < BOLD || part === 'steps' || part === 'approach');
  }
}

/** The lines of a plan, each with the part that it lies in. */
export function readParts(text: string): Line[] {
  const lines = linesOf(text).map((line): Line => ({ ...line, heading: headingOf(line) }));
  // A plan's title, such as "Upload files", names no part.
  const [title, ...others] = lines.flatMap(({ heading }) => (heading?.depth === 1 ? heading : []));
  if (title && !others.length && !/^\W*(?:steps|files)\W*$/i.test(title.title)) title.names = undefined;
  const outline = new Outline();
  for (const [index, line] of lines.entries()) {
    if (line.text) outline.read(line, lines[index + 1]?.text || (lines[index + 2]?.text ?? ''));
    line.part = outline.part;
  }
  return lines;
}
