import * as vscode from 'vscode';
import { readIfPresent } from '../../core/files';
import { listSome } from '../../core/text';
import type { RunRef } from '../../protocol/worker';
import { notify } from '../notify';
import type { Services } from '../services';
import { chosen, requireTrust } from '../workspace';
import { resumeRun, resumeSaved } from './start';
import { type FollowedRun, refOf } from './store';

interface Edit {
  run: RunRef;
  stage: string;
  /** That of the stage, when the copy was made. */
  attempt?: number;
  /** It was saved, but the run could not take it. */
  refused?: boolean;
}

const keyOf = (copy: vscode.Uri): string => `edit:${copy.toString()}`;

async function outputOf({ engine }: Services, run: RunRef, stage: string): Promise<vscode.Uri> {
  return vscode.Uri.file(await engine.worker.pathOf(run, { kind: 'output', stage }));
}

/** The stored result stays read-only. The user edits a copy, and saving that makes the new version. */
export async function editOutput(services: Services, run: FollowedRun, stage: string): Promise<void> {
  const { context, engine } = services;
  requireTrust();
  const ref = refOf(run);
  const copy = vscode.Uri.file(await engine.worker.pathOf(ref, { kind: 'call', path: `${stage}/${stage}-edited.md` }));
  const isDirty = vscode.workspace.textDocuments.some((each) => each.isDirty && each.uri.fsPath === copy.fsPath);
  if (!isDirty && !context.workspaceState.get<Edit>(keyOf(copy))?.refused) {
    const attempt = run.state.stages.get(stage)?.attempt;
    await vscode.workspace.fs.copy(await outputOf(services, ref, stage), copy, { overwrite: true });
    await context.workspaceState.update(keyOf(copy), { run: ref, stage, attempt } satisfies Edit);
  }
  await vscode.window.showTextDocument(copy, { viewColumn: vscode.ViewColumn.One, preview: false });
  vscode.window.setStatusBarMessage(`Saving this file replaces the output of ${stage}.`, 8000);
}

export async function storeEditedOutput(services: Services, document: vscode.TextDocument): Promise<void> {
  const { context, engine, runs } = services;
  const edit = context.workspaceState.get<Edit>(keyOf(document.uri));
  if (!edit) return;
  const text = document.getText();
  const remember = (change: Partial<Edit>): Thenable<void> =>
    context.workspaceState.update(keyOf(document.uri), { ...edit, ...change });
  if (text === readIfPresent((await outputOf(services, edit.run, edit.stage)).fsPath))
    return remember({ refused: false });
  const run = await runs.get(edit.run);
  const attempt = run.state.stages.get(edit.stage)?.attempt;
  if ((edit.attempt ?? attempt) !== attempt) {
    const question = `${edit.stage} has run again since you opened this copy. Replace its new output?`;
    await remember({ refused: false });
    chosen(await vscode.window.showWarningMessage(question, { modal: true }, 'Replace'));
  }
  await remember({ attempt, refused: true });
  const outdated = await engine.worker.editOutput(edit.run, edit.stage, text);
  await remember({ attempt, refused: false });
  const stored = `Stored a new output for ${edit.stage}.`;
  const [gate] = outdated;
  // Asking again calls no agent, so it needs no question.
  if (
    gate &&
    run.state.pause?.reason === 'gate' &&
    outdated.every((id) => run.state.stages.get(id)?.status === 'waiting')
  ) {
    vscode.window.setStatusBarMessage(stored, 8000);
    return resumeSaved(services, run, { steering: { stage: gate, action: 'retry' } }, () => undefined);
  }
  notify('info', `${stored}${gate ? ` Now outdated: ${listSome(outdated)}.` : ''}`, {
    'Rerun What Depends on It': () => resumeRun(services, run),
  });
}
