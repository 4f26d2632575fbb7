import { git } from './git';
import type { Entry, Store } from './store';

/** At line `start` of the older text, counting from 0, `removed` gave way to `added`. */
export interface Hunk {
  start: number;
  removed: string[];
  added: string[];
}

const LINK = '120000';

export function isSameEntry(a: Entry | undefined, b: Entry | undefined): boolean {
  return a?.blob === b?.blob && a?.mode === b?.mode;
}

export function writeBlob(store: Store, bytes: Uint8Array): Promise<string> {
  return git(['hash-object', '-w', '--no-filters', '--stdin'], { ...store.options(), input: bytes });
}

/**
 * The lines of the version `from`, and how each of `others` differs from it. A missing file counts as empty.
 * Undefined where one is not text, or is no longer stored.
 */
export async function hunksFrom(
  store: Store,
  from: Entry | undefined,
  others: readonly (Entry | undefined)[],
): Promise<{ lines: string[]; hunks: Hunk[][] } | undefined> {
  const present = [from, ...others].filter((entry) => entry !== undefined);
  const blobs = await store.read(present.map(({ blob }) => blob));
  if (present.some(({ mode, blob }) => mode === LINK || blobs.get(blob)?.includes(0) !== false)) return undefined;
  // Latin-1 gives back the same bytes, whatever the real encoding is.
  const linesOf = (entry: Entry | undefined): string[] =>
    blobs
      .get(entry?.blob ?? '')
      ?.toString('latin1')
      .match(/[^\n]*\n|[^\n]+/g) ?? [];
  const lines = linesOf(from);
  const hunksTo = async (to: Entry | undefined): Promise<Hunk[]> => {
    const later = linesOf(to);
    if (from?.blob === to?.blob) return [];
    if (!from || !to) return [{ start: 0, removed: lines, added: later }];
    const options = store.options();
    const flags = ['-U0', '--inter-hunk-context=0', '--text', '--no-color', '--no-ext-diff', '--no-textconv'];
    const patch = await git(['diff', ...flags, '--end-of-options', from.blob, to.blob], {
      ...options,
      env: { ...options.env, GIT_DIFF_OPTS: '' },
    });
    return Array.from(patch.matchAll(/\n@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/g), (header) => {
      const [oldLine = 0, oldCount = 0, newLine = 0, newCount = 0] = header.slice(1).map((part) => Number(part ?? 1));
      // An empty range is named by the line before it.
      const [start, newStart] = [oldCount ? oldLine - 1 : oldLine, newCount ? newLine - 1 : newLine];
      return {
        start,
        removed: lines.slice(start, start + oldCount),
        added: later.slice(newStart, newStart + newCount),
      };
    });
  };
  return { lines, hunks: await Promise.all(others.map(hunksTo)) };
}

function lineByLine(hunk: Hunk): Hunk[] {
  const { start, removed, added } = hunk;
  if (removed.length !== added.length) return [hunk];
  return removed.map((line, at) => ({ start: start + at, removed: [line], added: added.slice(at, at + 1) }));
}

/** Git's own merge gives up on neighbouring lines. Here `winning` prevails on just the lines that both changed. */
function mergeLines(lines: readonly string[], yielding: readonly Hunk[], winning: readonly Hunk[]): string {
  const rangeOf = ({ start, removed }: Hunk): number[] => removed.map((_, at) => start + at);
  const won = new Set(winning.flatMap(rangeOf));
  const dropped = new Set([...won, ...yielding.flatMap(rangeOf)]);
  const winners = new Map(winning.map(({ start, added }) => [start, added.join('')]));
  const others = new Map<number, string>();
  for (const hunk of yielding.flatMap(lineByLine)) {
    const text = hunk.added.join('');
    const isOverruled = hunk.removed.length > 0 && rangeOf(hunk).every((line) => won.has(line));
    if (!isOverruled && text !== winners.get(hunk.start)) others.set(hunk.start, text);
  }
  const parts = [...lines, '']
    .flatMap((line, at) => {
      const inserted = [others.get(at), winners.get(at)];
      return dropped.has(at) && !won.has(at) ? inserted.reverse() : [...inserted, dropped.has(at) ? '' : line];
    })
    .filter(Boolean);
  return parts.map((part, at) => (at === parts.length - 1 || part?.endsWith('\n') ? part : `${part}\n`)).join('');
}

/** `file` with the edit from `from` to `to` made in it too. Where lines cannot be told apart, that is `to`. */
export async function withEdit(
  store: Store,
  file: Entry | undefined,
  from: Entry | undefined,
  to: Entry | undefined,
): Promise<Entry | undefined> {
  if (from?.blob === to?.blob || file?.blob === to?.blob) return file;
  if (!to) return undefined;
  const mode = file && file.mode !== LINK && to.mode !== LINK ? file.mode : to.mode;
  const compared = from && file?.blob !== from.blob ? await hunksFrom(store, from, [file, to]) : undefined;
  if (!compared) return { mode, blob: to.blob };
  const [yielding = [], winning = []] = compared.hunks;
  const text = mergeLines(compared.lines, yielding, winning);
  if (!text && !file) return undefined;
  return { mode, blob: await writeBlob(store, Buffer.from(text, 'latin1')) };
}
