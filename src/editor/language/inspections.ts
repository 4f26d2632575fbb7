import * as vscode from 'vscode';
import { realPath } from '../../core/files';
import type { Inspection } from '../../protocol/worker';
import type { Engine } from '../engine';
import { CONFIGS, findWorkflows, matches, queryFor, WORKFLOWS } from '../workspace';

const TYPING_MILLISECONDS = 150;

/** What the worker last made of each workflow and config, shared by problems, lenses, trees and the preview. */
export class Inspections implements vscode.Disposable {
  private readonly changes = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changes.event;
  private readonly known = new Map<string, Promise<Inspection>>();
  private readonly subscriptions: vscode.Disposable;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly engine: Engine) {
    const onDisk = vscode.workspace.createFileSystemWatcher('**/{*.task.md,config.yml}');
    // A workflow depends on its imports, its config and the files that it includes, so any of them outdates all.
    const outdate = (): void => this.outdate();
    this.subscriptions = vscode.Disposable.from(
      onDisk,
      onDisk.onDidChange(outdate),
      onDisk.onDidCreate(outdate),
      onDisk.onDidDelete(outdate),
      vscode.workspace.onDidChangeTextDocument(
        ({ document, contentChanges }) => contentChanges.length && matches([WORKFLOWS, CONFIGS], document) && outdate(),
      ),
      vscode.workspace.onDidCloseTextDocument((document) => matches([WORKFLOWS, CONFIGS], document) && outdate()),
      vscode.workspace.onDidSaveTextDocument(outdate),
      vscode.workspace.onDidCreateFiles(outdate),
      vscode.workspace.onDidDeleteFiles(outdate),
      vscode.workspace.onDidRenameFiles(outdate),
      vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration('crewdeck') && outdate()),
      vscode.window.onDidChangeWindowState(({ focused }) => focused && outdate()),
      engine.onCrash(() => this.known.clear()),
    );
  }

  of(uri: vscode.Uri): Promise<Inspection> {
    const inspection = this.known.get(uri.toString()) ?? this.inspect(uri);
    this.known.set(uri.toString(), inspection);
    return inspection;
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.subscriptions.dispose();
  }

  /** The other workflows are only looked at where one of them may supply what is missing. */
  private async inspect(uri: vscode.Uri): Promise<Inspection> {
    const alone = await this.engine.worker.inspect(queryFor(uri));
    if (!alone.problems.some(({ code }) => code === 'unset-variable')) return alone;
    const workflows = (await findWorkflows()).map(({ fsPath }) => realPath(fsPath));
    return this.engine.worker.inspect(queryFor(uri), workflows);
  }

  private outdate(): void {
    this.known.clear();
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.changes.fire(), TYPING_MILLISECONDS);
  }
}
