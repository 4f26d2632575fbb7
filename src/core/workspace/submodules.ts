import { existsSync } from 'node:fs';
import * as path from 'node:path';
import { inCheckout, UNHINDERED } from './checkout-work';
import { git, gitList, runGit } from './git';

/**
 * Gives a checkout the submodules that `source` has fetched, at the commits that the checkout names. They borrow the
 * objects of those in `source`, so no network or password is needed. Gives the paths of those that stay empty.
 */
export async function fillSubmodules(source: string, checkout: string): Promise<string[]> {
  if (!existsSync(path.join(checkout, '.gitmodules'))) return [];
  const empty: string[] = [];
  for (const entry of await gitList(['ls-files', '-z', '--stage'], inCheckout(checkout))) {
    const [, commit, name] = /^160000 (\w+) \d\t(.*)$/s.exec(entry) ?? [];
    if (!commit || !name) continue;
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
