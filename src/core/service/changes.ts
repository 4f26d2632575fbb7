import { RunRecord, type RunRef } from '../records/record';
import { hasWorkInWorktrees, stageOf } from '../records/state';
import { applyBranch } from '../run/branch/apply';
import { storeOf } from '../run/branch/place';
import { withUnmergedStages } from '../run/branch/unmerged';
import { applyWorktree } from '../run/changes/apply';
import { changesOf, patchOf, type StageChanges } from '../run/changes/changes';
import { withKilledStages } from '../run/changes/killed';
import { type UndoReport, type UndoRequest, undoChanges } from '../run/changes/undo';
import { runGit } from '../workspace/git';
import { Store } from '../workspace/store';
import { maskerIn, maskerOf } from './masker';

export { beginEditorAction, beginSave, endEditorAction } from '../run/changes/editor-actions';

export async function changes(run: RunRef, stage?: string): Promise<StageChanges> {
  return changesOf(await withUnmergedStages(await withKilledStages(RunRecord.get(run))), stage);
}

/** As a unified diff, with secrets masked. */
export async function patch(run: RunRef, changed: StageChanges): Promise<string> {
  const record = RunRecord.get(run);
  return (await maskerOf(record)).mask(await patchOf(record, changed));
}

/** One side of a changed file, with secrets masked. */
export async function readBlob(root: string, blob: string, inRepository: boolean, branchRun?: string): Promise<string> {
  const options = inRepository
    ? { cwd: root }
    : branchRun
      ? storeOf(RunRecord.get({ root, key: branchRun })).options()
      : new Store(root).options();
  const { stdout } = await runGit(['cat-file', 'blob', '--end-of-options', blob], options);
  return stdout.includes(0)
    ? `(a binary file of ${stdout.length} bytes)`
    : (await maskerIn(root)).mask(stdout.toString('utf8'));
}

export function undo(run: RunRef, request: UndoRequest): Promise<UndoReport> {
  return undoChanges(RunRecord.get(run), request);
}

export function apply(run: RunRef, stage: string | undefined, unsaved?: string[]): Promise<string[]> {
  const record = RunRecord.get(run);
  const { state } = record;
  const isInWorktree =
    stage === undefined
      ? hasWorkInWorktrees(state) && !state.changeSets.size
      : stageOf(state, stage).worktree !== undefined;
  const isOfBranch = state.branch !== undefined && !isInWorktree;
  return (isOfBranch ? applyBranch : applyWorktree)(record, stage, unsaved);
}

/** Gives the stages that are outdated by it. */
export async function editOutput(run: RunRef, stage: string, text: string): Promise<string[]> {
  return (await import('../run/edit-output')).editOutput(RunRecord.get(run), stage, text);
}
