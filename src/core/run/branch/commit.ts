import * as path from 'node:path';
import type { EventBody } from '../../records/events';
import type { RunState } from '../../records/state';
import { stillAsCopied } from '../../workspace/agent-settings';
import { attach, commitAll, detach } from '../../workspace/branch';
import type { Checkpoints } from '../../workspace/checkpoints';
import type { OpenBranch } from './open';
import { changesOnBranch, firstTree } from './work';

type BranchSaved = Extract<EventBody, { event_type: 'branch_saved' }>;

/** Notes how the checkout is now. With `message`, what is left there is committed first, and the branch is set free. */
export async function saveBranch(
  branch: OpenBranch,
  checkpoints: Checkpoints,
  state: RunState,
  message: string | undefined,
): Promise<BranchSaved> {
  const { top, name, store, base, prefix, note } = branch;
  const { tree, head } = await checkpoints.take();
  await store.keepOwnCopies([tree, ...state.checkpoints.map(({ checkpoint }) => checkpoint.tree)], base);
  if (message === undefined) return { event_type: 'branch_saved', tree, head };
  // A stage may have left the branch, or a person freed it.
  await attach(top, name);
  const { work, bySetup } = await changesOnBranch(store, state, firstTree(state) ?? tree, tree);
  const left = new Set([...stillAsCopied(top, note), ...bySetup.map((file) => path.posix.join(prefix, file))]);
  for (const change of work) left.delete(path.posix.join(prefix, change.path));
  const tip = await commitAll(top, message, left);
  await detach(top);
  return { event_type: 'branch_saved', tree, head: tip, committed: true };
}
