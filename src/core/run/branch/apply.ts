import { UserError } from '../../errors';
import { appendEvent } from '../../records/journal';
import type { RunRecord } from '../../records/record';
import { announceSaves } from '../../records/saves';
import { listSome } from '../../text';
import { newChangeSetId } from '../../workspace/change-set';
import { type Change, Store } from '../../workspace/store';
import { planTransfer } from '../../workspace/transfer';
import { changesOf } from '../changes/changes';
import { requireEnded, requireSaved, withCheckpoints } from '../changes/guards';
import { withKilledStages } from '../changes/killed';
import { reopenBranchCheckout } from './open';

/** All that has changed on the branch since it was set up, or since it was last applied. */
async function workOnBranch(record: RunRecord): Promise<{ changes: Change[]; upTo: string }> {
  const { store } = await reopenBranchCheckout(record);
  const { tree } = await withCheckpoints(store, (checkpoints) => checkpoints.take());
  const { applied, branchState } = record.state;
  const last = [...applied.values()].findLast(({ upTo, undone }) => upTo && !undone?.length);
  return { changes: await store.changes(last?.upTo ?? branchState?.startTree ?? tree, tree), upTo: tree };
}

/** Merges a branch run's work, or that of one stage, into the project: three ways, and all or nothing. */
export async function applyBranch(record: RunRecord, stage: string | undefined, unsaved?: string[]): Promise<string[]> {
  requireEnded(record);
  const { folder } = record;
  const { changes, upTo } =
    stage === undefined
      ? await workOnBranch(record)
      : {
          changes: (await changesOf(await withKilledStages(record), stage)).files.filter(({ undone }) => !undone),
          upTo: undefined,
        };
  const plan = await planTransfer(new Store(folder.root, folder), changes);
  if (plan.conflicts.size)
    throw new UserError(
      `Nothing was applied, because your changes conflict with the run's in: ${listSome([...plan.conflicts], 50)}. To resolve that by hand, merge the branch '${record.state.branch}' with Git.`,
    );
  const files = plan.paths.sort();
  if (!files.length) return [];
  requireSaved(files, unsaved, 'applied');
  return withCheckpoints(new Store(folder.root), async (checkpoints) => {
    const before = await checkpoints.take();
    const moved = plan.changedOnDisk();
    if (moved.length)
      throw new UserError(`Nothing was applied, because these files changed just now: ${listSome(moved, 50)}.`);
    announceSaves(folder.root, files);
    plan.write();
    const after = await checkpoints.take();
    const { tree } = await checkpoints.baseline(before, after);
    const applied = { id: newChangeSetId(), before: tree, after: after.tree, saved: [], reported: files, upTo };
    appendEvent(record, { event_type: 'work_applied', changes: applied });
    return files;
  });
}
