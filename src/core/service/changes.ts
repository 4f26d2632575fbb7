import { RunRecord, type RunRef } from '../records/record';
import { applyWorktree } from '../run/changes/apply';
import { changesOf, patchOf, type StageChanges } from '../run/changes/changes';
import { withKilledStages } from '../run/changes/killed';
import { type UndoReport, type UndoRequest, undoChanges } from '../run/changes/undo';
import { runGit } from '../workspace/git';
import { Store } from '../workspace/store';
import { maskerIn, maskerOf } from './masker';

export { beginEditorAction, beginSave, endEditorAction } from '../run/changes/editor-actions';

export async function changes(run: RunRef, stage?: string): Promise<StageChanges> {
  return changesOf(await withKilledStages(RunRecord.get(run)), stage);
}

/** As a unified diff, with secrets masked. */
export async function patch(run: RunRef, changed: StageChanges): Promise<string> {
  return (await maskerOf(RunRecord.get(run))).mask(await patchOf(run.root, changed));
}

/** One side of a changed file, with secrets masked. */
export async function readBlob(root: string, blob: string, inRepository: boolean): Promise<string> {
  const options = inRepository ? { cwd: root } : new Store(root).options();
  const { stdout } = await runGit(['cat-file', 'blob', '--end-of-options', blob], options);
  return stdout.includes(0)
    ? `(a binary file of ${stdout.length} bytes)`
    : (await maskerIn(root)).mask(stdout.toString('utf8'));
}

export function undo(run: RunRef, request: UndoRequest): Promise<UndoReport> {
  return undoChanges(RunRecord.get(run), request);
}

export function apply(run: RunRef, stage: string, unsaved?: string[]): Promise<string[]> {
  return applyWorktree(RunRecord.get(run), stage, unsaved);
}

/** Gives the stages that are outdated by it. */
export async function editOutput(run: RunRef, stage: string, text: string): Promise<string[]> {
  return (await import('../run/edit-output')).editOutput(RunRecord.get(run), stage, text);
}
