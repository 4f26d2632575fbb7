import * as path from 'node:path';
import * as vscode from 'vscode';
import { WORKFLOW_SUFFIX } from '../../core/project';
import { runTitle, runWord } from '../../core/records/describe';
import type { RunRequest } from '../../core/records/request';
import { canResume, type RunHeader, withRetriesFolded } from '../../core/records/state';
import type { StartOptions } from '../../core/service/choose-run';
import type { PanelAction } from '../../protocol/panel-actions';
import type { RunRef } from '../../protocol/worker';
import { notify, registerCommands, withoutIcons } from '../notify';
import type { Services } from '../services';
import { chosen, findWorkflows, matches, pickRoot, requireTrust, rootOf, WORKFLOWS } from '../workspace';
import { perform, revealStage } from './actions';
import { askForBranch, offerSetup } from './branches';
import { offerUndoBeforeRerun } from './changes';
import { askForInputs, type InputKind } from './inputs';
import { LastCodeEditor } from './last-code-editor';
import { once } from './once';
import { requestOf, resumeRun, showRun, startRun, startSaved } from './start';
import { answerGate } from './steering';
import type { FollowedRun } from './store';

const MOST_OFFERED = 200;

/** What a lens or a tree item hands to a command. */
export interface Target {
  workflow?: vscode.Uri;
  run?: RunRef;
  stage?: string;
}

async function pickWorkflow(
  wanted: (uri: vscode.Uri) => Promise<boolean> = async () => true,
  none = 'There is no workflow in this workspace yet.',
): Promise<vscode.Uri> {
  const all = await findWorkflows();
  const fits = await Promise.all(all.map(wanted));
  const items = all
    .filter((_, index) => fits[index])
    .map((uri) => ({
      label: path.basename(uri.fsPath, WORKFLOW_SUFFIX),
      description: path.dirname(vscode.workspace.asRelativePath(uri)),
      uri,
    }));
  if (!items.length)
    notify('info', none, { 'New Workflow': () => vscode.commands.executeCommand('crewdeck.newWorkflow') });
  return chosen(
    items.length > 1
      ? await vscode.window.showQuickPick(items, { placeHolder: 'Which workflow?', matchOnDescription: true })
      : items[0],
  ).uri;
}

export async function workflowFrom(target: Target | vscode.Uri | undefined): Promise<vscode.Uri> {
  const active = vscode.window.activeTextEditor?.document;
  return (
    (target instanceof vscode.Uri ? target : target?.workflow) ??
    (matches(WORKFLOWS, active) ? active.uri : pickWorkflow())
  );
}

/** The runs that a command from the palette offers, and what it says where there is none. */
const OFFERS = {
  any: { fits: () => true, none: 'There are no runs yet.' },
  stoppable: {
    fits: ({ status }: RunHeader) => status === 'running' || status === 'paused',
    none: 'No run is running or paused.',
  },
  onBranch: {
    fits: ({ branch, glance }: RunHeader) => branch !== undefined && !glance?.discarded,
    none: 'No run has a branch of its own.',
  },
  resumable: {
    fits: (header: RunHeader) => canResume(header) && header.status !== 'running' && header.status !== 'succeeded',
    none: 'No run is paused, failed or stopped.',
  },
};

/** From the palette there is no target, so the user chooses among the runs that fit. */
export async function runFrom(
  { runs, engine }: Services,
  target: Target | undefined,
  offer: keyof typeof OFFERS = 'any',
): Promise<FollowedRun> {
  if (target?.run) return runs.get(target.run);
  const root = await pickRoot();
  const listed = (await engine.worker.listRuns(root, MOST_OFFERED)).runs;
  const headers = withRetriesFolded(listed)
    .map(({ run }) => run)
    .filter(OFFERS[offer].fits);
  if (!headers.length) throw new Error(OFFERS[offer].none);
  const items = headers.map((header) => ({
    label: withoutIcons(runTitle(header)),
    description: [
      (header.name ?? header.branch) && header.workflow,
      new Date(header.startedAt).toLocaleString(),
      runWord(header),
    ]
      .filter(Boolean)
      .join(' · '),
    key: header.key,
  }));
  const options = { placeHolder: 'Which run?', matchOnDescription: true };
  return runs.get({
    root,
    key: chosen(items.length > 1 ? await vscode.window.showQuickPick(items, options) : items[0]).key,
  });
}

/** The lens or row that was clicked. */
function placeOf(target: Target | vscode.Uri | undefined): string | undefined {
  if (!target || target instanceof vscode.Uri) return target?.toString();
  return `${target.workflow?.toString() ?? target.run?.key} ${target.stage}`;
}

