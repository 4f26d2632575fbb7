/** The lines from `start` up to `end` give way to `lines`. */
export interface LineEdit {
  start: number;
  end: number;
  lines: string[];
}

/** What turns `from` into `to`, in order. It is always right, and for a person's edits also short. */
export function lineEdits(from: readonly string[], to: readonly string[]): LineEdit[] {
  const edits: LineEdit[] = [];
  // A blank line is no sign of where the texts meet again.
  const distance = (lines: readonly string[], at: number, line = ''): number => {
    const index = line.trim() ? lines.indexOf(line, at) : -1;
    return index === -1 ? Infinity : index - at;
  };
  let edit: LineEdit | undefined;
  for (let [old, next] = [0, 0]; old < from.length || next < to.length; ) {
    if (from[old] === to[next]) {
      [old, next, edit] = [old + 1, next + 1, undefined];
      continue;
    }
    if (!edit) {
      edit = { start: old, end: old, lines: [] };
      edits.push(edit);
    }
    const [ifRemoved, ifAdded] = [distance(from, old, to[next]), distance(to, next, from[old])];
    const isRemoved = ifRemoved === ifAdded ? Boolean(from[old]?.trim()) : ifRemoved < ifAdded;
    if (next === to.length || (old < from.length && isRemoved)) edit.end = ++old;
    else edit.lines.push(to[next++] ?? '');
  }
  return edits;
}

/** Without the number of a step, which changes whenever one is added above it. */
function unnumbered(line: string): string {
  return line.replace(/^\s*\d+[.)] /, '').trim();
}

function wordsOf(line: string): Set<string> {
  return new Set(unnumbered(line).match(/[\p{L}\p{N}]+/gu));
}

/** Finds the line most like a quoted one, and of those the nearest to where it was. */
export function lineFinder(lines: readonly string[]): (quote: string, near: number) => number | undefined {
  const words = lines.map(wordsOf);
  return (quote, near) => {
    const quoted = [...wordsOf(quote)];
    let best: { index: number; likeness: number } | undefined;
    for (const [index, own] of quote.trim() ? words.entries() : []) {
      const shared = quoted.filter((word) => own.has(word)).length;
      const likeness = lines[index]?.trim() === quote.trim() ? 2 : (2 * shared) / (quoted.length + own.size);
      const isNearer = best && likeness === best.likeness && Math.abs(index - near) < Math.abs(best.index - near);
      if (likeness >= 0.5 && (!best || likeness > best.likeness || isNearer)) best = { index, likeness };
    }
    return best?.index;
  };
}

/**
 * The revision of `sent`, with the edits that the person made to `sent` meanwhile. An agent rewrites much, so a
 * three-way merge would be all conflicts. Where both changed a line, both versions stay.
 */
export function withEdits(revised: string, sent: string, edited: string): string {
  const [theirs = [], base = [], mine = []] = [revised, sent, edited].map((text) => text.split(/\r?\n/));
  const find = lineFinder(theirs);
  const dropped = new Set<number>();
  const added = new Map<number, string[]>();
  for (const { start, end, lines } of lineEdits(base, mine)) {
    let place: number | undefined;
    for (const [offset, line] of base.slice(start, end).entries()) {
      const index = find(line, start + offset);
      if (index !== undefined && unnumbered(theirs[index] ?? '') === unnumbered(line)) dropped.add(index);
      place ??= index;
    }
    for (let above = start - 1; above >= 0 && place === undefined; above--) place = find(base[above] ?? '', above);
    const gap = start === end && base[start - 1] === '' ? 1 : 0;
    const after = place === undefined ? -1 : place + (theirs[place + 1] === '' ? gap : 0);
    added.set(after, [...(added.get(after) ?? []), ...lines]);
  }
  const merged = theirs.flatMap((line, index) => [...(dropped.has(index) ? [] : [line]), ...(added.get(index) ?? [])]);
  return [...(added.get(-1) ?? []), ...merged].join('\n');
}
