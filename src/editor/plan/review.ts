import * as path from 'node:path';
import * as vscode from 'vscode';
import { posixRelative } from '../../core/files';
import { listSome, plural } from '../../core/text';
import type { PlanRef, PlanView } from '../../protocol/worker';
import { continueInTerminal, pickAgent, pickAgents } from '../agents';
import { type Choices, notify, registerCommands } from '../notify';
import { askForBranch } from '../run/branches';
import { openChanges } from '../run/changes';
import { Draft } from '../run/drafts';
import { showRun, startRun } from '../run/start';
import type { Services } from '../services';
import { chosen, closeTabsOf, editorShowing, matches, PLANS, requireTrust, uriOf } from '../workspace';
import { actionsFor, revising } from './actions';
import { callFor, runPlanCall } from './calls';
import { type PlanComments, planRef, viewOf } from './comments';
import { askForReply } from './request';

type PlanTarget = vscode.Uri | { plan?: vscode.Uri } | undefined;
type Action = (plan: PlanRef, uri: vscode.Uri) => Promise<unknown>;

/** An action may be over before the second click comes. */
const DOUBLE_CLICK_MILLISECONDS = 500;
/** These would act on a text that is about to be replaced. */
const AFTER_REVISION = /^(approve|revise|replyTo|critique|implement|delete)Plan|^planToWorkflow/;

/** These would cut a plan loose from the run that is carrying it out. */
const AFTER_RUN = /^(approve|revise|replyTo)Plan/;

function isBeingRevised({ file }: PlanRef): boolean {
  const agent = revising.get(file);
  if (agent) notify('info', `${agent} is revising this plan. Wait for that, or cancel it.`);
  return agent !== undefined;
}