export function registerRunCommands(services: Services): vscode.Disposable {
  const { inspections, runs, engine } = services;
  const code = new LastCodeEditor();
  const startFile = (workflow: vscode.Uri, more: Partial<RunRequest>, options?: StartOptions): Promise<unknown> =>
    startRun(services, rootOf(workflow), { ...requestOf(workflow), ...more }, options);
  const start = (more: Partial<RunRequest>, options?: StartOptions) => async (target?: Target | vscode.Uri) =>
    startFile(await workflowFrom(target), more, options);
  const act =
    (action: (stage: string | undefined) => PanelAction, offer?: keyof typeof OFFERS) => async (target?: Target) =>
      perform(services, await runFrom(services, target, offer), action(target?.stage));

  const partly =
    (action: 'from' | 'only') =>
    async ({ workflow, stage }: Target): Promise<void> => {
      if (!workflow || !stage) return;
      requireTrust();
      const steering = { stage, action };
      const last = await runs.latestOf(rootOf(workflow), await inspections.of(workflow));
      if (!last || !canResume(last.state)) return void (await startFile(workflow, {}, { steering }));
      await offerUndoBeforeRerun(services, last, stage);
      await resumeRun(services, last, { steering });
    };

  async function startWithInputs(
    workflow: vscode.Uri,
    editor: vscode.TextEditor | undefined,
    first?: InputKind,
    options?: StartOptions,
  ): Promise<void> {
    const root = rootOf(workflow);
    const { inputs: names } = await inspections.of(workflow);
    const { request, forget } = await askForInputs(services, workflow, names, editor, first);
    await startSaved(services, root, { ...requestOf(workflow), ...request }, options, (run) => {
      forget();
      void showRun(run);
    });
  }

  const withInputs =
    (first?: InputKind) =>
    async (target?: Target): Promise<void> => {
      requireTrust();
      const editor = code.editor(target !== undefined);
      const hasInputs = async (uri: vscode.Uri): Promise<boolean> => (await inspections.of(uri)).inputs.length > 0;
      const workflow =
        target?.workflow ??
        (await pickWorkflow(hasInputs, "No workflow here declares 'inputs'. The starter 'Review a diff' does."));
      if (!(await hasInputs(workflow)))
        throw new Error(
          `${path.basename(workflow.fsPath)} declares no 'inputs', so nothing was run. Use Run Workflow.`,
        );
      await startWithInputs(workflow, editor, first);
    };

  async function runInBackground(target?: Target | vscode.Uri): Promise<void> {
    requireTrust();
    const editor = code.editor(true);
    await startWithInputs(await workflowFrom(target), editor, undefined, { detach: true });
  }

  async function runOnBranch(target?: Target | vscode.Uri): Promise<void> {
    requireTrust();
    const editor = code.editor(true);
    const workflow = await workflowFrom(target);
    const root = rootOf(workflow);
    const { inputs: names, name } = await inspections.of(workflow);
    const { request, forget } = await askForInputs(services, workflow, names, editor, undefined, true);
    const branch = await askForBranch(services, root, request.name ?? Object.values(request.inputs ?? {})[0] ?? name);
    await offerSetup(services, workflow);
    await startRun(services, root, { ...requestOf(workflow), ...request, ...branch }, { detach: true }, (run) => {
      forget();
      void showRun(run);
    });
  }

  const atGate = (approved: boolean) => async (target: Target) =>
    answerGate(services, await runFrom(services, target), target.stage ?? '', approved);

  const commands: Record<string, (target: never) => unknown> = {
    run: start({}),
    runMock: start({ mock: true }),
    runForced: start({}, { force: true }),
    runPlanOnly: start({ plan: true }),
    runInBackground,
    runOnBranch,
    applyBranch: act(() => ({ do: 'applyBranch' }), 'onBranch'),
    discardBranch: act(() => ({ do: 'discardBranch' }), 'onBranch'),
    openCheckout: act(() => ({ do: 'openCheckout' }), 'onBranch'),
    terminalInCheckout: act(() => ({ do: 'terminalInCheckout' }), 'onBranch'),
    runFrom: partly('from'),
    runOnly: partly('only'),
    runWithInputs: withInputs(),
    runOnSelection: withInputs('selection'),
    runOnDiff: withInputs('diff'),
    stop: act(() => ({ do: 'stop' }), 'stoppable'),
    resume: act(() => ({ do: 'resume' }), 'resumable'),
    exportReport: act(() => ({ do: 'exportReport' })),
    openChanges: act((stage) => ({ do: 'openChanges', stage })),
    undo: act((stage) => ({ do: 'undo', stage })),
    redo: act((stage) => ({ do: 'redo', stage })),
    openOutput: act((stage = '') => ({ do: 'open', file: { kind: 'output', stage } })),
    approveGate: atGate(true),
    rejectGate: atGate(false),
    revealStage: ({ workflow, stage }: Target) => workflow && revealStage(services, workflow, stage ?? ''),
  };
  const guarded = Object.entries(commands).map(([name, command]) => [
    name,
    (target: never) => once(engine, name, () => command(target), placeOf(target)),
  ]);
  return vscode.Disposable.from(code, registerCommands(Object.fromEntries(guarded)));
}
