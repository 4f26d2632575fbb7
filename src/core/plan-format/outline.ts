import * as path from 'node:path';
import { isInside, posixRelative } from '../files';
import { isEndLine } from './prompt';

export interface PlannedFile {
  /** From the project's root. It may be a folder or hold a `*`. */
  path: string;
  /** Where `path` stands in the text, counted from 0. */
  line: number;
  character: number;
}

interface Line {
  number: number;
  text: string;
  inCode: boolean;
}

const HEADING = /^(?: {0,3}(#{1,6}) +(\S.*)|\*\*([^*]{1,60})\*\*:?|([A-Z][\w ]{1,40}):)$/;
const PART = /^[\W\d]*(?:\w+ ){0,2}(steps|files|risks|questions)\b[\w ()/,&*:]{0,40}$/i;
const STEP = /^( {0,3}(?:#{1,6} +)?(?:\*\*)?)(?:step +\d{1,5}[.):]?|\d{1,5}[.)])(?:\*\*)? +/i;
const BULLET = /^(\s{0,12})(?:[-*+]|\d{1,4}[.)]) +(?:\[[ x]\] )?/;
const FILE_NAME = /\/|\.\w{1,12}$|^(?:[A-Z]\w*file|LICENSE|README|CHANGELOG|CODEOWNERS|NOTICE)$/;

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
function headingOf({ text, inCode }: Line): { depth: number; part?: string; isPlain: boolean } | undefined {
  const [whole, hashes, ...titles] = (!inCode && text.length < 300 && HEADING.exec(text)) || [];
  if (!whole) return undefined;
  const part = PART.exec(titles.find(Boolean) ?? '')?.[1]?.toLowerCase();
  return { depth: hashes?.length ?? 7, part, isPlain: !hashes };
}

/** The lines of each part with that name. A title such as "Upload files" looks like one too, so there may be several. */
function partsNamed(lines: readonly Line[], name: string): Line[][] {
  const parts: Line[][] = [];
  let depth = 0;
  for (const line of lines) {
    const heading = headingOf(line);
    const isStep = name === 'steps' && STEP.test(line.text);
    const isAside = heading?.isPlain && depth < 7 && heading.part !== 'risks';
    const isNewPart = heading?.part && !(depth && (isStep || isAside || (depth > 1 && heading.depth > depth)));
    if (heading && isNewPart) {
      depth = heading.part === name ? heading.depth : 0;
      if (depth) parts.push([]);
    } else if (heading && !heading.isPlain && !isStep && (heading.depth <= depth || depth === 1)) depth = 0;
    else if (depth) parts.at(-1)?.push(line);
  }
  return parts;
}

/** What a bullet or a table's row names before its description begins. */
function namesIn(item: string): string[] {
  const bare = /^[*_[]{0,3}([\w@./-]*[./][\w@./-]*[\w/])(?![\w(])/.exec(item)?.[1];
  if (bare && !/^(?:e\.g|i\.e|n\/a)$/i.test(bare)) return [bare];
  const quoted = /`[^`]+`(?:\**(?: \(\w+\))?(?:,|,? and| ?(?:->|→)) \**`[^`]+`)*/.exec(item)?.[0] ?? '';
  return /^\W*(?:none|no)\b/i.test(item) ? [] : quoted.split('`').filter((_, index) => index % 2);
}

/** The files that a plan says it would change. With `root`, paths that it spells in full count too. */
export function plannedFiles(text: string, root?: string): PlannedFile[] {
  const files: PlannedFile[] = [];
  let indentOfFile = Infinity;
  for (const { number, text: line, inCode } of partsNamed(linesOf(text), 'files').flat()) {
    const [marker, indent = ''] = (!inCode && (BULLET.exec(line) ?? /^\| */.exec(line))) || [];
    // Bullets under a file say what changes in it.
    if (marker === undefined || indent.length > indentOfFile) continue;
    indentOfFile = Infinity;
    for (const name of namesIn(line.slice(marker.length, 600))) {
      const given = name.replace(/(?::\d+(?:-\d+)?|#L\d+(?:-L?\d+)?)$/, '').replace(/^\.\//, '');
      const file = root && path.isAbsolute(given) && isInside(root, given) ? posixRelative(root, given) : given;
      if (!FILE_NAME.test(file) || /^[/~]|:|\w\(.*\)$|(^|[\\/])\.\.([\\/]|$)/.test(file)) continue;
      files.push({ path: file, line: number, character: Math.max(0, line.indexOf(file)) });
      if (!file.endsWith('/')) indentOfFile = indent.length;
    }
  }
  return files;
}

/** Only lines marked like the first step begin one: other numbers are lists within a step. */
function stepsIn(lines: readonly Line[], marks: RegExp, isWholePart: boolean): string[] {
  const steps: string[][] = [];
  let style: string | undefined;
  let indent: RegExp | undefined;
  for (const line of lines) {
    const { text, inCode } = line;
    const [marker, lead = ''] = (!inCode && marks.exec(text)) || [];
    const ownStyle = lead.replace(/^ (?=\S|$)/, '').replace('**', '');
    if (marker && ownStyle === (style ?? ownStyle)) {
      style = ownStyle;
      indent = new RegExp(`^ {0,${lead.includes('#') ? 0 : marker.length}}`);
      steps.push([(lead.endsWith('**') && !marker.includes('** ') ? '**' : '') + text.slice(marker.length)]);
    } else if (
      isEndLine(text) ||
      (!isWholePart && !inCode && (style?.includes('#') ? headingOf(line) : /^\S/.test(text)))
    )
      indent = undefined;
    else if (indent) steps.at(-1)?.push(text.replace(indent, ''));
  }
  return steps.map((step) => step.join('\n').trim());
}

/** The steps, each with the lines that continue it. */
export function plannedSteps(text: string): string[] {
  const lines = linesOf(text);
  const part = partsNamed(lines, 'steps').flat();
  const readings = [stepsIn(part, STEP, true), stepsIn(part, BULLET, true), stepsIn(lines, STEP, false)];
  return readings.find((steps) => steps.length) ?? [];
}
