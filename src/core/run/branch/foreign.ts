import type { RunRecord } from '../../records/record';
import { commitOf, isAncestor } from '../../workspace/branch';
import type { BranchPlace } from './place';

/** The newest commit on the run's branch or in its checkout, if the run did not make it. */
export async function newForeignCommit(
  { state, folder }: RunRecord,
  place: BranchPlace,
  tip: string,
): Promise<string | undefined> {
  // A stage that is at work, or was killed, may have committed since the run last looked.
  if (['running', 'interrupted'].includes(state.status)) return undefined;
  const own = state.branchState?.head ?? place.base;
  for (const commit of [place.exists ? await commitOf(place.top, 'HEAD') : '', tip])
    if (commit && commit !== own && !(await isAncestor(folder.root, commit, own))) return commit;
  return undefined;
}