/** What can be done with a plan once it is written. */
export function registerPlanReview(services: Services, comments: PlanComments): vscode.Disposable {
  const { context, engine, documents, runs } = services;

  const underWay = new Set<string>();
  /** The agents that were chosen for replies that have had no answer, by the plan's file. */
  const addressees = new Map<string, string>();

  /** The worker reads plans from disk, so the user's edits are saved first. */
  async function save(uri: vscode.Uri): Promise<void> {
    const document = await vscode.workspace.openTextDocument(uri);
    if (document.isDirty && !(await document.save())) throw new Error('The plan could not be saved.');
    await comments.storePlaces(document);
  }

  /** While an action is under way, a second click on it does nothing. */
  async function act(name: string, work: Action, target: PlanTarget): Promise<void> {
    const active = vscode.window.activeTextEditor?.document;
    const uri =
      (target instanceof vscode.Uri ? target : target?.plan) ?? (matches(PLANS, active) ? active.uri : undefined);
    if (!uri) throw new Error('Open a plan first.');
    const plan = planRef(uri);
    const key = `${name} ${plan.file}`;
    if (underWay.has(key) || (AFTER_REVISION.test(name) && isBeingRevised(plan))) return;
    underWay.add(key);
    const started = Date.now();
    try {
      await save(uri);
      if (AFTER_RUN.test(name) && (await infoOf(uri)).status === 'implementing')
        notify('info', 'This plan is being implemented. Wait for its run, or stop it.', {
          'Show Run': again('showPlanRun', uri),
        });
      else await work(plan, uri);
    } finally {
      setTimeout(() => underWay.delete(key), Math.max(0, started + DOUBLE_CLICK_MILLISECONDS - Date.now()));
      runs.listChanged();
    }
  }

  const infoOf = async (uri: vscode.Uri): Promise<PlanView['info']> =>
    (await viewOf(services, await vscode.workspace.openTextDocument(uri))).info;
  const again = (name: string, uri: vscode.Uri) => () => vscode.commands.executeCommand(`crewdeck.${name}`, uri);

  async function plannerOf(plan: PlanRef, uri: vscode.Uri): Promise<string> {
    const { asked, agent } = await infoOf(uri);
    return asked?.agent ?? (agent || pickAgent(services, plan.root, 'Revise with'));
  }

  async function revise(
    plan: PlanRef,
    uri: vscode.Uri,
    agent: string,
    reply: string,
    retry: Choices,
  ): Promise<boolean> {
    const { root, file } = plan;
    await save(uri);
    if (!reply) await engine.worker.requireFeedback(plan);
    if (isBeingRevised(plan)) return false;
    revising.set(file, agent);
    runs.listChanged();
    return runPlanCall(services, {
      root,
      call: { kind: 'revise', file, reply, ...callFor(root, agent) },
      column: editorShowing(uri)?.viewColumn ?? vscode.ViewColumn.Active,
      retry,
      show: (end, options) =>
        end.failure || end.plan?.asked
          ? vscode.window.showTextDocument(uri, options)
          : showRevisionDiff(plan, uri, options),
    }).finally(() => {
      revising.delete(file);
      runs.listChanged();
    });
  }

  function reviseWith(plan: PlanRef, uri: vscode.Uri, agent: string): Promise<boolean> {
    return revise(plan, uri, agent, '', {
      Retry: () => act('revisePlan', () => reviseWith(plan, uri, agent), uri),
      'Another Agent…': again('revisePlanWith', uri),
    });
  }

  async function reply(plan: PlanRef, uri: vscode.Uri): Promise<void> {
    const typed = new Draft(context.workspaceState, `reply ${plan.file}`);
    const agent = (typed.text && addressees.get(plan.file)) || (await plannerOf(plan, uri));
    const draft = { root: plan.root, agent, request: typed.text };
    await askForReply(services, draft, (await infoOf(uri)).asked?.question, () => typed.keep(draft.request)).finally(
      () => addressees.set(plan.file, draft.agent),
    );
    if (await revise(plan, uri, draft.agent, draft.request, { Retry: again('replyToPlan', uri) })) typed.keep('');
  }

  async function showRevisionDiff(
    plan: PlanRef,
    uri: vscode.Uri,
    options?: vscode.TextDocumentShowOptions,
  ): Promise<void> {
    const before = await engine.worker.textBeforeRevision(plan);
    if (before === undefined) throw new Error('This plan has not been revised yet.');
    const previous = documents.live('Previous revision.md', before).uri;
    const title = `Revised by ${(await infoOf(uri)).agent}`;
    await vscode.commands.executeCommand('vscode.diff', previous, uri, title, options);
  }

  function critique({ root, file }: PlanRef, uri: vscode.Uri, agent: string): Promise<boolean> {
    return runPlanCall(services, {
      root,
      call: { kind: 'critique', file, ...callFor(root, agent) },
      retry: {
        Retry: () => act('critiquePlan', (plan) => critique(plan, uri, agent), uri),
        'Another Agent…': again('critiquePlan', uri),
      },
    });
  }

  function replan(plan: PlanRef, agent: string, column: vscode.ViewColumn): Promise<boolean> {
    const { root, file } = plan;
    const call = { kind: 'replan', file, ...callFor(root, agent) } as const;
    return runPlanCall(services, { root, call, column, retry: { Retry: () => replan(plan, agent, column) } });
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

  async function implement(plan: PlanRef, uri: vscode.Uri, isOnBranch: boolean): Promise<void> {
    requireTrust();
    const { status, run, title } = await infoOf(uri);
    if (run && status === 'implementing') return void (await showRun({ root: plan.root, key: run }));
    const workflow = await engine.worker.implementationWorkflow(
      plan,
      await pickAgent(services, plan.root, 'Implement with'),
      isOnBranch,
    );
    const branch = isOnBranch ? await askForBranch(services, plan.root, title) : {};
    const end = await startRun(
      services,
      plan.root,
      { workflow: posixRelative(plan.root, workflow), ...branch },
      { force: true, detach: isOnBranch },
      async (started) => {
        await engine.worker.recordImplementation(plan, started.key);
        runs.listChanged();
        await showRun(started);
      },
    );
    if (end.kind !== 'ran' || end.status !== 'succeeded') return;
    const { asPlanned, unplanned, untouched } = await engine.worker.checkAgainstPlan(plan);
    if (!asPlanned.length && !unplanned.length && (await infoOf(uri)).setback)
      return notify('warning', 'The run changed no file, so the plan is still to be implemented.');
    const news = [
      `${plural(asPlanned.length, 'file')} changed as planned.`,
      unplanned.length && `Unplanned: ${listSome(unplanned)}.`,
      untouched.length && `Planned but untouched: ${listSome(untouched)}.`,
    ];
    notify(unplanned.length || untouched.length ? 'warning' : 'info', news.filter(Boolean).join(' '), {
      'Check Against Plan': () => check(plan, uri),
    });
  }

  const actions: Record<string, Action> = {
    async planActions(_plan, uri) {
      const view = await viewOf(services, await vscode.workspace.openTextDocument(uri));
      const items = actionsFor(view).map(({ title, detail, command }) => ({
        label: title,
        description: detail,
        command,
      }));
      const { command } = chosen(
        await vscode.window.showQuickPick(items, { placeHolder: 'What to do with this plan' }),
      );
      void vscode.commands.executeCommand(command, uri);
    },
    approvePlan: (plan) => engine.worker.approvePlan(plan),
    revisePlan: async (plan, uri) => reviseWith(plan, uri, await plannerOf(plan, uri)),
    revisePlanWith: async (plan, uri) => reviseWith(plan, uri, await pickAgent(services, plan.root, 'Revise with')),
    replyToPlan: reply,
    showRevisionDiff,
    critiquePlan: async (plan, uri) => critique(plan, uri, await pickAgent(services, plan.root, 'Critique with')),
    async comparePlans(plan, uri) {
      const agents = await pickAgents(services, plan.root, 'Plan the same change with', (await infoOf(uri)).agent);
      if (agents.length)
        await vscode.window.showTextDocument(uri, { viewColumn: vscode.ViewColumn.One, preview: false });
      await Promise.all(agents.map((agent, index) => replan(plan, agent, index + 2)));
    },
    implementPlan: (plan, uri) => implement(plan, uri, false),
    implementPlanOnBranch: (plan, uri) => implement(plan, uri, true),
    showPlanRun: async ({ root }, uri) => showRun({ root, key: chosen((await infoOf(uri)).run) }),
    checkAgainstPlan: check,
    async planToWorkflow(plan) {
      const agent = await pickAgent(services, plan.root, 'The agent for its stages');
      await vscode.window.showTextDocument(uriOf(await engine.worker.planToWorkflow(plan, agent)));
    },
    async continuePlanInTerminal(plan) {
      const { agent, sessionId } = await engine.worker.planSession(plan);
      await continueInTerminal(services, plan.root, agent, sessionId);
    },
    async deletePlan(plan, uri) {
      const question = 'Delete this plan, with its revisions and comments?';
      chosen(await vscode.window.showWarningMessage(question, { modal: true }, 'Delete'));
      await engine.worker.removePlan(plan);
      await closeTabsOf(uri);
    },
  };
  return registerCommands(
    Object.fromEntries(
      Object.entries(actions).map(([name, work]) => [name, (target: PlanTarget) => act(name, work, target)]),
    ),
  );
}
