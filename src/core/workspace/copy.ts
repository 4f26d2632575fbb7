import * as fs from 'node:fs';
import * as path from 'node:path';
import { isInside, realPath } from '../files';
import { makeScratch } from '../process/scratch';
import { gitList, runGit } from './git';
import type { Store } from './store';
import type { Workspace } from './workspace';

/** A throwaway copy of the project. It keeps an agent's writes out of the way; it is not a sandbox. */
export async function openCopy(store: Store, tree: string): Promise<Workspace> {
  const scratch = makeScratch('copy');
  const holder = scratch.folder;
  const root = path.join(holder, path.basename(store.root));
  const options = store.options(root, path.join(holder, `${path.basename(root)}.index`));
  const remove = async (): Promise<undefined> => void (await scratch.remove());
  try {
    fs.mkdirSync(root);
    const [entries] = await Promise.all([
      store.list(tree),
      runGit(['-c', 'checkout.workers=0', 'read-tree', '--reset', '-u', tree], options),
    ]);
    const dropped = new Set(
      entries
        .filter((entry) => entry.mode === '120000' && leaves(root, path.join(root, entry.path)))
        .map((entry) => entry.path),
    );
    for (const link of dropped) fs.unlinkSync(path.join(root, link));
    const changedFiles = async (): Promise<string[]> => {
      if (!fs.existsSync(root)) return ['.'];
      const changed = await gitList(
        ['ls-files', '-z', '--modified', '--others', '--directory', '--no-empty-directory'],
        options,
      );
      return changed.filter((file) => !dropped.has(file) || fs.existsSync(path.join(root, file)));
    };
    return { kind: 'copy', folder: root, changedFiles, reset: async () => undefined, release: remove };
  } catch (error) {
    await remove();
    throw error;
  }
}

function leaves(root: string, link: string): boolean {
  try {
    // The target need not exist: writing through the link would create it.
    return (
      !isInside(root, realPath(link)) ||
      !isInside(root, realPath(path.resolve(realPath(path.dirname(link)), fs.readlinkSync(link))))
    );
  } catch {
    return true;
  }
}
