import * as vscode from 'vscode';
import { matches, WORKFLOWS } from '../workspace';

const showsCode = ({ document }: vscode.TextEditor): boolean =>
  document.uri.scheme !== 'output' && document.uri.scheme !== 'comment' && !matches(WORKFLOWS, document);

/** A click on a workflow's lens makes the workflow the active editor, but "the selection" is in the code before it. */
export class LastCodeEditor implements vscode.Disposable {
  private last = [vscode.window.activeTextEditor ?? [], ...vscode.window.visibleTextEditors].flat().find(showsCode);
  private readonly subscription = vscode.window.onDidChangeActiveTextEditor((editor) => {
    if (editor && showsCode(editor)) this.last = editor;
  });

  /** Text that is selected in a workflow counts only for a command from the palette. */
  editor(isClick: boolean): vscode.TextEditor | undefined {
    const active = vscode.window.activeTextEditor;
    if (active && !isClick && !active.selection.isEmpty) return active;
    return this.last?.document.isClosed ? undefined : this.last;
  }

  dispose(): void {
    this.subscription.dispose();
  }
}
