import * as vscode from 'vscode';
import { realPath } from '../../core/files';
import { lineEdits, withEdits } from '../../core/plan-format/edits';
import { matches, PLANS } from '../workspace';

/** The editor refuses an edit if a key was pressed since it was worked out. */
const MOST_TRIES = 50;

/**
 * Puts a revision into the open plan, around what was typed there since it was sent, and gives the text before.
 * Written to the disk instead, it would be hidden by unsaved text and then overwritten by it.
 */
export async function reviseOpenPlan(file: string, sent: string, revised: string): Promise<string | undefined> {
  const document = vscode.workspace.textDocuments.find(
    (each) => matches(PLANS, each) && realPath(each.fileName) === file,
  );
  for (let tries = 0; document && !document.isClosed && tries < MOST_TRIES; tries++) {
    const text = document.getText();
    const [from = [], to = []] = [text, withEdits(revised, sent, text)].map((each) => each.split(/(?<=\n)/));
    const edit = new vscode.WorkspaceEdit();
    // Line by line, so that the cursor stays in the line that is being typed.
    for (const { start, end, lines } of lineEdits(
      from.map((line) => line.replace('\r\n', '\n')),
      to,
    ))
      edit.replace(document.uri, document.validateRange(new vscode.Range(start, 0, end, 0)), lines.join(''));
    if (!(await vscode.workspace.applyEdit(edit))) continue;
    await document.save();
    return text;
  }
  return undefined;
}
