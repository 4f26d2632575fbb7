import { runRecords } from '../../records/history';
import type { RunRecord } from '../../records/record';
import { commitOf, isAncestor, timeOf } from '../../workspace/branch';
import { timeOfKill } from '../changes/killed';
import { type BranchPlace, placeOf } from './place';

/** Once the user has deleted a run's branch, a later run can take its name. The earlier one then goes by another. */
export function placeWithOwnBranch(record: RunRecord): BranchPlace | undefined {
  const place = placeOf(record);
  if (!place) return undefined;
  for (const { folder, manifest } of runRecords(record.folder.root)) {
    if (folder.key === record.folder.key) break;
    if (manifest.branch && manifest.request?.branch === place.name)
      return { ...place, name: `${place.name}-${record.state.id}` };
  }
  return place;
}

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
