import type { RunRecord } from '../../records/record';
import { commitOf, isAncestor, timeOf } from '../../workspace/branch';
import { timeOfKill } from '../changes/killed';
import type { BranchPlace } from './place';

/** The newest commit on the run's branch or in its checkout, if the run did not make it. */
export async function newForeignCommit(
  record: RunRecord,
  place: BranchPlace,
  tip: string,
): Promise<string | undefined> {
  const { state, folder } = record;
  if (state.status === 'running') return undefined;
  const own = state.branchState?.head ?? place.base;
  for (const commit of [place.exists ? await commitOf(place.top, 'HEAD') : '', tip]) {
    if (!commit || commit === own || (await isAncestor(folder.root, commit, own))) continue;
    // A stage that was killed may have committed since the run last looked.
    if (state.status !== 'interrupted' || (await timeOf(folder.root, commit)) > timeOfKill(record)) return commit;
  }
  return undefined;
}
