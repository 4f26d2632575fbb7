import * as vscode from 'vscode';
import { defaultAgentOf, pickAgent } from '../agents';
import { notify, registerCommands, reportErrors } from '../notify';
import { launch } from '../run/start';
import type { Services } from '../services';
import { chosen, matches, PLANS, pickRoot, projectAt, requireTrust } from '../workspace';
import { callFor, runPlanCall } from './calls';
import { PlanComments, planRef } from './comments';
import { registerPlanDecorations } from './decorations';
import { askForRequest, type PlanRequest } from './request';
import { registerPlanReview } from './review';
import { asItIsNow, isSameSource, subjectOf } from './sources';
import { type Unanswered, UnansweredRequests } from './unanswered';

const PLAN_FILE = /\/\.crewplane\/plans\/[^/]+\.md$/;

const FIX_BY_PLAN: vscode.CodeActionProvider = {
  provideCodeActions(_document, _range, { diagnostics }) {
    if (
      !vscode.workspace.isTrusted ||
      !diagnostics.some(
        ({ severity, source }) => severity <= vscode.DiagnosticSeverity.Warning && source !== 'Crewdeck',
      )
    )
      return [];
    return [
      Object.assign(new vscode.CodeAction('Plan a Fix with Crewdeck', vscode.CodeActionKind.QuickFix), {
        command: { title: 'Plan This Change', command: 'crewdeck.plan' },
      }),
    ];
  },
};

/** Beside the code that the user is in, and never over it. */
function columnForPlan(): vscode.ViewColumn {
  const editor = vscode.window.activeTextEditor;
  const { viewColumn, activeTab } = vscode.window.tabGroups.activeTabGroup;
  if (!activeTab || matches(PLANS, editor?.document)) return vscode.ViewColumn.Active;
  return viewColumn === vscode.ViewColumn.Two ? vscode.ViewColumn.One : vscode.ViewColumn.Two;
}

export function registerPlanning(services: Services): vscode.Disposable {
  const { engine } = services;
  const comments = new PlanComments(services);
  const agentFor = async (root: string, title: string): Promise<string> =>
    (await defaultAgentOf(services, root)) ?? pickAgent(services, root, title);

  const unanswered = new UnansweredRequests(services.context.workspaceState);

  function send(draft: PlanRequest, retry: () => unknown = () => send(draft)): Promise<boolean> {
    const { root, agent, request, sources, effort } = draft;
    services.runs.watch(root);
    return runPlanCall(services, {
      root,
      call: { kind: 'draft', request, sources: sources.map(asItIsNow), ...callFor(root, agent), effort },
      column: columnForPlan(),
      retry: { Retry: retry },
    });
  }

  async function askAndSend(entry: Unanswered): Promise<void> {
    if (entry.isSent) return notify('info', `${entry.draft.agent} is already planning that.`);
    await askForRequest(services, entry.draft, () => unanswered.keep(entry));
    entry.isSent = true;
    try {
      if (await send(entry.draft, () => askAndSend(entry))) unanswered.forget(entry);
    } finally {
      entry.isSent = false;
    }
  }

  async function plan(first?: unknown, all?: unknown): Promise<void> {
    requireTrust();
    const { root, sources } = await subjectOf(first, all);
    const agent = await agentFor(root, 'Plan This Change');
    const entry = unanswered.latest(root) ?? { draft: { root, agent, request: '', sources: [] }, subject: [] };
    const { draft, subject } = entry;
    draft.agent = agent;
    // Started from somewhere else, it is about that place. What was added by hand stays.
    if (sources.some((source) => !subject.some((each) => isSameSource(each, source)))) {
      const kept = draft.sources.filter(
        (each) => ![...subject, ...sources].some((source) => isSameSource(each, source)),
      );
      [draft.sources, entry.subject] = [[...sources, ...kept], sources];
    }
    return askAndSend(entry);
  }

  async function followRename({ oldUri, newUri }: vscode.FileRenameEvent['files'][number]): Promise<void> {
    if (![oldUri, newUri].every(({ path }) => PLAN_FILE.test(path))) return;
    await engine.worker.planWasRenamed(planRef(oldUri), planRef(newUri));
    services.runs.listChanged();
  }

  async function runOwnCommand(): Promise<void> {
    requireTrust();
    const root = await pickRoot();
    const { commands, warnings } = await engine.worker.loadUserCommands(root, []);
    for (const warning of warnings) notify('warning', warning);
    if (!commands.length)
      throw new Error('You have no commands yet. Each Markdown file in .crewplane/commands/ is one.');
    const items = commands.map((command) => ({ label: command.name, description: command.description, command }));
    const { command } = chosen(await vscode.window.showQuickPick(items, { title: 'Run My Command' }));
    const args: string[] = [];
    for (const name of command.vars.length ? command.vars : /\$\{?args/.test(command.body) ? ['arguments'] : [])
      args.push(chosen(await vscode.window.showInputBox({ title: command.name, placeHolder: name })));
    const { request, effort, plan: plans, ...turn } = await engine.worker.commandTurn(command, args);
    const agent = turn.agent ?? (await agentFor(root, command.name));
    if (plans) await send({ root, agent, request, sources: [], effort });
    else await launch(services, (job) => engine.worker.ask(job, projectAt(root), { agent, request, effort }));
  }

  return vscode.Disposable.from(
    comments,
    registerCommands({ plan, runOwnCommand }),
    registerPlanReview(services, comments),
    registerPlanDecorations(services),
    vscode.workspace.onDidRenameFiles(({ files }) => reportErrors(() => Promise.all(files.map(followRename)))),
    // An undo changes what a plan is said to be.
    services.runs.onDidChange(
      ({ events }) => events?.some(({ event_type: type }) => type === 'changes_undone') && services.runs.listChanged(),
    ),
    vscode.languages.registerCodeActionsProvider({ scheme: 'file' }, FIX_BY_PLAN, {
      providedCodeActionKinds: [vscode.CodeActionKind.QuickFix],
    }),
  );
}
