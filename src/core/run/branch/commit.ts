import * as path from 'node:path';
import type { EventBody } from '../../records/events';
import type { RunState } from '../../records/state';
import { attach, commitAll, detach } from '../../workspace/branch';
import type { Checkpoints } from '../../workspace/checkpoints';
import type { OpenBranch } from './open';

type BranchSaved = Extract<EventBody, { event_type: 'branch_saved' }>;

/** What the set-up left that Git does not ignore is no part of the run's work, unless a stage has changed it. */
async function leftBySetup({ note, store, prefix }: OpenBranch, state: RunState, tree: string): Promise<string[]> {
  const start = state.branchState?.startTree;
  if (!note.madeBySetup?.length || !start) return [];
  const changed = (await store.changes(start, tree)).map((change) => path.posix.join(prefix, change.path));
  return note.madeBySetup.filter(
    (entry) => !changed.some((file) => file === entry || (entry.endsWith('/') && file.startsWith(entry))),
  );
}

/** Notes how the checkout is now. With `message`, what is left there is committed first, and the branch is set free. */
export async function saveBranch(
  branch: OpenBranch,
  checkpoints: Checkpoints,
  state: RunState,
  message: string | undefined,
): Promise<BranchSaved> {
  const { top, name, store, base } = branch;
  const { tree, head } = await checkpoints.take();
  await store.keepOwnCopies([tree, ...state.checkpoints.map(({ checkpoint }) => checkpoint.tree)], base);
  if (message === undefined) return { event_type: 'branch_saved', tree, head };
  // A stage may have left the branch, or a person freed it.
  await attach(top, name);
  const tip = await commitAll(top, message, await leftBySetup(branch, state, tree));
  await detach(top);
  return { event_type: 'branch_saved', tree, head: tip, committed: true };
}
