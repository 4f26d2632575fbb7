import * as vscode from 'vscode';
import type { LiveDocument } from '../documents';
import type { Services } from '../services';
import { throttled } from '../views/throttle';
import { projectAt } from '../workspace';
import { callFor } from './calls';
import type { PlanRequest } from './request';
import { asItIsNow } from './sources';

/** The whole prompt of a request that is being written. It follows the request, and closes with it. */
export class PromptPreview {
  private document: LiveDocument | undefined;
  private round = 0;
  readonly update = throttled(() => void this.refresh());
  private readonly subscriptions = vscode.Disposable.from(
    vscode.workspace.onDidChangeTextDocument(({ document }) => document.uri.scheme !== 'crewdeck' && this.update()),
    vscode.workspace.onDidSaveTextDocument(() => this.update()),
  );

  constructor(
    private readonly services: Services,
    private readonly draft: PlanRequest,
  ) {}

  async show(): Promise<void> {
    await this.document?.dispose();
    this.document = this.services.documents.live('What will be sent.md', await this.prompt());
    await vscode.window.showTextDocument(this.document.uri, {
      viewColumn: vscode.ViewColumn.Beside,
      preserveFocus: true,
    });
  }

  async dispose(): Promise<void> {
    const { document } = this;
    this.document = undefined;
    this.subscriptions.dispose();
    await document?.dispose();
  }

  private prompt(): Promise<string> {
    const { root, agent, request, sources } = this.draft;
    return this.services.engine.worker
      .planPrompt(projectAt(root), request, sources.map(asItIsNow), callFor(root, agent).explore)
      .catch((error: Error) => `Nothing can be sent: ${error.message}`);
  }

  private async refresh(): Promise<void> {
    const mine = ++this.round;
    const prompt = this.document && (await this.prompt());
    if (prompt && mine === this.round) this.document?.set(prompt);
  }
}
