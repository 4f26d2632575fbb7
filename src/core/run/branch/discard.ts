import * as path from 'node:path';
import { UserError } from '../../errors';
import { appendEvent } from '../../records/journal';
import { writeManifest } from '../../records/manifest';
import type { RunRecord } from '../../records/record';
import { deleteRefs, holderOf, isAncestor, runRefs, tipOf } from '../../workspace/branch';
import { UNHINDERED } from '../../workspace/checkout-git';
import { checkoutsIn } from '../../workspace/checkout-note';
import { removeCheckout, storeCheckout } from '../../workspace/checkout-work';
import { git } from '../../workspace/git';
import { newForeignCommit, placeWithOwnBranch } from './foreign';
import type { BranchPlace } from './place';

/** Throws where removing the branch would take anything but the run's own work. Gives its tip, which may be empty. */
export async function requireDiscardable(record: RunRecord): Promise<{ place: BranchPlace; tip: string }> {
  const { state, folder } = record;
  const place = placeWithOwnBranch(record);
  if (!place) throw new UserError(`Run ${state.id} has no branch of its own. To take its changes back, undo it.`);
  if (state.branchState?.isDiscarded) throw new UserError(`Run ${state.id} was already discarded.`);
  const { name, top } = place;
  const [tip, holder] = await Promise.all([tipOf(folder.root, name), holderOf(folder.root, name)]);
  if (holder && holder !== top)
    throw new UserError(
      `Nothing was discarded, because '${name}' is checked out in ${holder}. Switch to another branch there.`,
    );
  const known = state.branchState?.foreignCommit;
  const foreign =
    (await newForeignCommit(record, place, tip)) ??
    (known && tip && (await isAncestor(folder.root, known, tip)) ? known : undefined);
  if (foreign)
    throw new UserError(
      `Nothing was discarded, because '${name}' has commits that the run did not make, such as ${foreign.slice(0, 12)}. Remove the checkout with 'crewdeck cleanup workspaces', and the branch with Git.`,
    );
  return { place, tip };
}

/** For the holder of the run's lock. Gives the commits that have its work, which Git keeps for some weeks. */
export async function discardBranch(record: RunRecord): Promise<string[]> {
  const { place, tip } = await requireDiscardable(record);
  const { root, key } = record.folder;
  const commits = new Set(tip && !place.exists ? [tip] : []);
  for (const { top, note } of checkoutsIn(path.dirname(place.top))) {
    if (top === place.top ? place.exists : note.unmerged)
      commits.add((await storeCheckout(top, note).catch(() => undefined))?.commit ?? tip);
    await removeCheckout(top, root);
  }
  await removeCheckout(place.top, root);
  if (tip) await git(['branch', '--quiet', '-D', '--', place.name], { cwd: root, env: UNHINDERED });
  await deleteRefs(
    root,
    (await runRefs(root)).flatMap((each) => (each.key === key ? each.ref : [])),
  );
  appendEvent(record, { event_type: 'run_discarded' });
  writeManifest(record.folder, record.refresh(true).state);
  return [...commits].filter((commit) => commit && commit !== place.base);
}
