import { listSome } from '../../text';
import { isAncestor, moveHead, rebased } from '../../workspace/branch';
import { type Checkout, updateNote } from '../../workspace/checkout-note';
import { storeCheckout } from '../../workspace/checkout-work';
import type { Checkpoints } from '../../workspace/checkpoints';
import { copyIgnoredWork } from '../../workspace/ignored-work';
import { planTransfer } from '../../workspace/transfer';
import { MergeConflict, type Run, StageFailure } from '../context';
import type { OpenBranch } from './open';

/** Brings what a stage did in a checkout of the pool into the run's own, where it is recorded as that stage's work. */
export async function mergeStage(
  run: Run,
  branch: OpenBranch,
  checkout: Checkout,
  checkpoints: Checkpoints,
): Promise<void> {
  const { journal, projectFolder } = run;
  const { top, note } = checkout;
  const { stage, unmerged: start, setUpAt = 0 } = note;
  if (!start) return;
  const warn = (message: string): void => journal.note('warning', 'not_merged', message, stage);
  const [end, own] = await Promise.all([checkpoints.take(), projectFolder.checkpoint()]);
  const setAside = async (): Promise<string> => {
    const { commit } = await storeCheckout(top, note);
    journal.add({ event_type: 'work_set_aside', node_id: stage, commit });
    updateNote(checkout, { unmerged: undefined });
    return commit.slice(0, 12);
  };
  // Its files would take back all that the other commit lacks.
  if (end.head !== start.head && !(await isAncestor(top, branch.base, end.head)))
    throw new StageFailure(
      `It left the branch for ${end.head.slice(0, 12)}, so its work was not merged. That is kept as commit ${await setAside()}.`,
    );
  const plan = await planTransfer(branch.store, await branch.store.changes(start.tree, end.tree));
  if (plan.conflicts.size) throw new MergeConflict(listSome([...plan.conflicts], 20), await setAside());
  const workspace = projectFolder.workspace(stage);
  try {
    plan.write();
    updateNote(checkout, { unmerged: undefined });
    const tooLarge = await copyIgnoredWork(top, branch.top, setUpAt);
    if (tooLarge.length) warn(`Ignored by Git and too large to hand on to later stages: ${listSome(tooLarge)}.`);
    if (end.head === start.head || !own) return;
    const tip = await rebased(top, start.head, own.head);
    if (tip) await moveHead(branch.top, tip);
    else warn('Its commits do not fit on those made meanwhile, so its edits are on the branch uncommitted.');
  } finally {
    await workspace.release({ status: 'successful' });
  }
}
