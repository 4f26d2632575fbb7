import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { findRepository, gitList, runGit } from '../../workspace/git';
import { isSameEntry } from '../../workspace/lines';
import { readStaged } from '../../workspace/staging';
import type { Store } from '../../workspace/store';
import type { ChangedFile, Share } from './changes';

/** Something that an undo leaves as it is. */
export interface Leftover {
  path: string;
  why: string;
}

/** For a file that an undo may not write. Undefined where it has only become ignored, and is as it was. */
export async function whyNotRestorable(
  store: Store,
  { path, before, ignored }: ChangedFile,
): Promise<string | undefined> {
  if (!ignored) return 'its name is not UTF-8';
  const now = await runGit(['hash-object', '--no-filters', '--', path], { ...store.options(), accept: [128] });
  return now.stdout.toString('utf8').trim() === before?.blob ? undefined : 'it was ignored before or after the stage';
}

async function commitsLeft(root: string, shares: readonly Share[]): Promise<Leftover[]> {
  const from = shares.find(({ set }) => set.movedFrom !== undefined)?.set.movedFrom;
  const head = from === undefined ? undefined : (await findRepository(root))?.head;
  if (head === undefined || head === from) return [];
  const was = from ? `from ${from.slice(0, 12)}` : 'to the first commit';
  return [{ path: 'HEAD', why: `it moved ${was} while the stage ran, and undo changes no commit or branch` }];
}

async function submodulesOf(root: string): Promise<Set<string>> {
  if (!existsSync(join(root, '.gitmodules'))) return new Set();
  const entries = await gitList(['ls-files', '-z', '--stage'], { cwd: root, accept: [128] });
  return new Set(entries.flatMap((entry) => (entry.startsWith('160000 ') ? entry.slice(entry.indexOf('\t') + 1) : [])));
}

/** The checkpoints hold the files of a nested repository, but not its history or its index. */
async function repositoriesLeft(store: Store, shares: readonly Share[], files: readonly string[]): Promise<Leftover[]> {
  const folders = new Set(files.map((file) => posix.dirname(file)));
  for (const folder of folders) folders.add(posix.dirname(folder));
  folders.delete('.');
  const submodules = folders.size ? await submodulesOf(store.root) : undefined;
  const work = new Map(shares.flatMap((share) => share.files.map((file) => [file.path, file])));
  const left: Leftover[] = [];
  for (const folder of folders) {
    const path = `${folder}/.git`;
    if (!existsSync(join(store.root, path))) {
      if (submodules?.has(folder)) left.push({ path, why: "it is gone; 'git submodule update' may bring it back" });
      continue;
    }
    const first = shares.find((share) => share.files.some((file) => file.path.startsWith(`${folder}/`)));
    if (first && !(await store.list(first.set.before, `:(literal)${folder}`)).length)
      left.push({ path, why: 'undo deletes no repository' });
    for (const staged of await readStaged(join(store.root, folder)).catch(() => [])) {
      const file = work.get(`${folder}/${staged.path}`);
      if (file && isSameEntry(file.after, staged.after))
        left.push({ path: `what is staged of ${file.path}`, why: 'it is in the index of a nested repository' });
    }
  }
  return left;
}

/** What the stages did besides changing `files` and the index. */
export async function leftoversOf(
  store: Store,
  shares: readonly Share[],
  files: readonly string[],
): Promise<Leftover[]> {
  const ignored = [...new Set(shares.flatMap(({ set }) => set.lostIgnored ?? []))].map((path) => ({
    path,
    why: 'it was ignored, so no checkpoint has it',
  }));
  return (
    await Promise.all([
      store.branchRun ? [] : commitsLeft(store.root, shares),
      repositoriesLeft(store, shares, files),
      ignored,
    ])
  ).flat();
}
