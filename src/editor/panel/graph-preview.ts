import * as path from 'node:path';
import * as vscode from 'vscode';
import { kindOf } from '../../protocol/icons';
import type { PanelHostApi, PreviewStage } from '../../protocol/panel';
import { toRange } from '../language/positions';
import { reportErrors } from '../notify';
import { revealStage } from '../run/actions';
import type { Services } from '../services';
import { editorShowing, matches, WORKFLOWS } from '../workspace';
import { loadPage } from './frame';

/** The graph beside the text. It follows typing, the cursor, and whichever workflow is being edited. */
export function showGraphPreview(services: Services, panel: vscode.WebviewPanel, first: vscode.Uri): void {
  const { inspections, engine, context } = services;
  let uri = first;
  const lastGood = new Map<string, PreviewStage[]>();
  const notHere = (): never => {
    throw new Error('A preview has no run.');
  };
  const host: PanelHostApi = {
    ready: () => void send(),
    layOut: (nodes) => engine.worker.layOut(nodes),
    read: notHere,
    search: notHere,
    changes: notHere,
    note: notHere,
    keepNote: notHere,
    act: (action) =>
      void reportErrors(() => action.do === 'reveal' && revealStage(services, uri, String(action.stage), true)),
  };
  const page = loadPage(panel, context.extensionUri, host);

  async function stageAtCursor(): Promise<string | undefined> {
    const editor = editorShowing(uri);
    const { symbols } = await inspections.of(uri);
    const cursor = editor?.selection.active;
    const inSection = cursor && symbols.findLast(({ section }) => section && toRange(section.whole).contains(cursor));
    return (inSection ?? symbols.findLast(({ declaration }) => declaration.start.line <= (cursor?.line ?? -1)))?.id;
  }

  async function send(): Promise<void> {
    const file = uri.toString();
    const { stages, problems } = await inspections.of(uri);
    const select = await stageAtCursor();
    if (file !== uri.toString()) return;
    const errors = problems.filter(({ severity }) => severity === 'error');
    const drawn = stages.map((stage) => ({
      id: stage.id,
      needs: stage.needs,
      sendsBackTo: stage.sendsBackTo,
      kind: kindOf(stage),
      detail: [...new Set(stage.agents)].join(', ') || stage.mode,
    }));
    const isUnreadable = errors.some(({ code }) => !stages.length || code === 'yaml');
    const kept = isUnreadable ? lastGood.get(file) : undefined;
    if (!isUnreadable) lastGood.set(file, drawn);
    void page.show({
      kind: 'preview',
      file,
      stages: kept ?? drawn,
      errors: errors.length,
      isStale: Boolean(kept),
      select,
    });
  }

  const follow = (next: vscode.Uri): void => {
    uri = next;
    panel.title = `Graph: ${path.basename(uri.fsPath)}`;
    void send();
  };
  const subscriptions = vscode.Disposable.from(
    inspections.onDidChange(send),
    vscode.window.onDidChangeActiveTextEditor(
      (editor) => matches(WORKFLOWS, editor?.document) && follow(editor.document.uri),
    ),
    vscode.window.onDidChangeTextEditorSelection(async ({ textEditor, kind }) => {
      const moved = kind !== undefined && textEditor.document.uri.toString() === uri.toString();
      const stage = moved && (await stageAtCursor());
      if (stage) void page.select(stage);
    }),
  );
  panel.onDidDispose(() => subscriptions.dispose());
  follow(first);
}
