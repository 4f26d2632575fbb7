import { posix } from 'node:path';
import { UserError } from '../../errors';
import { appendEvent } from '../../records/journal';
import type { RunRecord } from '../../records/record';
import { announceSaves } from '../../records/saves';
import type { RunState } from '../../records/state';
import { listSome } from '../../text';
import { commitOf, isAncestor, sharedChanges, tipOf } from '../../workspace/branch';
import { newChangeSetId } from '../../workspace/change-set';
import { isSameEntry } from '../../workspace/lines';
import type { Reversal } from '../../workspace/revert';
import { type Change, EMPTY_BLOB, Store } from '../../workspace/store';
import { planTransfer } from '../../workspace/transfer';
import { changesOf } from '../changes/changes';
import { requireEnded, requireSaved, withCheckpoints } from '../changes/guards';
import { withKilledStages } from '../changes/killed';
import { reopenBranchCheckout } from './open';
import { withUnmergedStages } from './unmerged';
import { changesOnBranch, firstTree, type WorkChange } from './work';

/** The tree that the project has got so far. */
function appliedUpTo(state: RunState): string | undefined {
  const last = [...state.applied.values()].findLast(({ upTo, undone }) => upTo && !undone?.length);
  return last?.upTo ?? firstTree(state);
}

/** All that is new on the branch, apart from what it has taken from the user's own. */
async function workOnBranch(record: RunRecord): Promise<{ changes: WorkChange[]; upTo: string }> {
  const { store, top, name, base, prefix } = await reopenBranchCheckout(record);
  const { state, folder } = record;
  const [tip, usersHead] = await Promise.all([tipOf(top, name), commitOf(folder.root, 'HEAD')]);
  if (tip && !(await isAncestor(top, tip, 'HEAD')))
    throw new UserError(
      `Nothing was applied, because '${name}' has commits that its checkout lacks, and the reverse. Merge them in ${top}.`,
    );
  const { tree } = await withCheckpoints(store, (checkpoints) => checkpoints.take());
  const { work } = await changesOnBranch(store, state, appliedUpTo(state) ?? tree, tree);
  const shared = new Map((await sharedChanges(top, base, usersHead)).map(({ path, after }) => [path, after]));
  const changes = work.flatMap((change) => {
    const file = posix.join(prefix, change.path);
    if (!shared.has(file)) return change;
    const version = shared.get(file);
    return isSameEntry(version, change.after) ? [] : { ...change, otherStarts: [version, ...change.otherStarts] };
  });
  return { changes, upTo: tree };
}

/** A file conflicts only if it does from each of its starts. */
async function planFromAnyStart(store: Store, changes: readonly WorkChange[]): Promise<Reversal> {
  const plan = await planTransfer(store, changes);
  const isToRetry = ({ path, otherStarts }: WorkChange): boolean => plan.conflicts.has(path) && otherStarts.length > 0;
  if (!changes.some(isToRetry)) return plan;
  return planFromAnyStart(
    store,
    changes.map((change) => {
      const [before, ...otherStarts] = change.otherStarts;
      return isToRetry(change) ? { ...change, before, otherStarts } : change;
    }),
  );
}

async function workOfStage(record: RunRecord, stage: string): Promise<{ changes: WorkChange[]; upTo?: string }> {
  const { files } = await changesOf(await withUnmergedStages(await withKilledStages(record)), stage);
  return { changes: files.flatMap((file) => (file.undone ? [] : { ...file, otherStarts: [] })) };
}

/** Where the project now has a stage's own version of a file, a later apply goes on from that. */
function withVersionsOf(store: Store, state: RunState, changes: readonly Change[], plan: Reversal): Promise<string> {
  const entries = changes
    .filter(({ path }) => !plan.merged.has(path))
    .map(({ path, after }) => ({ path, ...(after ?? { mode: '0', blob: EMPTY_BLOB }) }));
  return store.treeOf(entries, appliedUpTo(state));
}

/** Merges a branch run's work, or that of one stage, into the project: three ways, and all or nothing. */
export async function applyBranch(record: RunRecord, stage: string | undefined, unsaved?: string[]): Promise<string[]> {
  requireEnded(record);
  const { folder } = record;
  const work = await (stage === undefined ? workOnBranch(record) : workOfStage(record, stage));
  const store = new Store(folder.root, folder);
  const plan = await planFromAnyStart(store, work.changes);
  if (plan.conflicts.size)
    throw new UserError(
      `Nothing was applied, because your changes conflict with the run's in: ${listSome([...plan.conflicts], 50)}. To resolve that by hand, merge the branch '${record.state.branch}' with Git.`,
    );
  const files = plan.paths.sort();
  if (!files.length) return [];
  requireSaved(files, unsaved, 'applied');
  const upTo = work.upTo ?? (await withVersionsOf(store, record.state, work.changes, plan));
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
