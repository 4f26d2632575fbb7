import { BOLD, type Line, readParts, STEP_WORD } from './parts';
import { isEndLine } from './prompt';

// The first group of each is what stands before the number: its indentation, `#`s and `**`.
const LEAD =
  '^( {0,3}(?:#{1,6} +)?(?:[-*] (?:\\[[ x]\\] )?(?=\\*\\*|[a-z]))?(?:\\*\\*)?)(?:\\p{Extended_Pictographic}\\S? )?';
const CALLED = new RegExp(
  `${LEAD}${STEP_WORD.source}(?:\\*\\*)?(?:(?: ?[.):]| +[-–—]+)(?:\\*\\*)? +|:?(?:\\*\\*)?$| +(?=\\()|(?<=[#*].*) +)`,
  'iu',
);
const NUMBERED = new RegExp(`${LEAD}\\d{1,5}[.)](?:\\*\\*)? +`, 'u');
const SUBHEADING = /^(#{2,6} +)/;
export const BULLET = /^(\s{0,12})(?:[-*+]|\d{1,4}[.)]) +(?:\[[ x]\] )?/;

interface Step {
  /** Its first line, without the number. */
  title: string;
  lines: Line[];
  /** By how much its later lines are indented. */
  indent: number;
}

/** Only lines marked like the first step begin one: other numbers are lists within a step. */
function startsIn(lines: readonly Line[], marks: RegExp): Map<Line, Step> {
  const starts = new Map<Line, Step>();
  let style: string | undefined;
  for (const line of lines) {
    const found = marks.exec(line.text) ?? (marks === CALLED && style?.includes('#') && NUMBERED.exec(line.text));
    const [marker, lead = ''] = (!line.inCode && !line.heading?.names && found) || [];
    const ownStyle = lead.replace(/^ (?=\S|$)/, '');
    // Some items of a list may be in bold. But under a bold step, a plain number starts a list of its own.
    if (!marker || (style !== undefined && ownStyle !== style && ownStyle !== `${style}**`)) continue;
    style ??= ownStyle;
    const isBold = lead.endsWith('**') && marker.split('**').length === 2;
    const title = (isBold ? '**' : '') + line.text.slice(marker.length);
    starts.set(line, { title, lines: [line], indent: line.heading || marks === CALLED ? 0 : marker.length });
  }
  return starts;
}

/** The first reading that finds steps: in the part named for them if there is one, and headings before lists. */
function findStarts(lines: readonly Line[]): Map<Line, Step> {
  const open = lines.filter(({ part }) => part !== 'aside' && part !== 'files');
  const [named = [], approach = []] = ['steps', 'approach'].map((name) => open.filter(({ part }) => part === name));
  const headings = (among: Line[]): Line[] => among.filter(({ heading }) => heading && heading.depth > 1);
  const marked = (among: Line[]): Line[] => among.filter(({ heading }) => heading && heading.depth < BOLD);
  const readings: [Line[], RegExp][] = [
    [headings(named), CALLED],
    [marked(named), NUMBERED],
    [named, CALLED],
    [named, NUMBERED],
    [named, SUBHEADING],
    [named, BULLET],
    [headings(open), CALLED],
    [marked(approach), NUMBERED],
    [marked(open), NUMBERED],
    [open, CALLED],
    [approach, NUMBERED],
    [open, NUMBERED],
    [approach, SUBHEADING],
    [approach, BULLET],
  ];
  for (const [among, marks] of readings) {
    const starts = startsIn(among, marks);
    if (starts.size) return starts;
  }
  return new Map();
}

export function readSteps(lines: readonly Line[]): Step[] {
  const starts = findStarts(lines);
  const steps: Step[] = [];
  /** The lesser headings within the steps so far, such as "Files:". */
  const usual = new Set<string>();
  let step: Step | undefined;

  function ends([first]: Line[], { text, inCode, heading, part }: Line): boolean {
    if (inCode) return false;
    if (isEndLine(text)) return true;
    if (!first?.heading)
      return heading ? heading.depth <= BOLD || Boolean(heading.names) : part !== 'steps' && /^\S/.test(text);
    if (!heading) return false;
    if (heading.depth < BOLD) return heading.depth <= first.heading.depth;
    if (steps.length < starts.size) usual.add(heading.title);
    // After the last step, a heading that no other step has belongs to the whole plan.
    return Boolean(heading.names) && !usual.has(heading.title) && (steps.length > 1 || heading.names === 'aside');
  }

  for (const line of lines) {
    const started = starts.get(line);
    if (started) steps.push(started);
    else if (step && ends(step.lines, line)) step = undefined;
    else step?.lines.push(line);
    step = started ?? step;
  }
  return steps;
}

/** The steps, each with the lines that continue it. */
export function plannedSteps(text: string): string[] {
  return readSteps(readParts(text)).map(({ title, lines, indent }) => {
    const margin = new RegExp(`^ {0,${indent}}`);
    const later = lines.slice(1).map((line) => line.text.replace(margin, ''));
    return [title, ...later]
      .join('\n')
      .trim()
      .replace(/\n---$/, '')
      .trim();
  });
}
