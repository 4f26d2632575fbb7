import * as path from 'node:path';
import * as vscode from 'vscode';
import { plural } from '../../core/text';
import type { PlanView } from '../../protocol/worker';
import type { Services } from '../services';
import { matches, PLANS, uriOf } from '../workspace';
import { planRef } from './comments';

function actionsFor({
  info: { status, revisions, hasSession, mock },
  comments,
}: PlanView): [title: string, command: string][] {
  const state: [string, string] = [
    `${{ incomplete: 'Incomplete', ready: 'Ready for review', approved: 'Approved', implemented: 'Implemented' }[status]}${mock ? ' · mock' : ''}`,
    '',
  ];
  if (!vscode.workspace.isTrusted) return [state];
  const offers: [boolean, string, string][] = [
    [status === 'ready', 'Approve', 'approvePlan'],
    [status === 'approved', 'Implement…', 'implementPlan'],
    [status === 'implemented', 'Check Against Plan', 'checkAgainstPlan'],
    [status !== 'implemented', 'Comment', 'commentOnPlan'],
    [
      status !== 'implemented',
      comments.length ? `Revise (${plural(comments.length, 'comment')})` : 'Revise',
      'revisePlan',
    ],
    [true, 'Reply…', 'replyToPlan'],
    [status === 'ready', 'Critique…', 'critiquePlan'],
    [status === 'ready', 'Compare…', 'comparePlans'],
    [status === 'approved' || status === 'implemented', 'Turn into Workflow', 'planToWorkflow'],
    [revisions > 1 && status === 'ready', 'What Changed', 'showRevisionDiff'],
    [hasSession, 'Continue in Terminal', 'continuePlanInTerminal'],
  ];
  return [
    state,
    ...offers.flatMap(([offered, title, command]): [string, string][] =>
      offered ? [[title, `crewdeck.${command}`]] : [],
    ),
  ];
}

/** On an open plan: its state and next steps as lenses, its files as links, and a mark on those that do not exist yet. */
export function registerPlanDecorations({ engine, runs }: Services): vscode.Disposable {
  const changes = new vscode.EventEmitter<void>();
  const view = (document: vscode.TextDocument): Promise<PlanView | undefined> =>
    engine.worker.viewPlan(planRef(document.uri), document.getText()).catch(() => undefined);
  const rangeOf = ({ line, character, path: name }: PlanView['files'][number]): vscode.Range =>
    new vscode.Range(line, character, line, character + name.length);

  return vscode.Disposable.from(
    changes,
    runs.onDidChangeList(() => changes.fire()),
    vscode.workspace.onDidSaveTextDocument((document) => matches(PLANS, document) && changes.fire()),
    // VS Code drops a refresh that is pending when the text loses focus.
    vscode.window.onDidChangeActiveTextEditor(() => changes.fire()),
    vscode.languages.registerCodeLensProvider(PLANS, {
      onDidChangeCodeLenses: changes.event,
      async provideCodeLenses(document) {
        const plan = await view(document);
        return (
          plan &&
          actionsFor(plan).map(
            ([title, command]) =>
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
