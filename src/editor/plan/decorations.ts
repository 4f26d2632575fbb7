import * as path from 'node:path';
import * as vscode from 'vscode';
import type { PlanView } from '../../protocol/worker';
import type { Services } from '../services';
import { throttled } from '../views/throttle';
import { matches, PLANS, uriOf } from '../workspace';
import { actionsFor, type PlanAction } from './actions';
import { planRef } from './comments';

const STATES = { incomplete: 'Incomplete', ready: 'Ready', approved: 'Approved', implemented: 'Implemented' };

/** A plan opens beside the code, where there is room for few lenses. */
function lensesFor(view: PlanView): PlanAction[] {
  const state = { title: STATES[view.info.status] + (view.info.mock ? ' · mock' : ''), command: '' };
  if (!vscode.workspace.isTrusted) return [state];
  return [
    state,
    ...actionsFor(view).filter(({ detail }) => !detail),
    { title: 'More…', command: 'crewdeck.planActions' },
  ];
}

/** On an open plan: its state and next steps as lenses, its files as links, and a mark on those that do not exist yet. */
export function registerPlanDecorations({ engine, runs }: Services): vscode.Disposable {
  const changes = new vscode.EventEmitter<void>();
  const views = new Map<vscode.TextDocument, { version: number; view: Promise<PlanView | undefined> }>();
  const view = (document: vscode.TextDocument): Promise<PlanView | undefined> => {
    const known = views.get(document);
    if (known?.version === document.version) return known.view;
    const fresh = engine.worker.viewPlan(planRef(document.uri), document.getText()).catch(() => undefined);
    views.set(document, { version: document.version, view: fresh });
    return fresh;
  };

  /** Lenses scroll away, and a diff shows none. So the title bar has the next step too, by these lists. */
  async function publishStates(): Promise<void> {
    const open = vscode.workspace.textDocuments.filter((document) => matches(PLANS, document));
    const states = await Promise.all(open.map(async (document) => (await view(document))?.info.status));
    for (const wanted of ['ready', 'approved']) {
      const paths = open.flatMap(({ uri }, index) => (states[index] === wanted ? [uri.fsPath, uri.path] : []));
      void vscode.commands.executeCommand('setContext', `crewdeck.${wanted}Plans`, paths);
    }
  }

  const refresh = throttled(() => {
    views.clear();
    changes.fire();
    void publishStates();
  });
  const rangeOf = ({ line, character, path: name }: PlanView['files'][number]): vscode.Range =>
    new vscode.Range(line, character, line, character + name.length);

  if (matches(PLANS, vscode.window.activeTextEditor?.document)) refresh();
  return vscode.Disposable.from(
    changes,
    runs.onDidChangeList(refresh),
    vscode.workspace.onDidSaveTextDocument((document) => matches(PLANS, document) && refresh()),
    // VS Code drops a refresh that is pending when the text loses focus.
    vscode.window.onDidChangeActiveTextEditor(refresh),
    vscode.languages.registerCodeLensProvider(PLANS, {
      onDidChangeCodeLenses: changes.event,
      async provideCodeLenses(document) {
        const plan = await view(document);
        return (
          plan &&
          lensesFor(plan).map(
            ({ title, command }) =>
              new vscode.CodeLens(new vscode.Range(0, 0, 0, 0), { title, command, arguments: [document.uri] }),
          )
        );
      },
    }),
    vscode.languages.registerDocumentLinkProvider(PLANS, {
      provideDocumentLinks: async (document) =>
        (await view(document))?.files
          .filter(({ exists }) => exists)
          .map(
            (file) => new vscode.DocumentLink(rangeOf(file), uriOf(path.join(planRef(document.uri).root, file.path))),
          ),
    }),
    vscode.languages.registerInlayHintsProvider(PLANS, {
      onDidChangeInlayHints: changes.event,
      provideInlayHints: async (document) =>
        (await view(document))?.files
          .filter(({ exists }) => exists === false)
          .map(({ line }) =>
            Object.assign(new vscode.InlayHint(document.lineAt(line).range.end, 'does not exist yet'), {
              paddingLeft: true,
            }),
          ),
    }),
  );
}
