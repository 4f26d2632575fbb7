import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { findRepository, runGit } from '../../workspace/git';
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

/** The repositories in folders that the stages made. Their history is in no checkpoint, so it is not ours to delete. */
async function repositoriesLeft(store: Store, shares: readonly Share[], files: readonly string[]): Promise<Leftover[]> {
  const folders = new Set(files.map((file) => posix.dirname(file)));
  for (const folder of folders) folders.add(posix.dirname(folder));
  const left: Leftover[] = [];
  for (const folder of folders) {
    if (folder === '.' || !existsSync(join(store.root, folder, '.git'))) continue;
    const first = shares.find((share) => share.files.some(({ path }) => path.startsWith(`${folder}/`)));
    if (first && !(await store.list(first.set.before, `:(literal)${folder}`)).length)
      left.push({ path: `${folder}/.git`, why: 'undo deletes no repository' });
  }
  return left;
}

/** What the stages did besides changing `files` and the index. */
export async function leftoversOf(
  store: Store,
  shares: readonly Share[],
  files: readonly string[],
): Promise<Leftover[]> {
  return (await Promise.all([commitsLeft(store.root, shares), repositoriesLeft(store, shares, files)])).flat();
}
