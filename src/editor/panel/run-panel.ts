import * as vscode from 'vscode';
import * as z from 'zod/mini';
import { runTitle } from '../../core/records/describe';
import { type PanelHostApi, toWire } from '../../protocol/panel';
import { panelActionSchema, recordFileSchema } from '../../protocol/panel-actions';
import { reportErrors } from '../notify';
import { perform } from '../run/actions';
import { noteFor } from '../run/drafts';
import { once } from '../run/once';
import { type FollowedRun, refOf } from '../run/store';
import type { Services } from '../services';
import { requireTrust } from '../workspace';
import { loadPage, type Page } from './frame';

/** One panel, showing one run at a time. Its page can vanish at any moment, and gets a snapshot when it is back. */
export class RunPanel {
  private readonly page: Page;
  private ready = false;
  private wanted: string | undefined;

  constructor(
    services: Services,
    readonly panel: vscode.WebviewPanel,
    public run: FollowedRun,
  ) {
    const { engine, runs, context } = services;
    const host: PanelHostApi = {
      ready: () => {
        this.ready = true;
        this.sendSnapshot();
      },
      layOut: (nodes) => engine.worker.layOut(nodes),
      read: (file, window) => engine.worker.readExcerpt(refOf(this.run), z.parse(recordFileSchema, file), window),
      search: (file, text) => engine.worker.searchLog(refOf(this.run), z.parse(recordFileSchema, file), text),
      changes: (stage) => {
        requireTrust();
        return engine.worker.changes(refOf(this.run), stage);
      },
      note: (stage) => noteFor(services, this.run, String(stage)).text,
      keepNote: (stage, text) => noteFor(services, this.run, String(stage)).keep(String(text)),
      act: (action) => {
        const { run } = this;
        const work = (): PromiseLike<unknown> => perform(services, run, z.parse(panelActionSchema, action));
        void reportErrors(() => once(engine, JSON.stringify([run.key, action]), work));
      },
    };
    this.page = loadPage(panel, context.extensionUri, host);
    panel.title = runTitle(run.state);
    runs.pinned.add(this);
    const subscriptions = vscode.Disposable.from(
      runs.onDidChange(({ run: changed, events }) => {
        if (changed !== this.run || !this.ready) return;
        if (events) void this.page.update(events);
        else this.sendSnapshot();
      }),
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.sendSnapshot()),
      panel.onDidChangeViewState(() => {
        this.ready &&= panel.visible;
      }),
    );
    panel.onDidDispose(() => {
      runs.pinned.delete(this);
      subscriptions.dispose();
    });
  }

  get visible(): boolean {
    return this.panel.visible;
  }

  show(run: FollowedRun, stage: string | undefined): void {
    const isNew = run !== this.run;
    [this.run, this.wanted] = [run, stage];
    this.panel.title = runTitle(run.state);
    if (!this.panel.visible) this.panel.reveal(undefined, true);
    if (!this.ready) return;
    if (isNew) this.sendSnapshot();
    else if (stage) void this.page.select(stage);
  }

  private sendSnapshot(): void {
    void this.page.show({
      kind: 'run',
      root: this.run.root,
      state: toWire(this.run.state),
      trusted: vscode.workspace.isTrusted,
      select: this.wanted,
    });
    this.wanted = undefined;
  }
}
