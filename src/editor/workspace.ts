import * as path from 'node:path';
import * as vscode from 'vscode';
import { isInside, listFolder, posixRelative, realPath } from '../core/files';
import type { Query } from '../core/language/types';
import { findProjectRoot, HOME_FOLDER, projectPath, RECORD_FOLDERS, WORKFLOW_SUFFIX } from '../core/project';
import type { ProjectRef } from '../protocol/worker';

export const WORKFLOWS: vscode.DocumentFilter = { scheme: 'file', pattern: `**/*${WORKFLOW_SUFFIX}` };
export const CONFIGS: vscode.DocumentFilter = { scheme: 'file', pattern: `**/${HOME_FOLDER}/config.yml` };
export const PLANS: vscode.DocumentFilter = { scheme: 'file', pattern: `**/${HOME_FOLDER}/plans/*.md` };

export function matches(
  filter: vscode.DocumentSelector,
  document: vscode.TextDocument | undefined,
): document is vscode.TextDocument {
  return document !== undefined && vscode.languages.match(filter, document) > 0;
}

/** The project that owns a file, within its own workspace folder. */
export function rootOf(uri: vscode.Uri): string {
  return findProjectRoot(path.dirname(uri.fsPath), vscode.workspace.getWorkspaceFolder(uri)?.uri.fsPath);
}

export function workspaceRoots(): string[] {
  return (vscode.workspace.workspaceFolders ?? [])
    .filter(({ uri }) => uri.scheme === 'file')
    .map(({ uri }) => realPath(uri.fsPath));
}

/** The project of `uri` or of the active file. Where no folder owns it, the user says which. */
export async function pickRoot(uri = vscode.window.activeTextEditor?.document.uri): Promise<string> {
  if (uri?.scheme === 'file' && vscode.workspace.getWorkspaceFolder(uri)) return rootOf(uri);
  const [only, ...others] = workspaceRoots();
  if (!only) throw new Error('Open a folder first: Crewdeck keeps its plans and runs in the project.');
  return others.length
    ? realPath(chosen(await vscode.window.showWorkspaceFolderPick({ placeHolder: 'Which project?' })).uri.fsPath)
    : only;
}

/** The core works with real paths. A folder opened through a link must still open its files by that name. */
export function uriOf(file: string): vscode.Uri {
  for (const { uri } of vscode.workspace.workspaceFolders ?? []) {
    const real = isInside(uri.fsPath, file) ? uri.fsPath : realPath(uri.fsPath);
    if (isInside(real, file)) return vscode.Uri.joinPath(uri, posixRelative(real, file));
  }
  return vscode.Uri.file(file);
}

export function closeTabsOf(uri: vscode.Uri): Thenable<boolean> {
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  return vscode.window.tabGroups.close(
    tabs.filter(({ input }) => input instanceof vscode.TabInputText && input.uri.toString() === uri.toString()),
    true,
  );
}

export function editorShowing(uri: vscode.Uri): vscode.TextEditor | undefined {
  return vscode.window.visibleTextEditors.find(({ document }) => document.uri.toString() === uri.toString());
}

/** A dismissed question ends the command quietly. */
export function chosen<T>(answer: T | undefined): T {
  if (answer === undefined) throw new vscode.CancellationError();
  return answer;
}

export function requireTrust(): void {
  if (!vscode.workspace.isTrusted)
    throw new Error(
      'This workspace is not trusted, so Crewdeck only displays. Use "Workspaces: Manage Workspace Trust" to change that.',
    );
}

export function settings(root?: string): vscode.WorkspaceConfiguration {
  return vscode.workspace.getConfiguration('crewdeck', root === undefined ? undefined : uriOf(root));
}

export function projectAt(root: string): Required<ProjectRef> {
  const config = settings(root);
  const preferences = {
    defaultAgent: config.get<string>('defaultAgent'),
    agentPaths: { ...config.get<Record<string, string>>('agentPaths') },
    models: { ...config.get<Record<string, string>>('models') },
    allowedCommands: [...config.get<string[]>('allowedCommands', [])],
  };
  return { root, preferences };
}

/** A file with the editor's text of it, if it is open, and that of every other unsaved workflow or config. */
export function queryFor(uri: vscode.Uri): Query {
  const counts = (document: vscode.TextDocument): boolean =>
    document.uri.toString() === uri.toString() ||
    (document.isDirty &&
      document.uri.scheme === 'file' &&
      (/\.md$/i.test(document.fileName) || matches(CONFIGS, document)));
  const buffers = new Map(
    vscode.workspace.textDocuments.filter(counts).map((document) => [realPath(document.fileName), document.getText()]),
  );
  return { ...projectAt(rootOf(uri)), file: realPath(uri.fsPath), buffers };
}

/** Whether some process may be running a workflow or a plan there. */
export function isBusy(root: string): boolean {
  return listFolder(projectPath(root, 'locks')).some((name) => /\.(lock|saves)$/.test(name));
}

export function unsavedIn(root: string): vscode.TextDocument[] {
  return vscode.workspace.textDocuments.filter(
    ({ isDirty, uri }) => isDirty && uri.scheme === 'file' && isInside(root, realPath(uri.fsPath)),
  );
}

export async function findWorkflows(): Promise<vscode.Uri[]> {
  const excluded = ['node_modules', '.git', ...RECORD_FOLDERS.map((name) => `${HOME_FOLDER}/${name}`)].map(
    (folder) => `**/${folder}/**`,
  );
  const found = await vscode.workspace.findFiles(`**/*${WORKFLOW_SUFFIX}`, `{${excluded.join(',')}}`);
  return found.sort((a, b) => path.dirname(a.path).localeCompare(path.dirname(b.path)) || a.path.localeCompare(b.path));
}
