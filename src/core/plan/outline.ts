import { PLAN_END } from './prompt';

export interface PlannedFile {
  path: string;
  line: number;
  character: number;
}

const HEADING = /^(?: {0,3}#{1,6} +(.{1,200})|\*\*(.{1,60})\*\*:?|([A-Z][\w ]{1,40}):)\s*$/;

/** The lines under the first heading that `title` matches. */
function section(text: string, title: RegExp): { line: number; text: string }[] {
  const lines: { line: number; text: string }[] = [];
  let level = 0;
  for (const [line, each] of text.split(/\r?\n/).entries()) {
    const heading = each.length < 300 ? HEADING.exec(each) : null;
    const depth = heading ? (/#+/.exec(each)?.[0].length ?? 7) : Infinity;
    if (level && depth <= level) break;
    if (level) lines.push({ line, text: each });
    else if (heading && title.test(heading[1] ?? heading[2] ?? heading[3] ?? '')) level = depth;
  }
  return lines;
}

/** The files that a plan says it would change. */
export function plannedFiles(text: string): PlannedFile[] {
  return section(text, /\bfiles?\b/i).flatMap(({ line, text: each }) => {
    const bullet = /^\s{0,12}(?:[-*+]|\d{1,4}\.) +(?:\*\*)?/.exec(each)?.[0];
    const rest = each.slice(bullet?.length, 1000);
    const name = bullet && (/`([^`]+)`/.exec(rest)?.[1] ?? /^\[?([\w@~./-]*[./][\w@~./-]*\w)/.exec(rest)?.[1]);
    const path = name?.replace(/:\d+(-\d+)?$/, '');
    return path && !/[()*]|^\/|(^|\/)\.\.(\/|$)/.test(path)
      ? [{ path: path.replace(/^\.\//, ''), line, character: each.indexOf(path.replace(/^\.\//, '')) }]
      : [];
  });
}

/** The numbered steps, each with the lines that continue it. */
export function plannedSteps(text: string): string[] {
  const titled = section(text, /\bsteps?\b/i).map((each) => each.text);
  const steps: string[] = [];
  let open = false;
  for (const line of titled.length ? titled : text.split(/\r?\n/)) {
    const marker = /^(?:#{1,6} )? ?\d{1,4}[.)] +/.exec(line)?.[0];
    if (marker) steps.push(line.slice(marker.length));
    else if (open && line.trim() !== PLAN_END && (titled.length || /^\s/.test(line)))
      steps.push(`${steps.pop()}\n${line.trim()}`);
    open = Boolean(marker) || (open && (titled.length > 0 || !/^\S/.test(line)));
  }
  return steps.map((step) => step.trim());
}
