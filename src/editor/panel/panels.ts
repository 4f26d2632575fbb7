import * as vscode from 'vscode';
import { runTitle } from '../../core/records/describe';
import { registerCommands } from '../notify';
import { runFrom, type Target, workflowFrom } from '../run/commands';
import type { FollowedRun } from '../run/store';
import type { Services } from '../services';
import type { RunPanel } from './run-panel';

const RUN_VIEW = 'crewdeck.run';
const GRAPH_VIEW = 'crewdeck.graph';

export function registerPanels(services: Services): vscode.Disposable {
  const panels = new Set<RunPanel>();
  let preview: vscode.WebviewPanel | undefined;
  // The second column, not "beside": from a plan or a panel that would open a third.
  const create = (type: string, title: string): vscode.WebviewPanel =>
    vscode.window.createWebviewPanel(
      type,
      title,
      { viewColumn: vscode.ViewColumn.Two, preserveFocus: true },
      { enableFindWidget: true },
    );

  async function showRun(run: FollowedRun, stage?: string, restored?: vscode.WebviewPanel): Promise<void> {
    // Loaded on first use, to keep activation short.
    const { RunPanel: Panel } = await import('./run-panel');
    const reusable =
      [...panels].find((each) => each.run === run) ?? [...panels].find((each) => each.run.state.status !== 'running');
    const panel =
      (!restored && reusable) || new Panel(services, restored ?? create(RUN_VIEW, runTitle(run.state)), run);
    if (!panels.has(panel)) panel.panel.onDidDispose(() => panels.delete(panel));
    panels.add(panel);
    panel.show(run, stage);
  }

  async function showGraph(workflow: vscode.Uri, restored?: vscode.WebviewPanel): Promise<void> {
    const { showGraphPreview } = await import('./graph-preview');
    preview?.dispose();
    preview = restored ?? create(GRAPH_VIEW, 'Graph');
    showGraphPreview(services, preview, workflow);
  }

  return vscode.Disposable.from(
    registerCommands({
      showRun: async (target?: Target) => showRun(await runFrom(services, target), target?.stage),
      previewGraph: async (target?: Target | vscode.Uri) => showGraph(await workflowFrom(target)),
    }),
    vscode.window.registerWebviewPanelSerializer(RUN_VIEW, {
      async deserializeWebviewPanel(panel, state: { root?: unknown; key?: unknown } | undefined) {
        const run = await services.runs
          .get({ root: String(state?.root), key: String(state?.key) })
          .catch(() => undefined);
        await (run ? showRun(run, undefined, panel) : panel.dispose());
      },
    }),
    vscode.window.registerWebviewPanelSerializer(GRAPH_VIEW, {
      deserializeWebviewPanel: async (panel, state: { file?: unknown } | undefined) =>
        state?.file ? showGraph(vscode.Uri.parse(String(state.file)), panel) : void panel.dispose(),
    }),
  );
}
