import * as path from 'node:path';
import * as vscode from 'vscode';
import { posixRelative } from '../../core/files';
import { listSome, plural } from '../../core/text';
import type { PlanRef } from '../../protocol/worker';
import { continueInTerminal, pickAgent, pickAgents } from '../agents';
import { notify, registerCommands } from '../notify';
import { openChanges } from '../run/changes';
import { showRun, startRun } from '../run/start';
import type { Services } from '../services';
import { chosen, editorShowing, matches, PLANS, requireTrust, uriOf } from '../workspace';
import { actionsFor } from './actions';
import { callFor, runPlanCall } from './calls';
import { type PlanComments, planRef } from './comments';

type PlanTarget = vscode.Uri | { plan?: vscode.Uri } | undefined;

/** What can be done with a plan once it is written. */
export function registerPlanReview(services: Services, comments: PlanComments): vscode.Disposable {
  const { engine, documents, runs } = services;

  /** The worker reads plans from disk, so the user's edits are saved first. */
  const onPlan =
    (work: (plan: PlanRef, uri: vscode.Uri) => Promise<unknown>) =>
    async (target: PlanTarget): Promise<void> => {
      const active = vscode.window.activeTextEditor?.document;
      const uri =
        (target instanceof vscode.Uri ? target : target?.plan) ?? (matches(PLANS, active) ? active.uri : undefined);
      if (!uri) throw new Error('Open a plan first.');
      const document = await vscode.workspace.openTextDocument(uri);
      if (document.isDirty && !(await document.save())) throw new Error('The plan could not be saved.');
      await comments.storePlaces(document);
      await work(planRef(uri), uri).finally(() => runs.listChanged());
    };

  async function revise(plan: PlanRef, uri: vscode.Uri, reply: string): Promise<void> {
    const agent =
      (await engine.worker.planSession(plan)).agent || (await pickAgent(services, plan.root, 'Revise with'));
    const column = editorShowing(uri)?.viewColumn ?? vscode.ViewColumn.Active;
    const end = await runPlanCall(services, `Revising with ${agent}`, column, plan.root, {
      kind: 'revise',
      file: plan.file,
      reply,
      ...callFor(plan.root, agent),
    });
    if (end.plan && !end.failure) await showRevisionDiff(plan, uri);
  }

  async function showRevisionDiff(plan: PlanRef, uri: vscode.Uri): Promise<void> {
    const before = await engine.worker.textBeforeRevision(plan);
    if (before === undefined) throw new Error('This plan has not been revised yet.');
    await vscode.commands.executeCommand(
      'vscode.diff',
      documents.live('Previous revision.md', before).uri,
      uri,
      'Plan: previous ↔ revised',
    );
  }

  async function check(plan: PlanRef, uri: vscode.Uri): Promise<void> {
    const { run: key, asPlanned, unplanned, untouched } = await engine.worker.checkAgainstPlan(plan);
    const group = (
      label: string,
      icon: string,
      files: string[],
      changed: boolean,
    ): (vscode.QuickPickItem & { file?: string; changed?: boolean })[] =>
      files.length
        ? [
            { label, kind: vscode.QuickPickItemKind.Separator },
            ...files.map((file) => ({ label: `$(${icon}) ${file}`, description: label, file, changed })),
          ]
        : [];
    const items = [
      ...group('not in the plan', 'warning', unplanned, true),
      ...group('planned, but untouched', 'circle-slash', untouched, false),
      ...group('as planned', 'check', asPlanned, true),
    ];
    const title = `Against the plan: ${asPlanned.length} as planned, ${unplanned.length} unplanned, ${untouched.length} untouched`;
    const { file = '', changed } = chosen(
      await vscode.window.showQuickPick(items, {
        title,
        placeHolder: items.length ? 'Choose a file to see its diff' : 'The plan names no file, and none was changed',
      }),
    );
    if (changed) await openChanges(services, await runs.get({ root: plan.root, key }), undefined, file);
    else
      await vscode.window
        .showTextDocument(uriOf(path.join(plan.root, file)))
        .then(undefined, () => vscode.window.showTextDocument(uri));
  }

  async function implement(plan: PlanRef, uri: vscode.Uri): Promise<void> {
    requireTrust();
    const workflow = await engine.worker.implementationWorkflow(
      plan,
      await pickAgent(services, plan.root, 'Implement with'),
    );
    const end = await startRun(
      services,
      plan.root,
      { workflow: posixRelative(plan.root, workflow) },
      { force: true },
      (run) => void engine.worker.recordImplementation(plan, run.key).then(() => showRun(run)),
    );
    if (end.kind !== 'ran' || end.status !== 'succeeded') return;
    const { asPlanned, unplanned, untouched } = await engine.worker.checkAgainstPlan(plan);
    const news = [
      `${plural(asPlanned.length, 'file')} changed as planned.`,
      unplanned.length && `Unplanned: ${listSome(unplanned)}.`,
      untouched.length && `Planned but untouched: ${listSome(untouched)}.`,
    ];
    notify(unplanned.length || untouched.length ? 'warning' : 'info', news.filter(Boolean).join(' '), {
      'Check Against Plan': () => check(plan, uri),
    });
  }

  return registerCommands({
    planActions: onPlan(async (plan, uri) => {
      const { getText } = await vscode.workspace.openTextDocument(uri);
      const items = actionsFor(await engine.worker.viewPlan(plan, getText())).map(({ title, detail, command }) => ({
        label: title,
        description: detail,
        command,
      }));
      const { command } = chosen(
        await vscode.window.showQuickPick(items, { placeHolder: 'What to do with this plan' }),
      );
      await vscode.commands.executeCommand(command, uri);
    }),
    approvePlan: onPlan((plan) => engine.worker.approvePlan(plan)),
    revisePlan: onPlan((plan, uri) => revise(plan, uri, '')),
    replyToPlan: onPlan(async (plan, uri) =>
      revise(
        plan,
        uri,
        chosen(
          await vscode.window.showInputBox({
            title: 'Reply',
            placeHolder: 'Answer its question, or ask for a change',
            ignoreFocusOut: true,
          }),
        ),
      ),
    ),
    showRevisionDiff: onPlan(showRevisionDiff),
    critiquePlan: onPlan(async ({ root, file }) => {
      const agent = await pickAgent(services, root, 'Critique with');
      const end = await runPlanCall(services, `${agent} is reviewing the plan`, undefined, root, {
        kind: 'critique',
        file,
        ...callFor(root, agent),
      });
      if (end.commentsAdded === 0 && !end.failure) notify('info', `${agent} has no comments.`);
    }),
    comparePlans: onPlan(async (plan, uri) => {
      const { root, file } = plan;
      const agents = await pickAgents(
        services,
        root,
        'Plan the same change with',
        (await engine.worker.planSession(plan)).agent,
      );
      if (agents.length)
        await vscode.window.showTextDocument(uri, { viewColumn: vscode.ViewColumn.One, preview: false });
      await Promise.all(
        agents.map((agent, index) =>
          runPlanCall(services, `Planning with ${agent}`, index + 2, root, {
            kind: 'replan',
            file,
            ...callFor(root, agent),
          }),
        ),
      );
    }),
    implementPlan: onPlan(implement),
    checkAgainstPlan: onPlan(check),
    planToWorkflow: onPlan(async (plan) =>
      vscode.window.showTextDocument(
        uriOf(
          await engine.worker.planToWorkflow(plan, await pickAgent(services, plan.root, 'The agent for its stages')),
        ),
      ),
    ),
    continuePlanInTerminal: onPlan(async (plan) => {
      const { agent, sessionId } = await engine.worker.planSession(plan);
      await continueInTerminal(services, plan.root, agent, sessionId);
    }),
    deletePlan: onPlan(async (plan) => {
      chosen(
        await vscode.window.showWarningMessage(
          'Delete this plan, with its revisions and comments?',
          { modal: true },
          'Delete',
        ),
      );
      await engine.worker.removePlan(plan);
    }),
  });
}
