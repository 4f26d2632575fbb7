import { runGit } from './git';
import type { Store } from './store';

// A checkpoint's tree is the project's folder. Where that is a subfolder, the rest of the repository hangs in it under
// a reserved name, by how many folders up it lies: `../shared/a` is stored as `.crewdeck-outside/1/shared/a`.

export const OUTSIDE = '.crewdeck-outside';

/** Splits a path from the project's root into how far it goes up, and the way down from there. */
export function splitUp(file: string): { up: number; down: string } {
  const steps = /^(\.\.\/)*/.exec(file)?.[0] ?? '';
  return { up: steps.length / 3, down: file.slice(steps.length) };
}

export function toStoredPath(file: string): string {
  const { up, down } = splitUp(file);
  return up ? `${OUTSIDE}/${up}/${down}` : file;
}

/** Undefined above the repository's top, `depth` folders up: records can come from anywhere. */
export function fromStoredPath(stored: string, depth: number): string | undefined {
  if (!stored.startsWith(`${OUTSIDE}/`)) return stored;
  const [, up, ...down] = stored.split('/');
  return Number(up) >= 1 && Number(up) <= depth ? '../'.repeat(Number(up)) + down.join('/') : undefined;
}

/** Names need not be UTF-8, so they pass through as Latin-1. */
async function listTree(store: Store, ...args: string[]): Promise<{ info: string; name: string }[]> {
  const { stdout } = await runGit(['--literal-pathspecs', 'ls-tree', '-z', ...args], store.options());
  return Array.from(stdout.toString('latin1').matchAll(/([^\t]*)\t([^\0]*)\0/g), ([, info = '', name = '']) => ({
    info,
    name,
  }));
}

async function makeTrees(store: Store, trees: { info: string; name: string }[][]): Promise<string[]> {
  const text = trees.map((entries) => `${entries.map(({ info, name }) => `${info}\t${name}\0`).join('')}\0`).join('');
  const input = Buffer.from(text, 'latin1');
  const { stdout } = await runGit(['mktree', '-z', '--batch'], { ...store.options(), input });
  return stdout.toString('latin1').trim().split('\n');
}

const folderEntry = (name: string, tree = ''): { info: string; name: string } => ({
  info: `040000 tree ${tree}`,
  name,
});

/** Turns the tree of a whole repository into that of a checkpoint of the project at `prefix`. */
export async function centreOn(store: Store, whole: string, prefix: string): Promise<string> {
  const steps = prefix.split('/').slice(0, -1);
  const folders = steps.map((_, index) => `${steps.slice(0, index + 1).join('/')}/`);
  const rawPrefix = Buffer.from(prefix).toString('latin1');
  const levels = ['', ...folders].map((): { info: string; name: string }[] => []);
  for (const { info, name } of await listTree(store, whole, '--', '.', ...folders)) {
    const parts = name.split('/');
    if (!rawPrefix.startsWith(`${name}/`)) levels[parts.length - 1]?.push({ info, name: parts.at(-1) ?? '' });
  }
  const own = (levels.pop() ?? []).filter(({ name }) => name !== OUTSIDE);
  const above = await makeTrees(store, levels.reverse());
  const [outside] = await makeTrees(store, [above.map((tree, index) => folderEntry(String(index + 1), tree))]);
  const [tree = ''] = await makeTrees(store, [[...own, folderEntry(OUTSIDE, outside)]]);
  return tree;
}

/** A checkpoint's tree without the rest of the repository. */
export async function projectOnly(store: Store, tree: string): Promise<string> {
  if (!store.depth) return tree;
  const [own = tree] = await makeTrees(store, [(await listTree(store, tree)).filter(({ name }) => name !== OUTSIDE)]);
  return own;
}
