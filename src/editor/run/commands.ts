import * as path from 'node:path';
import * as vscode from 'vscode';
import { WORKFLOW_SUFFIX } from '../../core/project';
import type { PanelAction } from '../../protocol/panel-actions';
import type { RunRef } from '../../protocol/worker';
import { notify, registerCommands } from '../notify';
import type { Services } from '../services';
import { chosen, findWorkflows, matches, pickRoot, requireTrust, rootOf, WORKFLOWS } from '../workspace';
import { perform, revealStage } from './actions';
import { offerUndoBeforeRerun } from './changes';
import { askForInputs, type InputKind } from './inputs';
import { goOn, type RunOptions, startWorkflow } from './start';
import { answerGate } from './steering';
import type { FollowedRun } from './store';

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

/** From the palette there is no target, so the user chooses among the runs that fit. */
export async function runFrom(
  { runs, engine }: Services,
  target: Target | undefined,
  status?: 'running',
): Promise<FollowedRun> {
  if (target?.run) return runs.get(target.run);
  const root = await pickRoot();
  const headers = (await engine.worker.listRuns(root, 50)).runs.filter((header) => !status || header.status === status);
  if (!headers.length) throw new Error(status ? 'No run is running.' : 'There are no runs yet.');
  const items = headers.map(({ name, key, startedAt, status: word }) => ({
    label: name,
    description: `${new Date(startedAt).toLocaleString()} · ${word}`,
    key,
  }));
  return runs.get({
    root,
    key: chosen(items.length > 1 ? await vscode.window.showQuickPick(items, { placeHolder: 'Which run?' }) : items[0])
      .key,
  });
}

export function registerRunCommands(services: Services): vscode.Disposable {
  const { inspections, runs } = services;
  const start = (options: RunOptions) => async (target?: Target | vscode.Uri) =>
    startWorkflow(services, await workflowFrom(target), options);
  const act = (action: (stage: string | undefined) => PanelAction, status?: 'running') => async (target?: Target) =>
    perform(services, await runFrom(services, target, status), action(target?.stage));

  const partly =
    (key: 'from' | 'only') =>
    async ({ workflow, stage }: Target): Promise<void> => {
      if (!workflow || !stage) return;
      requireTrust();
      const last = await runs.latestOf(rootOf(workflow), await inspections.of(workflow));
      if (last) await offerUndoBeforeRerun(services, last, stage);
      await (last ? goOn(services, last, { [key]: stage }) : startWorkflow(services, workflow, { [key]: stage }));
    };

  const withInputs =
    (first?: InputKind) =>
    async (target?: Target): Promise<void> => {
      requireTrust();
      const editor = vscode.window.activeTextEditor;
      const hasInputs = async (uri: vscode.Uri): Promise<boolean> => (await inspections.of(uri)).inputs.length > 0;
      const workflow =
        target?.workflow ??
        (await pickWorkflow(hasInputs, "No workflow here declares 'inputs'. The starter 'Review a diff' does."));
      await startWorkflow(services, workflow, {
        inputs: await askForInputs(services, rootOf(workflow), (await inspections.of(workflow)).inputs, editor, first),
      });
    };

  const atGate = (approved: boolean) => async (target: Target) =>
    answerGate(services, await runFrom(services, target), target.stage ?? '', approved);

  return registerCommands({
    run: start({}),
    runMock: start({ mock: true }),
    runForced: start({ force: true }),
    runPlanOnly: start({ planOnly: true }),
    runFrom: partly('from'),
    runOnly: partly('only'),
    runWithInputs: withInputs(),
    runOnSelection: withInputs('selection'),
    runOnDiff: withInputs('diff'),
    stop: act(() => ({ do: 'stop' }), 'running'),
    resume: act(() => ({ do: 'resume' })),
    exportReport: act(() => ({ do: 'exportReport' })),
    openChanges: act((stage) => ({ do: 'openChanges', stage })),
    undo: act((stage) => ({ do: 'undo', stage })),
    redo: act((stage) => ({ do: 'redo', stage })),
    openOutput: act((stage = '') => ({ do: 'open', file: { kind: 'output', stage } })),
    approveGate: atGate(true),
    rejectGate: atGate(false),
    revealStage: ({ workflow, stage }: Target) => workflow && revealStage(services, workflow, stage ?? ''),
  });
}
