import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { UserError } from '../errors';
import { posixRelative, realPath } from '../files';
import { uniqueName } from '../hash';
import { listSome } from '../text';
import { wait } from '../wait';
import { stillAsCopied } from './agent-settings';
import { type CheckoutBase, cacheRoot, repositoryId } from './checkout-base';
import { inCheckout } from './checkout-git';
import { type Checkout, checkoutsIn, updateNote } from './checkout-note';
import { removeCheckout, storeCheckout } from './checkout-work';
import { git, gitList } from './git';
import { findIgnoredWork, type IgnoredWork } from './ignored-work';
import { makeCheckout, TICK_SECONDS } from './new-checkout';
import type { CallEnd, Workspace } from './workspace';

/** Crewplane's folders in the cache. Only the edits in the first are kept. */
export const CHECKOUT_KINDS = ['workspaces', 'review-workspaces', 'snapshots'] as const;

export interface CheckoutOrder {
  kind: (typeof CHECKOUT_KINDS)[number];
  run: string;
  stage: string;
  commit: string;
  worktree: string;
  /** Where there is one, the checkout is kept for the worktree's next call. */
  setUp?(checkout: Checkout, folder: string): Promise<unknown>;
  /** Says that the checkout was left on disk and why, or what it or its diff lacks. */
  warn(operation: 'workspace_kept' | 'workspace_incomplete', message: string): void;
  /** Hears of files that the commit leaves out, while they are still under `top`. */
  onIgnoredWork(top: string, work: IgnoredWork[]): void;
}

function runFolders({ settings, repository }: CheckoutBase, run: string): string[] {
  return CHECKOUT_KINDS.map((kind) => path.join(realPath(cacheRoot(settings)), kind, repositoryId(repository), run));
}

function freeCheckouts(base: CheckoutBase, run: string): Checkout[] {
  return runFolders(base, run)
    .flatMap(checkoutsIn)
    .filter(({ note }) => note.freeFor !== undefined);
}

/** Once no call will come. A folder that cannot be removed is one for `cleanup`. */
export async function removeFreeCheckouts(base: CheckoutBase, run: string): Promise<void> {
  for (const { top, note } of freeCheckouts(base, run)) await removeCheckout(top, note.top).catch(() => undefined);
}

/** What its set-up made stays. */
async function resetTo({ top, note }: Checkout): Promise<void> {
  const kept = (note.madeBySetup ?? []).map((entry) => `--exclude=/${entry.replace(/[\\*?[]/g, '\\$&')}`);
  await git(['checkout', '--quiet', '--force', '--detach', note.base], inCheckout(top));
  await git(['clean', '-fdq', ...kept], inCheckout(top));
  updateNote({ top, note }, { setUpAt: Date.now() });
  await wait(TICK_SECONDS);
}

async function takeCheckout(base: CheckoutBase, order: CheckoutOrder): Promise<Checkout> {
  const { kind, run, stage, commit, worktree } = order;
  const free = freeCheckouts(base, run).find(
    ({ top, note }) => note.freeFor === worktree && fs.existsSync(path.join(top, '.git')),
  );
  if (free) {
    updateNote(free, { freeFor: undefined, status: 'running', stage, base: commit });
    await resetTo(free);
    return free;
  }
  const { root, repository, limit } = base;
  const name = `${uniqueName(stage)}-${randomBytes(5).toString('hex')}`;
  const top = path.join(runFolders(base, run)[CHECKOUT_KINDS.indexOf(kind)] ?? '', name);
  const checkout: Checkout = { top, note: { top: repository.top, root, run, stage, base: commit, status: 'running' } };
  for (const lack of await limit(() => makeCheckout(checkout, repository.prefix)))
    order.warn('workspace_incomplete', lack);
  updateNote(checkout, { setUpAt: Date.now() });
  await wait(TICK_SECONDS);
  return checkout;
}

/** A checkout of one commit. It keeps edits apart; it is not a sandbox. */
export async function openCheckout(base: CheckoutBase, order: CheckoutOrder): Promise<Workspace> {
  const { repository, settings, limit } = base;
  const { kind, commit } = order;
  const checkout = await takeCheckout(base, order);
  const { top, note } = checkout;
  const folder = path.resolve(top, repository.prefix);

  const leave = async (status: CallEnd['status'], isStored: boolean): Promise<void> => {
    updateNote(checkout, { status });
    if (status !== 'successful')
      order.warn('workspace_kept', `The call did not succeed, so its checkout stays at ${top}`);
    else if (!isStored)
      order.warn('workspace_kept', `It holds files that Git could not store, so its checkout stays at ${top}`);
    else if (order.setUp) updateNote(checkout, { freeFor: order.worktree });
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

  await order.setUp?.(checkout, folder).catch(leaveAndThrow);
  return {
    kind: 'checkout',
    folder,
    async changedFiles() {
      const options = { ...inCheckout(top), cwd: folder };
      const lists = [
        gitList(['diff', '--name-only', '-z', '--no-renames', '--relative', 'HEAD'], options),
        gitList(['ls-files', '-z', '--others', '--exclude-standard'], options),
      ];
      const copied = stillAsCopied(top, note);
      return (await Promise.all(lists)).flat().filter((file) => !copied.includes(repository.prefix + file));
    },
    async reset() {
      await storeCheckout(top, note);
      await resetTo(checkout);
    },
    release: async ({ status, edited }) =>
      status === 'successful' && kind === 'workspaces'
        ? store(edited).catch(leaveAndThrow)
        : void (await leave(status, true)),
  };
}
