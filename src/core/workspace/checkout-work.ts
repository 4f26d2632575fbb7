import * as fs from 'node:fs';
import { rm } from 'node:fs/promises';
import { devNull } from 'node:os';
import * as path from 'node:path';
import { listFolder, unlessMissing } from '../files';
import { unstageCopied } from './agent-settings';
import type { CheckoutNote } from './checkout-note';
import { type GitOptions, git, gitList, runGit } from './git';

/** No hook or setting of the user's, nor Windows' limit on paths, may stand between an agent's work and its commit. */
export const UNHINDERED: Record<string, string> = {
  GIT_CONFIG_PARAMETERS: [
    `core.hooksPath=${devNull}`,
    'core.safecrlf=false',
    'core.fsmonitor=false',
    'core.longpaths=true',
  ]
    .map((setting) => `'${setting}'`)
    .concat(process.env.GIT_CONFIG_PARAMETERS || [])
    .reverse()
    .join(' '),
  GIT_AUTHOR_NAME: 'Crewdeck',
  GIT_AUTHOR_EMAIL: 'crewdeck@localhost',
  GIT_COMMITTER_NAME: 'Crewdeck',
  GIT_COMMITTER_EMAIL: 'crewdeck@localhost',
};

/** Should an agent delete the checkout's `.git`, Git must not go on to a repository above it, such as a home folder's. */
export function inCheckout(folder: string): GitOptions {
  return { cwd: folder, env: { ...UNHINDERED, GIT_CEILING_DIRECTORIES: path.dirname(folder) } };
}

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
    (await hasWorkInSubmodules(options));
  return { commit, whole: !leavesOut, changed: changed.filter((_, index) => index % 2) };
}

async function hasIgnoredFiles(options: GitOptions): Promise<boolean> {
  const flags = ['-z', '--others', '--ignored', '--exclude-standard', '--directory'];
  return (await gitList(['ls-files', ...flags], options)).length > 0;
}

async function hasWorkInSubmodules(options: GitOptions): Promise<boolean> {
  if (!fs.existsSync(path.join(options.cwd, '.gitmodules'))) return false;
  const [entries, dirty] = await Promise.all([
    gitList(['ls-files', '-z', '--stage'], options),
    gitList(['status', '--porcelain', '-z', '--no-renames', '--ignore-submodules=none'], options),
  ]);
  // Git does not look into the folder of a submodule that was never fetched.
  const isWrittenInto = (entry: string): boolean => {
    const names = listFolder(path.join(options.cwd, entry.slice(entry.indexOf('\t') + 1)));
    return names.length > 0 && !names.includes('.git');
  };
  return (
    dirty.some((entry) => entry[1] !== ' ') || entries.filter((each) => each.startsWith('160000 ')).some(isWrittenInto)
  );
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
