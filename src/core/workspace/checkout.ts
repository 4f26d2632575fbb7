import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { writeJson } from '../atomic';
import { UserError } from '../errors';
import { posixRelative, realPath } from '../files';
import { uniqueName } from '../hash';
import { listSome } from '../text';
import { wait } from '../wait';
import { type CheckoutBase, cacheRoot, repositoryId } from './checkout-base';
import { type CheckoutNote, inCheckout, removeCheckout, storeCheckout, UNHINDERED } from './checkout-work';
import { git, gitList } from './git';
import { findIgnoredWork, type IgnoredWork } from './ignored-work';
import { fillSubmodules } from './submodules';
import type { CallEnd, Workspace } from './workspace';

/** Crewplane's folders in the cache. Only the edits in the first are kept. */
export const CHECKOUT_KINDS = ['workspaces', 'review-workspaces', 'snapshots'] as const;

/** A file's time may lag behind the clock by this much. */
const TICK_SECONDS = 0.02;

export interface CheckoutOrder {
  kind: (typeof CHECKOUT_KINDS)[number];
  run: string;
  stage: string;
  commit: string;
  /** Runs in the fresh checkout, and again after each reset. */
  setUp?(folder: string): Promise<void>;
  /** Says that the checkout was left on disk and why, or what it or its diff lacks. */
  warn(operation: 'workspace_kept' | 'workspace_incomplete', message: string): void;
  /** Hears of files that the commit leaves out, while they are still under `top`. */
  onIgnoredWork(top: string, work: IgnoredWork[]): void;
}

/** A checkout of one commit. It keeps edits apart; it is not a sandbox. */
export async function openCheckout(base: CheckoutBase, order: CheckoutOrder): Promise<Workspace> {
  const { root, repository, settings, limit } = base;
  const { kind, run, stage, commit } = order;
  const name = `${uniqueName(stage)}-${randomBytes(5).toString('hex')}`;
  const top = path.join(realPath(cacheRoot(settings)), kind, repositoryId(repository), run, name);
  const folder = path.resolve(top, repository.prefix);
  const note: CheckoutNote = { top: repository.top, root, run, stage, base: commit, status: 'running' };

  const setUp = async (): Promise<void> => {
    fs.mkdirSync(folder, { recursive: true });
    if (!order.setUp) return;
    await order.setUp(folder);
    note.setUpAt ??= Date.now();
    writeJson(`${top}.json`, note, false);
    await wait(TICK_SECONDS);
  };
  const leave = async (status: CallEnd['status'], isStored: boolean): Promise<void> => {
    writeJson(`${top}.json`, { ...note, status }, false);
    if (status !== 'successful')
      order.warn('workspace_kept', `The call did not succeed, so its checkout stays at ${top}`);
    else if (!isStored)
      order.warn('workspace_kept', `It holds files that Git could not store, so its checkout stays at ${top}`);
    // A folder that cannot be removed is one for `cleanup`, and no reason to fail work that is stored.
    else if (settings.cleanup_on_success) await limit(() => removeCheckout(top, note.top)).catch(() => undefined);
  };
  const store = async (edited: readonly string[] = []): Promise<string> => {
    if ((await git(['rev-parse', 'HEAD'], inCheckout(top))) !== commit)
      throw new UserError(
        'The agent moved HEAD in its worktree. Tell it not to commit: its edits are committed for it.',
        'head_moved',
      );
    const stored = await storeCheckout(top, note);
    const reported = edited.map((file) => posixRelative(top, path.resolve(folder, file)));
    const ignored = await findIgnoredWork(top, note.setUpAt ?? 0, reported);
    if (ignored.length) order.onIgnoredWork(top, ignored);
    const outside = stored.changed.filter((file) => !file.startsWith(repository.prefix));
    if (outside.length)
      order.warn(
        'workspace_incomplete',
        `Changed outside the project, which 'diff' and 'apply' leave out: ${listSome(outside, 20)}. They are in commit ${stored.commit}.`,
      );
    await leave('successful', stored.whole);
    return stored.commit;
  };
  const leaveAndThrow = async (error: unknown): Promise<never> => {
    await leave(error instanceof UserError && error.failureCode === 'cancelled' ? 'cancelled' : 'failed', false);
    throw error;
  };

  await limit(async () => {
    writeJson(`${top}.json`, note, false);
    await git(['worktree', 'add', '--detach', '--quiet', top, commit], { cwd: repository.top, env: UNHINDERED });
  });
  const empty = await limit(() => fillSubmodules(repository.top, top)).catch(leaveAndThrow);
  if (empty.length)
    order.warn(
      'workspace_incomplete',
      `These submodules are not fetched in the project, so the checkout lacks them: ${listSome(empty)}. Run 'git submodule update --init --recursive'.`,
    );
  await setUp().catch(leaveAndThrow);
  return {
    kind: 'checkout',
    folder,
    async changedFiles() {
      const options = { ...inCheckout(top), cwd: folder };
      const lists = [
        gitList(['diff', '--name-only', '-z', '--no-renames', '--relative', 'HEAD'], options),
        gitList(['ls-files', '-z', '--others', '--exclude-standard'], options),
      ];
      return (await Promise.all(lists)).flat();
    },
    async reset() {
      await storeCheckout(top, note);
      await git(['checkout', '--quiet', '--force', '--detach', commit], inCheckout(top));
      await git(['clean', '-fdq'], inCheckout(top));
      await setUp();
    },
    release: async ({ status, edited }) =>
      status === 'successful' && kind === 'workspaces'
        ? store(edited).catch(leaveAndThrow)
        : void (await leave(status, true)),
  };
}
