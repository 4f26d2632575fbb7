import * as fs from 'node:fs';
import * as path from 'node:path';
import { git, nulSeparated, runGit } from './git';
import { isSameEntry, withEdit } from './lines';
import { ignoredAt } from './revert';
import type { Entry, Store } from './store';

/** Something that the user did in the editor. With `path` alone, all that is at or below it is theirs. */
export interface UserEdit {
  path: string;
  /** The blobs before and after a save. A new file has no `from`. */
  saved?: { from?: string; to: string };
  movedTo?: string;
  deleted?: boolean;
}

const PLAIN = '100644';

export function pathsOf({ path: file, movedTo }: UserEdit): string[] {
  return movedTo === undefined ? [file] : [file, movedTo];
}

export function isAtOrBelow(file: string, paths: ReadonlySet<string>): boolean {
  return file !== '.' && (paths.has(file) || isAtOrBelow(path.posix.dirname(file), paths));
}

/** Saves of one file with nobody else's edit in between count as one, which spares Git a merge for each. */
function withSavesJoined(edits: readonly UserEdit[]): UserEdit[] {
  const joined: UserEdit[] = [];
  const lastSaves = new Map<string, NonNullable<UserEdit['saved']>>();
  for (const edit of edits) {
    const last = lastSaves.get(edit.path);
    if (!edit.saved) {
      lastSaves.clear();
      joined.push(edit);
    } else if (last && last.to === edit.saved.from) last.to = edit.saved.to;
    else {
      const saved = { ...edit.saved };
      lastSaves.set(edit.path, saved);
      joined.push({ path: edit.path, saved });
    }
  }
  return joined;
}

type Files = Map<string, Entry>;

async function filesIn(store: Store, tree: string): Promise<Files> {
  return new Map((await store.list(tree)).map(({ path: file, mode, blob }) => [file, { mode, blob }]));
}

function atOrBelow(files: Files, place: string): string[] {
  return files.has(place) ? [place] : [...files.keys()].filter((file) => file.startsWith(`${place}/`));
}

async function treeWith(store: Store, base: string, old: Files, files: Files): Promise<string> {
  const lines = [
    ...[...old].flatMap(([file, { blob }]) => (files.has(file) ? [] : `0 ${blob}\t${file}`)),
    ...[...files].flatMap(([file, now]) => (isSameEntry(now, old.get(file)) ? [] : `${now.mode} ${now.blob}\t${file}`)),
  ];
  if (!lines.length) return base;
  const index = store.newIndexPath();
  const options = store.options(store.root, index);
  try {
    await runGit(['read-tree', base], options);
    await runGit(['update-index', '-z', '--index-info'], { ...options, input: nulSeparated(lines) });
    return await git(['write-tree'], options);
  } finally {
    fs.rmSync(index, { force: true });
  }
}

/** The user's edits between two checkpoints. Those made while one was being taken may be in it or not. */
export interface EditsBetween {
  duringFirst?: readonly UserEdit[];
  between: readonly UserEdit[];
  duringSecond?: readonly UserEdit[];
}

/** Those of `edits` that `files` show, or else those that they lack. An edit of a whole path counts as both. */
function sifted(edits: readonly UserEdit[], files: Files, shown: boolean): UserEdit[] {
  return withSavesJoined(edits).filter(({ path: place, saved, movedTo, deleted }) => {
    if (saved) return (files.get(place)?.blob !== saved.from) === shown;
    return (movedTo === undefined && !deleted) || (atOrBelow(files, place).length === 0) === shown;
  });
}

/** The tree `before` with the user's edits made in it, so that only the work of others sets it apart from `after`. */
export async function withUserEdits(
  store: Store,
  { before, after }: { before: string; after: string },
  { duringFirst = [], between, duringSecond = [] }: EditsBetween,
): Promise<{ tree: string; saved: string[] }> {
  if (!duringFirst.length && !between.length && !duringSecond.length) return { tree: before, saved: [] };
  const [start, end] = await Promise.all([filesIn(store, before), filesIn(store, after)]);
  const files = new Map(start);
  const made = withSavesJoined([...sifted(duringFirst, start, false), ...between, ...sifted(duringSecond, end, true)]);
  const blobs = made.flatMap(({ saved }) => saved?.to ?? []);
  const stored = blobs.length ? await store.read(blobs) : undefined;
  const whole = new Set<string>();
  const put = (file: string, entry: Entry | undefined): void =>
    void (entry ? files.set(file, entry) : files.delete(file));

  for (const { path: place, saved, movedTo, deleted } of made) {
    if (saved && stored?.has(saved.to)) {
      const { mode = PLAIN } = end.get(place) ?? {};
      const from = saved.from === undefined ? undefined : { mode, blob: saved.from };
      put(place, await withEdit(store, files.get(place), from, { mode, blob: saved.to }));
    } else if (deleted) for (const file of atOrBelow(files, place)) files.delete(file);
    else if (movedTo === undefined) whole.add(place);
    else {
      const moved = (file: string): string => movedTo + file.slice(place.length);
      for (const file of atOrBelow(files, place)) {
        put(moved(file), files.get(file));
        files.delete(file);
      }
      // A file that was ignored where it lay would seem to be new where it lies now.
      const arrivals = atOrBelow(end, movedTo).filter((file) => !files.has(file));
      const origins = arrivals.map((file) => place + file.slice(movedTo.length));
      for (const file of await ignoredAt(store, before, origins)) whole.add(moved(file));
      for (const file of [...whole]) if (file === place || file.startsWith(`${place}/`)) whole.add(moved(file));
      if (isAtOrBelow(place, whole)) whole.add(movedTo);
    }
  }
  const all = [...new Set([...start.keys(), ...files.keys(), ...end.keys()])];
  if (whole.size) for (const file of all) if (isAtOrBelow(file, whole)) put(file, end.get(file));
  const saved = all.filter(
    (file) => isSameEntry(files.get(file), end.get(file)) && !isSameEntry(start.get(file), end.get(file)),
  );
  return { tree: await treeWith(store, before, start, files), saved };
}

/** Where files are after the user's moves. */
export function afterMoves(files: readonly string[], edits: readonly UserEdit[]): string[] {
  const names = new Set(files);
  for (const { path: place, movedTo } of edits) {
    if (movedTo === undefined) continue;
    for (const file of [...names])
      if (file === place || file.startsWith(`${place}/`)) names.add(movedTo + file.slice(place.length));
  }
  return [...names];
}
