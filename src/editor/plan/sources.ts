import * as path from 'node:path';
import * as vscode from 'vscode';
import { realPath } from '../../core/files';
import type { ContextSource } from '../../core/plan/context';
import { findProjectRoot } from '../../core/project';
import { pickRoot } from '../workspace';

/** Where each file was chosen. One path can be several documents, as with its text at a commit. */
const origins = new WeakMap<ContextSource, vscode.Uri>();

export function fileSource(uri: vscode.Uri): ContextSource {
  const open = vscode.workspace.textDocuments.find((document) => document.uri.toString() === uri.toString());
  const source: ContextSource = { kind: 'file', file: uri.fsPath, text: open?.getText(), attach: true };
  origins.set(source, uri);
  return source;
}

/** A file may have been edited since it was chosen. If it was closed and is on no disk, its text stays. */
export function asItIsNow(source: ContextSource): ContextSource {
  const uri = origins.get(source);
  const now = uri && fileSource(uri);
  return now?.kind === 'file' && (now.text !== undefined || uri?.scheme === 'file') ? now : source;
}

export function isSameSource(a: ContextSource, b: ContextSource): boolean {
  return a.kind === 'file' && b.kind === 'file' ? a.file === b.file : JSON.stringify(a) === JSON.stringify(b);
}

/** The selections, from the buffer whether saved or not; with none, the whole file. */
export function sourcesInEditor({ document, selections }: vscode.TextEditor): ContextSource[] {
  const selected = selections.filter(({ isEmpty }) => !isEmpty).sort((a, b) => a.start.compareTo(b.start));
  if (!selected.length) return [fileSource(document.uri)];
  return selected.map((range) => {
    const lastLine = range.end.character === 0 ? range.end.line : range.end.line + 1;
    return {
      kind: 'selection',
      file: document.fileName,
      firstLine: range.start.line + 1,
      lastLine,
      text: document.getText(range),
    };
  });
}

export function problemsSource({ document, selection }: vscode.TextEditor, wholeFile = false): ContextSource[] {
  const lines = new vscode.Range(selection.start.line, 0, selection.end.line, Number.MAX_SAFE_INTEGER);
  const found = vscode.languages
    .getDiagnostics(document.uri)
    .filter(
      ({ range, severity }) =>
        severity <= vscode.DiagnosticSeverity.Warning && (wholeFile || range.intersection(lines)),
    );
  const name = vscode.workspace.asRelativePath(document.uri, false);
  const text = found
    .map(({ range, message, source }) => `${name}:${range.start.line + 1}: ${message}${source ? ` (${source})` : ''}`)
    .join('\n');
  return text ? [{ kind: 'text', label: 'problems', text }] : [];
}

/** What Source Control hands to a command: a repository, or one of its groups of changes. */
interface FromSourceControl {
  rootUri?: vscode.Uri;
  id?: string;
  resourceStates?: { resourceUri: vscode.Uri }[];
}

/** What Plan This Change is about, going by where it was called from. */
export async function subjectOf(first: unknown, all: unknown): Promise<{ root: string; sources: ContextSource[] }> {
  const editor = vscode.window.activeTextEditor;
  const { rootUri, id, resourceStates }: FromSourceControl = Object(first);
  const [staged, working] = [
    { kind: 'git', view: 'staged' },
    { kind: 'git', view: 'working' },
  ] as const;
  if (resourceStates)
    return { root: await pickRoot(resourceStates[0]?.resourceUri), sources: [id === 'index' ? staged : working] };
  if (rootUri)
    return {
      root: findProjectRoot(rootUri.fsPath, vscode.workspace.getWorkspaceFolder(rootUri)?.uri.fsPath ?? rootUri.fsPath),
      sources: [staged, working],
    };
  if (first instanceof vscode.Uri && Array.isArray(all)) {
    const uris = all.filter((each) => each instanceof vscode.Uri);
    const folder = vscode.workspace.getWorkspaceFolder(first);
    return {
      root: folder?.uri.fsPath === first.fsPath ? realPath(first.fsPath) : await pickRoot(first),
      sources: (uris.length ? uris : [first]).map(fileSource),
    };
  }
  const isCode =
    editor &&
    editor.document.uri.scheme !== 'output' &&
    (editor.document.uri.scheme !== 'crewdeck' || !editor.selection.isEmpty);
  const home =
    editor?.document.uri.scheme === 'git' ? vscode.Uri.file(path.resolve(editor.document.fileName)) : undefined;
  return { root: await pickRoot(home), sources: isCode ? [...sourcesInEditor(editor), ...problemsSource(editor)] : [] };
}

export function describeSource(source: ContextSource): string {
  switch (source.kind) {
    case 'selection':
      return `${path.basename(source.file)}:${source.firstLine}${source.lastLine > source.firstLine ? `-${source.lastLine}` : ''}`;
    case 'file':
      return path.basename(source.file);
    case 'git':
      return {
        working: 'working changes',
        staged: 'staged changes',
        branch: 'branch changes',
        status: 'git status',
        log: 'git log',
      }[source.view];
    case 'command':
      return source.command;
    case 'mcp':
      return `${source.name} (MCP)`;
    case 'clipboard':
      return 'clipboard';
    case 'text':
      return source.label;
  }
}
