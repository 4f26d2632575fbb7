import * as vscode from 'vscode';
import type { ContextSource } from '../../core/plan/context';
import { faultInName } from '../../core/records/run-name';
import { sourcesInEditor } from '../plan/sources';
import type { Services } from '../services';
import { chosen, projectAt } from '../workspace';

export type InputKind = 'selection' | 'diff' | 'file' | 'text' | 'default';

const OFFERS: { label: string; input: InputKind }[] = [
  { label: '$(selection) The selection, or the current file', input: 'selection' },
  { label: '$(diff) The uncommitted changes', input: 'diff' },
  { label: '$(file) A file…', input: 'file' },
  { label: '$(edit) Typed text…', input: 'text' },
  { label: "$(circle-slash) The workflow's own file", input: 'default' },
];

async function sourcesFor(kind: InputKind, editor: vscode.TextEditor | undefined): Promise<ContextSource[]> {
  if (kind === 'diff')
    return [
      { kind: 'git', view: 'staged' },
      { kind: 'git', view: 'working' },
    ];
  if (kind === 'selection') return editor ? sourcesInEditor(editor) : [];
  return chosen(await vscode.window.showOpenDialog({ openLabel: 'Use as Input' })).map(({ fsPath }) => ({
    kind: 'file',
    file: fsPath,
  }));
}

/** Binds a workflow's public inputs. `first` is what the first one gets without a question. */
export async function askForInputs(
  { engine }: Services,
  root: string,
  names: readonly string[],
  editor: vscode.TextEditor | undefined,
  first?: InputKind,
): Promise<Record<string, string>> {
  const inputs: Record<string, string> = {};
  for (const [index, name] of names.entries()) {
    const kind =
      (index === 0 && first) || chosen(await vscode.window.showQuickPick(OFFERS, { title: `Input: ${name}` })).input;
    if (kind === 'default') continue;
    const text =
      kind === 'text'
        ? chosen(await vscode.window.showInputBox({ title: `Input: ${name}`, ignoreFocusOut: true }))
        : await engine.worker.contextText(projectAt(root), await sourcesFor(kind, editor));
    if (!text.trim())
      throw new Error(
        kind === 'diff'
          ? 'There are no uncommitted changes to run the workflow on.'
          : `The input '${name}' would be empty.`,
      );
    inputs[name] = text;
  }
  return inputs;
}

export async function askForName(): Promise<string | undefined> {
  const name = await vscode.window.showInputBox({
    title: 'Name This Run',
    prompt: 'Leave it empty for no name.',
    placeHolder: 'Such as the ticket',
    ignoreFocusOut: true,
    validateInput: (text) => (text.trim() ? faultInName(text.trim()) : undefined),
  });
  return chosen(name).trim() || undefined;
}
