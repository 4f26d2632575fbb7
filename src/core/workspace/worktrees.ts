import { isUtf8 } from 'node:buffer';
import * as fs from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import pLimit, { type LimitFunction } from 'p-limit';
import { writeJson } from '../atomic';
import type { WorkspaceSettings } from '../config/schema';
import { UserError } from '../errors';
import { isInside, realPath, resolveFrom } from '../files';
import { shortHash, uniqueName } from '../hash';
import { LIMITS, megabytes } from '../limits';
import { HOME_FOLDER } from '../project';
import { listSome, plural } from '../text';
import { type CheckoutNote, inCheckout, removeCheckout, storeCheckout, UNHINDERED } from './checkout';
import { findRepository, git, gitList, type Repository, runGit } from './git';

export const CHECKOUT_KINDS = ['workspaces', 'review-workspaces', 'snapshots'] as const;

export function cacheRoot({ cache_root: configured }: WorkspaceSettings): string {
  if (configured) return resolveFrom(homedir(), configured);
  if (process.platform === 'darwin') return path.join(homedir(), 'Library', 'Caches', 'crewplane');
  return path.join(process.env.XDG_CACHE_HOME || path.join(homedir(), '.cache'), 'crewplane');
}

export function repositoryId({ commonDir }: Repository): string {
  return shortHash(realPath(commonDir));
}

export interface Checkout {
  /** The project's folder within it. */
  cwd: string;
  folder: string;
  /** Stores what is there, and goes back to the commit that it started from. */
  reset(): Promise<void>;
  headMoved(): Promise<boolean>;
  store(): Promise<{ commit: string; whole: boolean }>;
  /** Removes it only after a success, and only if `removable`. Says whether it stays. */
  release(status: CheckoutNote['status'], removable: boolean): Promise<boolean>;
}

/** The separate checkouts of one run. They keep edits apart; they are not sandboxes. */
export class Worktrees {
  private readonly oneAtATime: LimitFunction;
  private count = 0;

  private constructor(
    private readonly root: string,
    private readonly repository: Repository,
    private readonly settings: WorkspaceSettings,
    readonly warnings: string[],
  ) {
    this.oneAtATime = pLimit(settings.max_concurrent_materializations);
  }

  get base(): string {
    return this.repository.head;
  }

  /** `sources` are the workflow's own files, which may be uncommitted. */
  static async open(root: string, settings: WorkspaceSettings, sources: readonly string[]): Promise<Worktrees> {
    const repository = await findRepository(root);
    if (!repository?.head)
      throw new UserError('Worktrees need a Git repository with a commit. Commit the project first.');
    const cache = cacheRoot(settings);
    const overlaps = [repository.top, repository.commonDir].some(
      (folder) => isInside(folder, realPath(cache)) || isInside(realPath(cache), folder),
    );
    if (overlaps || fs.lstatSync(cache, { throwIfNoEntry: false })?.isSymbolicLink()) {
      throw new UserError(
        `The folder for checkouts, ${cache}, must be apart from the project and not a link. Set 'settings.workspace.cache_root'.`,
      );
    }
    const own = new Set(sources.map((file) => repository.prefix + file));
    const status = await gitList(
      ['status', '--porcelain', '-z', '--no-renames', '--untracked-files=all', '--', '.', `:!${HOME_FOLDER}`],
      { cwd: root },
    );
    const dirty = status.filter((entry) => !own.has(entry.slice(3)));
    const [untracked, tracked] = [true, false].map((wanted) =>
      dirty.filter((entry) => entry.startsWith('??') === wanted).map((entry) => entry.slice(3)),
    ) as [string[], string[]];
    if (tracked.length)
      throw new UserError(
        `Worktrees start from the last commit, which lacks your changes to ${listSome(tracked)}. Commit or stash them.`,
      );
    if (untracked.length && settings.clean_start === 'strict') {
      throw new UserError(
        `Worktrees start from the last commit, which lacks ${listSome(untracked)}. Commit or ignore them, or set 'settings.workspace.clean_start: tracked_only'.`,
      );
    }
    const worktrees = new Worktrees(
      root,
      repository,
      settings,
      untracked.length
        ? [`The worktrees leave out ${plural(untracked.length, 'untracked file')}: ${listSome(untracked)}.`]
        : [],
    );
    await worktrees.checkDisk(cache);
    return worktrees;
  }

