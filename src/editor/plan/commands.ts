import * as vscode from 'vscode';
import { defaultAgentOf, pickAgent } from '../agents';
import { notify, registerCommands } from '../notify';
import { launch } from '../run/start';
import type { Services } from '../services';
import { chosen, pickRoot, projectAt, requireTrust } from '../workspace';
import { callFor, runPlanCall } from './calls';
import { PlanComments } from './comments';
import { registerPlanDecorations } from './decorations';
import { askForRequest, type PlanRequest } from './request';
import { registerPlanReview } from './review';
import { subjectOf } from './sources';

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

export function registerPlanning(services: Services): vscode.Disposable {
  const { engine } = services;
  const comments = new PlanComments(services);
  const agentFor = async (root: string, title: string): Promise<string> =>
    (await defaultAgentOf(services, root)) ?? pickAgent(services, root, title);

  function draft({ root, agent, request, sources }: PlanRequest, effort?: string): Promise<unknown> {
    services.runs.watch(root);
    const column = vscode.window.activeTextEditor ? vscode.ViewColumn.Two : vscode.ViewColumn.Active;
    return runPlanCall(services, `Planning with ${agent}`, column, root, {
      kind: 'draft',
      request,
      sources,
      ...callFor(root, agent),
      effort,
    });
  }

  async function plan(first?: unknown, all?: unknown): Promise<void> {
    requireTrust();
    const { root, sources } = await subjectOf(first, all);
    await draft(await askForRequest(services, { root, sources, agent: await agentFor(root, 'Plan This Change') }));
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
    if (plans) await draft({ root, agent, request, sources: [] }, effort);
    else await launch(services, (job) => engine.worker.ask(job, projectAt(root), { agent, request, effort }));
  }

  return vscode.Disposable.from(
    comments,
    registerCommands({ plan, runOwnCommand }),
    registerPlanReview(services, comments),
    registerPlanDecorations(services),
    vscode.languages.registerCodeActionsProvider({ scheme: 'file' }, FIX_BY_PLAN, {
      providedCodeActionKinds: [vscode.CodeActionKind.QuickFix],
    }),
  );
}
