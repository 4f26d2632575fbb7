import * as fs from 'node:fs';
import * as path from 'node:path';
import { fileSize, listFolder } from '../../files';
import { HOME_FOLDER, projectPath } from '../../project';
import { runTitle } from '../../records/describe';
import { runKeys } from '../../records/history';
import { appendEvent } from '../../records/journal';
import { RunFolder } from '../../records/layout';
import { ownedRuns } from '../../records/lock';
import { RunRecord } from '../../records/record';
import type { RunState } from '../../records/state';
import { deleteRefs, holderOf, isAncestor, runRefs, tipOf } from '../../workspace/branch';
import { type Checkout, checkoutsIn } from '../../workspace/checkout-note';
import { removeCheckout } from '../../workspace/checkout-work';
import { findRepository, git, gitList } from '../../workspace/git';
import { BRANCH_STORES } from '../../workspace/store';
import { workInSubmodules } from '../../workspace/submodules';
import { withCheckpoints } from '../changes/guards';
import { recordKilledStages } from '../changes/killed';
import { saveBranch } from './commit';
import { reopenBranchCheckout } from './open';
import { placeOf } from './place';

/** Before a run's own checkout goes: what was done in it is recorded, so that it can be made again as it is. */
export async function recordCheckout({ top, note }: Checkout): Promise<void> {
  const record = RunRecord.open(note.root, note.run);
  if (!record?.manifest.branch || placeOf(record)?.top !== top) return;
  const branch = await reopenBranchCheckout(record);
  await recordKilledStages(record);
  const { state } = record;
  const saved = await withCheckpoints(branch.store, (checkpoints) => saveBranch(branch, checkpoints, state, undefined));
  if (!isAsRecorded(saved, state)) appendEvent(record, saved);
}

function isAsRecorded({ tree, head }: { tree: string; head: string }, { branchState }: RunState): boolean {
  return tree === branchState?.tree && head === branchState.head;
}

/** Before a run's records go: whatever is not committed goes onto its branch, which stays, and its checkouts are removed. */
export async function closeBranch({ root, key }: RunFolder): Promise<void> {
  const record = RunRecord.open(root, key);
  const place = record?.manifest.branch && placeOf(record);
  if (!place || record.state.branchState?.isDiscarded) return;
  if (place.exists || !record.state.branchState?.isCommitted) {
    const branch = await reopenBranchCheckout(record);
    const { state } = record;
    const { top, name } = branch;
    const [holder, tip] = await Promise.all([holderOf(root, name), tipOf(root, name)]);
    const message = `${runTitle(state)}${state.status === 'succeeded' ? '' : ' (unfinished)'}`;
    const canCommit = (!holder || holder === top) && (!tip || (await isAncestor(top, tip, 'HEAD')));
    const isSaved = await withCheckpoints(branch.store, async (checkpoints) => {
      // The user may have merged the branch and deleted it.
      if (state.branchState?.isCommitted && isAsRecorded(await checkpoints.take(), state)) return true;
      if (canCommit) await saveBranch(branch, checkpoints, state, message);
      return canCommit;
    });
    if (isSaved && !(await workInSubmodules(top, branch.note.top)).length) await removeCheckout(top, root);
  }
  // What is not stored stays, for `cleanup workspaces`.
  for (const { top, note } of checkoutsIn(path.dirname(place.top)))
    if (top !== place.top && !note.unmerged) await removeCheckout(top, root);
}

/** Refs are shared by all worktrees of a repository, and by all projects in each. */
async function projectsSharingRefs(root: string, top: string, prefix: string): Promise<string[]> {
  const [worktrees, files] = await Promise.all([
    git(['worktree', 'list', '--porcelain'], { cwd: root }),
    gitList(['ls-files', '-z', '--cached', '--others', '--exclude-standard', `:(glob)**/${HOME_FOLDER}/**`], {
      cwd: top,
    }),
  ]);
  const prefixes = new Set(['', prefix, ...files.map((file) => file.slice(0, file.indexOf(HOME_FOLDER)))]);
  return Array.from(worktrees.matchAll(/^worktree (.*)$/gm), ([, folder = '']) =>
    [...prefixes].map((each) => path.join(folder, each)),
  ).flat();
}

function hasNoEvent(folder: RunFolder): boolean {
  return (
    !fileSize(folder.journal) &&
    !fs.existsSync(folder.manifest) &&
    listFolder(folder.stages).every((name) => name === 'logs')
  );
}

/** Removes the refs and stores of runs that have no records any more. A commit that a remaining run names keeps its ref. */
export async function removeOrphans(root: string, namedBy: (key: string) => string[]): Promise<void> {
  const owned = ownedRuns(root);
  // A run that was killed before its first event is in no list.
  for (const folder of runKeys(root).map((key) => new RunFolder(root, key)))
    if (!owned.has(folder.key) && hasNoEvent(folder))
      for (const each of [folder.results, folder.stages]) fs.rmSync(each, { recursive: true, force: true });
  const stores = path.join(projectPath(root, 'checkpoints'), BRANCH_STORES);
  for (const key of listFolder(stores))
    if (!fs.existsSync(new RunFolder(root, key).stages))
      fs.rmSync(path.join(stores, key), { recursive: true, force: true });

  const repository = await findRepository(root).catch(() => undefined);
  const refs = repository ? await runRefs(root) : [];
  if (!repository || !refs.length) return;
  const known = new Set(
    (await projectsSharingRefs(root, repository.top, repository.prefix)).flatMap((project) => runKeys(project)),
  );
  const orphans = refs.filter(({ key }) => !known.has(key));
  const named = new Set(orphans.length ? runKeys(root).flatMap(namedBy) : []);
  await deleteRefs(
    root,
    orphans.flatMap(({ ref, commit }) => (named.has(commit) && !ref.endsWith('/base') ? [] : ref)),
  );
}
