import * as path from 'node:path';
import * as vscode from 'vscode';
import type { PlanView } from '../../protocol/worker';
import { withoutIcons } from '../notify';
import type { Services } from '../services';
import { throttled } from '../views/throttle';
import { matches, PLANS, uriOf } from '../workspace';
import { actionsFor, type PlanAction, revising } from './actions';
import { bodyLine, planRef, viewOf } from './comments';

const STATES = {
  incomplete: 'Incomplete',
  ready: 'Ready',
  approved: 'Approved',
  implementing: 'Implementing',
  implemented: 'Implemented',
  failed: 'Run failed',
  stopped: 'Run stopped',
  unchanged: 'Nothing changed',
  undone: 'Undone',
};

/** A plan opens beside the code, where a row has room for about three lenses. So there are two rows. */
function lensesFor(view: PlanView): PlanAction[][] {
  const { file, status, setback, edited, onBranch, mock, run } = view.info;
  const note = edited ? ' · edited' : onBranch ? ' on a branch' : mock && !run ? ' · mock' : '';
  const state = revising.has(file)
    ? { title: `Revising with ${withoutIcons(revising.get(file) ?? '')}…`, command: '' }
    : { title: STATES[setback ?? status] + note, command: run ? 'crewdeck.showPlanRun' : '' };
  if (!vscode.workspace.isTrusted) return [[state]];
  const everyday = actionsFor(view).filter(({ detail }) => !detail);
  const more = revising.has(file) ? [] : [{ title: 'More…', command: 'crewdeck.planActions' }];
  return [[state, ...everyday.filter(({ isNext }) => isNext), ...more], everyday.filter(({ isNext }) => !isNext)];
}

/** On an open plan: its state and next steps as lenses, its files as links, and a mark on those that do not exist yet. */
export function registerPlanDecorations(services: Services): vscode.Disposable {
  const { runs } = services;
  const changes = new vscode.EventEmitter<void>();
  const views = new Map<vscode.TextDocument, { version: number; view: Promise<PlanView | undefined> }>();
  const view = (document: vscode.TextDocument): Promise<PlanView | undefined> => {
    const known = views.get(document);
    if (known?.version === document.version) return known.view;
    const fresh = viewOf(services, document).catch(() => undefined);
    views.set(document, { version: document.version, view: fresh });
    return fresh;
  };

  /** Lenses scroll away, and a diff shows none. So the title bar has the next step too, by these lists. */
  async function publishStates(): Promise<void> {
    const open = vscode.workspace.textDocuments.filter((document) => matches(PLANS, document));
    const states = await Promise.all(
      open.map(async (document) => {
        const info = (await view(document))?.info;
        return info && !revising.has(info.file) && info.status;
      }),
    );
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
        return (plan ? lensesFor(plan) : []).flatMap((row, index) => {
          const line = index && bodyLine(document);
          return row.map(
            ({ title, command }) =>
              new vscode.CodeLens(new vscode.Range(line, 0, line, 0), { title, command, arguments: [document.uri] }),
          );
        });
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
