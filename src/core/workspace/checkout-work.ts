import * as fs from 'node:fs';
import { rm } from 'node:fs/promises';
import * as path from 'node:path';
import { listFolder, unlessMissing } from '../files';
import { unstageCopied } from './agent-settings';
import { inCheckout, UNHINDERED } from './checkout-git';
import type { CheckoutNote } from './checkout-note';
import { type GitOptions, git, gitList, runGit } from './git';
import { workInSubmodules } from './submodules';

/**
 * Commits all that is not ignored, and keeps the commit from garbage collection.
 * `whole` is false where the checkout holds work that the commit does not.
 */
export async function storeCheckout(
  folder: string,
  note: CheckoutNote,
): Promise<{ commit: string; whole: boolean; changed: string[] }> {
  const options = inCheckout(folder);
  const added = await runGit(['add', '--all', '--sparse', '--ignore-errors'], { ...options, accept: [1] });
  await unstageCopied(note, options);
  const [tree, head, changed] = await Promise.all([
    git(['write-tree'], options),
    git(['rev-parse', 'HEAD'], options),
    gitList(['diff-index', '--cached', '-z', '--ignore-submodules=none', note.base], options),
  ]);
  const commit =
    changed.length || head !== note.base
      ? await git(['commit-tree', '--no-gpg-sign', '-p', head, '-m', `Result of ${note.stage}`, tree], options)
      : note.base;
  if (commit !== note.base) await git(['update-ref', `refs/crewdeck/${note.run}/${commit}`, commit], options);
  const rulesChanged = changed.some((field) => path.posix.basename(field) === '.gitignore');
  const leavesOut =
    added.code !== 0 ||
    changed.some((field) => /^:\d+ 160000 /.test(field)) ||
    (rulesChanged && (await hasIgnoredFiles(options))) ||
    (await workInSubmodules(folder, note.top)).length > 0;
  return { commit, whole: !leavesOut, changed: changed.filter((_, index) => index % 2) };
}

async function hasIgnoredFiles(options: GitOptions): Promise<boolean> {
  const flags = ['-z', '--others', '--ignored', '--exclude-standard', '--directory'];
  return (await gitList(['ls-files', ...flags], options)).length > 0;
}

export async function removeCheckout(folder: string, top: string): Promise<void> {
  // Git refuses a worktree that is half gone, but forgets one that is wholly so.
  await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  if (fs.existsSync(top))
    await runGit(['worktree', 'remove', '--force', '--force', folder], {
      cwd: top,
      env: UNHINDERED,
      accept: [128, 255],
    });
  fs.rmSync(`${folder}.json`, { force: true });
  const run = path.dirname(folder);
  if (!listFolder(run).length) unlessMissing(() => fs.rmdirSync(run));
}
