import * as fs from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import pLimit, { type LimitFunction } from 'p-limit';
import type { WorkspaceSettings } from '../config/schema';
import { UserError } from '../errors';
import { isInside, realPath, resolveFrom } from '../files';
import { shortHash } from '../hash';
import { megabytes } from '../limits';
import { HOME_FOLDER } from '../project';
import { listSome, plural } from '../text';
import { findRepository, gitList, type Repository, requireGit } from './git';

/** The folder in the cache for the checkouts of runs on their own branches. */
export const BRANCH_CHECKOUTS = 'branches';

/** What the checkouts of one run are made from. */
export interface CheckoutBase {
  root: string;
  repository: Repository;
  /** The commit that they start at. */
  start: string;
  settings: WorkspaceSettings;
  warnings: string[];
  /** Holds the making and removing of checkouts to the config's limit. */
  limit: LimitFunction;
}

export function cacheRoot({ cache_root: configured }: WorkspaceSettings): string {
  if (configured) return resolveFrom(homedir(), configured);
  if (process.platform === 'darwin') return path.join(homedir(), 'Library', 'Caches', 'crewplane');
  return path.join(process.env.XDG_CACHE_HOME || path.join(homedir(), '.cache'), 'crewplane');
}

export function repositoryId({ commonDir }: Repository): string {
  return shortHash(realPath(commonDir));
}

function checkCache(cache: string, { top, commonDir }: Repository): void {
  const overlaps = [top, commonDir].some(
    (folder) => isInside(folder, realPath(cache)) || isInside(realPath(cache), folder),
  );
  if (overlaps || fs.lstatSync(cache, { throwIfNoEntry: false })?.isSymbolicLink())
    throw new UserError(
      `The folder for checkouts, ${cache}, must be apart from the project and not a link. Set 'settings.workspace.cache_root'.`,
    );
}

/** `sources` are the workflow's own files, which may be uncommitted. */
export async function checkClean(
  { root, repository, settings }: CheckoutBase,
  sources: readonly string[],
): Promise<string[]> {
  const own = new Set(sources.map((file) => repository.prefix + file));
  const status = await gitList(
    ['status', '--porcelain', '-z', '--no-renames', '--untracked-files=all', '--', '.', `:!${HOME_FOLDER}`],
    { cwd: root },
  );
  const dirty = status.filter((entry) => !own.has(entry.slice(3)));
  const [untracked = [], tracked = []] = [true, false].map((wanted) =>
    dirty.filter((entry) => entry.startsWith('??') === wanted).map((entry) => entry.slice(3)),
  );
  if (tracked.length)
    throw new UserError(
      `Worktrees start from the last commit, which lacks your changes to ${listSome(tracked)}. Commit or stash them.`,
    );
  if (!untracked.length) return [];
  if (settings.clean_start === 'strict')
    throw new UserError(
      `Worktrees start from the last commit, which lacks ${listSome(untracked)}. Commit or ignore them, or set 'settings.workspace.clean_start: tracked_only'.`,
    );
  return [`The worktrees leave out ${plural(untracked.length, 'untracked file')}: ${listSome(untracked)}.`];
}

async function checkDisk({ root, repository, settings }: CheckoutBase): Promise<string[]> {
  const { warn_free_bytes: warn, fail_free_bytes: fail } = settings.disk;
  if (warn == null && fail == null) return [];
  const cache = cacheRoot(settings);
  let existing = cache;
  while (!fs.existsSync(existing)) existing = path.dirname(existing);
  const { bavail, bsize } = fs.statfsSync(existing);
  const sizes = await gitList(['ls-tree', '-r', '-l', '-z', '--full-tree', repository.head], { cwd: root });
  const left = bavail * bsize - sizes.reduce((total, entry) => total + (Number(entry.split(/\s+/)[3]) || 0), 0);
  const message = `A checkout would leave about ${megabytes(Math.max(0, left))} free in ${cache}`;
  if (left < (fail ?? -Infinity)) throw new UserError(`${message}, which is below 'disk.fail_free_bytes'.`);
  return left < (warn ?? -Infinity) ? [`${message}.`] : [];
}

export async function requireRepository(root: string): Promise<Repository> {
  // Storing a sparse checkout needs `git add --sparse`.
  const [repository] = await Promise.all([findRepository(root), requireGit(root, 34)]);
  if (!repository?.head)
    throw new UserError('Branches and worktrees need a Git repository with a commit. Commit the project first.');
  return repository;
}

/** Refuses a repository that checkouts cannot start from. */
export async function findCheckoutBase(root: string, settings: WorkspaceSettings): Promise<CheckoutBase> {
  const repository = await requireRepository(root);
  checkCache(cacheRoot(settings), repository);
  const base = {
    root,
    repository,
    start: repository.head,
    settings,
    warnings: [],
    limit: pLimit(settings.max_concurrent_materializations),
  };
  return { ...base, warnings: await checkDisk(base) };
}
