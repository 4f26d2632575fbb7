import { existsSync } from 'node:fs';
import * as path from 'node:path';
import { listFolder } from '../files';
import { inCheckout, UNHINDERED } from './checkout-git';
import { git, gitList, runGit } from './git';

async function submodulesOf(checkout: string): Promise<{ name: string; commit: string }[]> {
  if (!existsSync(path.join(checkout, '.gitmodules'))) return [];
  return (await gitList(['ls-files', '-z', '--stage'], inCheckout(checkout))).flatMap((entry) => {
    const [, commit, name] = /^160000 (\w+) \d\t(.*)$/s.exec(entry) ?? [];
    return commit && name ? { name, commit } : [];
  });
}

/** The submodules of a checkout with edits, or with a commit that those of `source` lack. */
export async function workInSubmodules(checkout: string, source: string): Promise<string[]> {
  const found: string[] = [];
  for (const { name } of await submodulesOf(checkout)) {
    const folder = path.join(checkout, name);
    // Git does not look into the folder of a submodule that was never fetched.
    const hasWork = existsSync(path.join(folder, '.git'))
      ? (await git(['status', '--porcelain', '--ignore-submodules=none'], inCheckout(folder))) !== '' ||
        (await hasOwnCommit(folder, path.join(source, name)))
      : listFolder(folder).length > 0;
    if (hasWork) found.push(name);
  }
  return found;
}

async function hasOwnCommit(submodule: string, source: string): Promise<boolean> {
  const unpushed = await git(['rev-list', '-1', 'HEAD', '--not', '--remotes'], inCheckout(submodule));
  return unpushed !== '' && !(await hasFetched(source, unpushed));
}

/**
 * Gives a checkout the submodules that `source` has fetched, at the commits that the checkout names. They borrow the
 * objects of those in `source`, so no network or password is needed. Gives the paths of those that stay empty.
 */
export async function fillSubmodules(source: string, checkout: string): Promise<string[]> {
  const empty: string[] = [];
  for (const { name, commit } of await submodulesOf(checkout)) {
    const [from, to] = [path.join(source, name), path.join(checkout, name)];
    if (!(await hasFetched(from, commit))) {
      empty.push(name);
      continue;
    }
    await git(['clone', '--quiet', '--shared', '--no-checkout', '--origin=origin', '--', from, to], {
      cwd: checkout,
      env: UNHINDERED,
    });
    // From a shallow submodule Git borrows nothing, and copies only what its branches reach.
    if (!(await hasFetched(to, commit)))
      await git(['fetch', '--quiet', '--update-shallow', 'origin', commit], inCheckout(to));
    await git(['checkout', '--quiet', '--force', '--detach', commit], inCheckout(to));
    // A push from the checkout must not land in the user's own submodule.
    const url = await git(['config', 'remote.origin.url'], { ...inCheckout(from), accept: [1] });
    await git(url ? ['config', 'remote.origin.url', url] : ['remote', 'remove', 'origin'], inCheckout(to));
    for (const inner of await fillSubmodules(from, to)) empty.push(`${name}/${inner}`);
  }
  return empty;
}

async function hasFetched(folder: string, commit: string): Promise<boolean> {
  if (!existsSync(path.join(folder, '.git'))) return false;
  return (await runGit(['cat-file', '-e', commit], { ...inCheckout(folder), accept: [1, 128] })).code === 0;
}
