import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { writeJson } from '../atomic';
import { UserError } from '../errors';
import { realPath } from '../files';
import { uniqueName } from '../hash';
import { type CheckoutBase, cacheRoot, repositoryId } from './checkout-base';
import { type CheckoutNote, inCheckout, removeCheckout, storeCheckout, UNHINDERED } from './checkout-work';
import { git, gitList } from './git';
import type { CallEnd, Workspace } from './workspace';

/** Crewplane's folders in the cache. Only the edits in the first are kept. */
export const CHECKOUT_KINDS = ['workspaces', 'review-workspaces', 'snapshots'] as const;

export interface CheckoutOrder {
  kind: (typeof CHECKOUT_KINDS)[number];
  run: string;
  stage: string;
  commit: string;
  /** Runs in the fresh checkout, and again after each reset. */
  setUp(folder: string): Promise<void>;
  /** Says that the checkout was left on disk, and why. */
  onKept(message: string): void;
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
    await order.setUp(folder);
  };
  const leave = async (status: CallEnd['status'], isStored: boolean): Promise<void> => {
    writeJson(`${top}.json`, { ...note, status }, false);
    if (status !== 'successful') order.onKept(`The call did not succeed, so its checkout stays at ${top}`);
    else if (!isStored) order.onKept(`It holds files that Git could not store, so its checkout stays at ${top}`);
    // A folder that cannot be removed is one for `cleanup`, and no reason to fail work that is stored.
    else if (settings.cleanup_on_success) await limit(() => removeCheckout(top, note.top)).catch(() => undefined);
  };
  const store = async (): Promise<string> => {
    if ((await git(['rev-parse', 'HEAD'], inCheckout(top))) !== commit)
      throw new UserError(
        'The agent moved HEAD in its worktree. Tell it not to commit: its edits are committed for it.',
        'head_moved',
      );
    const stored = await storeCheckout(top, note);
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
    release: async ({ status }) =>
      status === 'successful' && kind === 'workspaces'
        ? store().catch(leaveAndThrow)
        : void (await leave(status, true)),
  };
}
