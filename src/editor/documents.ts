import * as vscode from 'vscode';
import type { RecordFile } from '../protocol/panel';
import type { RunRef } from '../protocol/worker';
import type { Engine } from './engine';
import { closeTabsOf, requireTrust } from './workspace';

const SCHEME = 'crewdeck';
/** The editor stops handing larger documents to extensions, and opens a plain file much faster. */
const MOST_VIRTUAL_BYTES = 4 * 1024 * 1024;

/** `branchRun` is the key of the run on a branch whose checkpoints have it. */
interface BlobOrigin {
  root: string;
  blob: string;
  inRepository: boolean;
  branchRun?: string;
}

type Origin = { run: RunRef; file: RecordFile } | BlobOrigin | { memory: string };

export interface LiveDocument extends vscode.Disposable {
  uri: vscode.Uri;
  set(text: string): void;
}

/** Read-only documents. Those from records name their origin in the URI, so they come back after a reload. */
export class Documents implements vscode.TextDocumentContentProvider, vscode.Disposable {
  private readonly changes = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changes.event;
  private readonly texts = new Map<string, string>();
  private readonly registrations = vscode.Disposable.from(
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
    vscode.workspace.onDidCloseTextDocument(({ uri }) => this.texts.delete(uri.query)),
  );

  constructor(private readonly engine: Engine) {}

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const origin: Origin = JSON.parse(uri.query);
    if ('memory' in origin) return this.texts.get(uri.query) ?? '';
    if ('blob' in origin) {
      requireTrust();
      return (
        origin.blob && this.engine.worker.readBlob(origin.root, origin.blob, origin.inRepository, origin.branchRun)
      );
    }
    const file = vscode.Uri.file(await this.engine.worker.pathOf(origin.run, origin.file));
    return new TextDecoder().decode(await vscode.workspace.fs.readFile(file));
  }

  async ofRecord(run: RunRef, file: RecordFile): Promise<vscode.Uri> {
    const onDisk = vscode.Uri.file(await this.engine.worker.pathOf(run, file));
    const { size } = await vscode.workspace.fs.stat(onDisk).then(undefined, () => {
      throw new Error('That file is not in the record: nothing was written to it, or it was removed.');
    });
    if (size > MOST_VIRTUAL_BYTES || onDisk.path.endsWith('.log')) return onDisk;
    const uri = this.uri(onDisk.path.split('/').at(-1) ?? '', { run, file });
    this.changes.fire(uri);
    return uri;
  }

  ofBlob(name: string, origin: BlobOrigin): vscode.Uri {
    return this.uri(name, origin);
  }

  live(name: string, text: string): LiveDocument {
    const uri = this.uri(name, { memory: crypto.randomUUID() });
    this.texts.set(uri.query, text);
    return {
      uri,
      set: (next) => {
        this.texts.set(uri.query, next);
        this.changes.fire(uri);
      },
      dispose: () => closeTabsOf(uri),
    };
  }

  async show(name: string, text: string, viewColumn?: vscode.ViewColumn): Promise<void> {
    await vscode.window.showTextDocument(this.live(name, text).uri, { viewColumn });
  }

  dispose(): void {
    this.registrations.dispose();
  }

  private uri(name: string, origin: Origin): vscode.Uri {
    return vscode.Uri.from({ scheme: SCHEME, path: `/${name}`, query: JSON.stringify(origin) });
  }
}
