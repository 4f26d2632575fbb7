import * as vscode from 'vscode';
import type { TextEdit } from '../../core/syntax/problems';
import type { Location } from '../../core/syntax/source';
import { uriOf } from '../workspace';

export function toRange({ start, end }: Location): vscode.Range {
  return new vscode.Range(start.line, start.character, end.line, end.character);
}

export function toLocation(location: Location): vscode.Location {
  return new vscode.Location(uriOf(location.file), toRange(location));
}

export function toWorkspaceEdit(edits: readonly TextEdit[]): vscode.WorkspaceEdit {
  const edit = new vscode.WorkspaceEdit();
  for (const { location, text } of edits) edit.replace(uriOf(location.file), toRange(location), text);
  return edit;
}
