import * as vscode from 'vscode';
import { listSome } from '../../core/text';
import type { RunRef } from '../../protocol/worker';
import { notify } from '../notify';
import type { Services } from '../services';
import { requireTrust } from '../workspace';
import { resumeRun, resumeSaved } from './start';
import { type FollowedRun, refOf } from './store';

interface Edit {
  run: RunRef;
  stage: string;
  /** It was saved, but the run could not take it. */
  refused?: boolean;
}

const keyOf = (copy: vscode.Uri): string => `edit:${copy.toString()}`;

/** The stored result stays read-only. The user edits a copy, and saving that makes the new version. */
export async function editOutput({ engine, context }: Services, run: FollowedRun, stage: string): Promise<void> {
  requireTrust();
  const ref = refOf(run);
  const copy = vscode.Uri.file(await engine.worker.pathOf(ref, { kind: 'call', path: `${stage}/${stage}-edited.md` }));
  const isDirty = vscode.workspace.textDocuments.some((each) => each.isDirty && each.uri.fsPath === copy.fsPath);
  if (!isDirty && !context.workspaceState.get<Edit>(keyOf(copy))?.refused) {
    const output = vscode.Uri.file(await engine.worker.pathOf(ref, { kind: 'output', stage }));
    await vscode.workspace.fs.copy(output, copy, { overwrite: true });
    await context.workspaceState.update(keyOf(copy), { run: ref, stage } satisfies Edit);
  }
  await vscode.window.showTextDocument(copy, { viewColumn: vscode.ViewColumn.One, preview: false });
  vscode.window.setStatusBarMessage(`Saving this file replaces the output of ${stage}.`, 8000);
}

export async function storeEditedOutput(services: Services, document: vscode.TextDocument): Promise<void> {
  const { context, engine, runs } = services;
  const edit = context.workspaceState.get<Edit>(keyOf(document.uri));
  if (!edit) return;
  await context.workspaceState.update(keyOf(document.uri), { ...edit, refused: true });
  const outdated = await engine.worker.editOutput(edit.run, edit.stage, document.getText());
  await context.workspaceState.update(keyOf(document.uri), { ...edit, refused: false });
  const run = await runs.get(edit.run);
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