  async readFile(commit: string, file: string): Promise<string> {
    const { stdout } = await runGit(['cat-file', '--batch', '--follow-symlinks'], {
      cwd: this.root,
      input: `${commit}:${this.repository.prefix}${file}\n`,
    });
    const start = stdout.indexOf('\n') + 1;
    if (!/^\w+ blob \d+\n$/.test(stdout.toString('utf8', 0, start)))
      throw new UserError(
        `File not found: '${file}' is not a file in the commit that this worktree starts from. Commit it first.`,
      );
    const bytes = stdout.subarray(start, -1);
    if (bytes.length > LIMITS.includeBytes)
      throw new UserError(`${file} is above the limit of ${megabytes(LIMITS.includeBytes)}.`);
    if (bytes.includes(0) || !isUtf8(bytes)) throw new UserError(`${file} is not UTF-8 text.`);
    return new TextDecoder().decode(bytes);
  }

  async hasCommit(commit: string): Promise<boolean> {
    return (await runGit(['cat-file', '-e', `${commit}^{commit}`], { cwd: this.root, accept: [1, 128] })).code === 0;
  }

  async checkout(kind: (typeof CHECKOUT_KINDS)[number], run: string, stage: string, base: string): Promise<Checkout> {
    const { top, prefix } = this.repository;
    const name = `${uniqueName(stage)}-${Date.now().toString(36)}${++this.count}`;
    const folder = path.join(realPath(cacheRoot(this.settings)), kind, repositoryId(this.repository), run, name);
    const note: CheckoutNote = { top, root: this.root, run, stage, base, status: 'running' };
    await this.oneAtATime(async () => {
      writeJson(`${folder}.json`, note, false);
      await git(['worktree', 'add', '--detach', '--quiet', folder, base], { cwd: top, env: UNHINDERED });
    });
    const cwd = path.join(folder, prefix).replace(/[\\/]$/, '');
    fs.mkdirSync(cwd, { recursive: true });
    return {
      cwd,
      folder,
      store: () => storeCheckout(folder, note),
      headMoved: async () => (await git(['rev-parse', 'HEAD'], inCheckout(folder))) !== base,
      async reset() {
        await storeCheckout(folder, note);
        await git(['checkout', '--quiet', '--force', '--detach', base], inCheckout(folder));
        await git(['clean', '-fdq'], inCheckout(folder));
        fs.mkdirSync(cwd, { recursive: true });
      },
      release: async (status, removable) => {
        writeJson(`${folder}.json`, { ...note, status }, false);
        if (status !== 'successful' || !removable || !this.settings.cleanup_on_success) return true;
        // A folder that cannot be removed is one for `cleanup`, and no reason to fail work that is stored.
        return this.oneAtATime(() => removeCheckout(folder, top)).then(
          () => false,
          () => true,
        );
      },
    };
  }

  /** Never moves a branch that exists. */
  async createBranch(branch: string, commit: string): Promise<'created' | 'verified'> {
    const ref = `refs/heads/${branch}`;
    const existing = await git(['rev-parse', '--verify', '-q', ref], { cwd: this.root, accept: [1] });
    if (existing === commit) return 'verified';
    if (existing)
      throw new UserError(
        `The branch '${branch}' already exists at another commit. The result is safe as ${commit}: rename or delete the branch, and run again.`,
      );
    await git(['update-ref', ref, commit, ''], { cwd: this.root, env: UNHINDERED });
    return 'created';
  }

  private async checkDisk(cache: string): Promise<void> {
    const { warn_free_bytes: warn, fail_free_bytes: fail } = this.settings.disk;
    if (warn == null && fail == null) return;
    let existing = cache;
    while (!fs.existsSync(existing)) existing = path.dirname(existing);
    const { bavail, bsize } = fs.statfsSync(existing);
    const sizes = await gitList(['ls-tree', '-r', '-l', '-z', '--full-tree', this.base], { cwd: this.root });
    const left = bavail * bsize - sizes.reduce((total, entry) => total + (Number(entry.split(/\s+/)[3]) || 0), 0);
    const message = `A checkout would leave about ${megabytes(Math.max(0, left))} free in ${cache}`;
    if (left < (fail ?? -Infinity)) throw new UserError(`${message}, which is below 'disk.fail_free_bytes'.`);
    if (left < (warn ?? -Infinity)) this.warnings.push(`${message}.`);
  }
}
