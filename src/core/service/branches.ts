import { describeError, UserError } from '../errors';
import { lockRun } from '../records/lock';
import { RunRecord, type RunRef } from '../records/record';
import { discardBranch, requireDiscardable } from '../run/branch/discard';
import { reopenBranchCheckout, requireFreeBranch } from '../run/branch/open';
import { placeOf } from '../run/branch/place';
import { attach } from '../workspace/branch';
import { checkBranchRequest } from './choose-run';
import { requireIdle, stop } from './control';

export { suggestBranch, suggestSetup } from '../run/branch/suggest';

/** Why a new run could not have that branch. */
export async function faultInBranch(root: string, branch: string): Promise<string | undefined> {
  try {
    checkBranchRequest({ branch });
    return void (await requireFreeBranch(root, branch));
  } catch (error) {
    return describeError(error);
  }
}

/** Where the files are that a run's answers name. */
export function filesOf(run: RunRef): string {
  const place = placeOf(RunRecord.get(run));
  return place?.exists ? place.root : run.root;
}

/** Removes a run's checkouts and its branch. A paused run is abandoned first. Gives the commits that had its work. */
export async function discard(run: RunRef): Promise<string[]> {
  const record = RunRecord.get(run);
  requireIdle(record);
  await requireDiscardable(record);
  await stop(run);
  const lock = await lockRun(record.folder);
  try {
    record.refresh(true);
    return await discardBranch(record);
  } finally {
    lock.release();
  }
}

/** The project's folder in the run's checkout, for a person to work in. What they commit there lands on the branch. */
export async function enterCheckout(run: RunRef): Promise<string> {
  const record = RunRecord.get(run);
  if (record.state.branch === undefined) throw new UserError(`Run ${record.state.id} has no checkout of its own.`);
  const { root, top, name } = await reopenBranchCheckout(record);
  if (record.state.status !== 'running') await attach(top, name);
  return root;
}
