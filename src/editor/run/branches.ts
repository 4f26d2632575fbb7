import * as vscode from 'vscode';
import { runTitle, whyNothingToApply } from '../../core/records/describe';
import type { BranchRequest } from '../../core/records/request';
import { reopenableCall } from '../../core/records/state';
import { listSome, plural } from '../../core/text';
import { continueInTerminal } from '../agents';
import { inert, notify } from '../notify';
import type { Services } from '../services';
import { chosen, requireTrust, rootOf } from '../workspace';
import { undo, unsavedPaths } from './changes';
import { type FollowedRun, refOf } from './store';

const SETUP_OFFERED = 'setupOffered';
const TAKE_ALONG = { iconPath: new vscode.ThemeIcon('git-stash-apply'), tooltip: 'Take Uncommitted Changes Along' };
const LEAVE_OUT = { iconPath: new vscode.ThemeIcon('discard'), tooltip: 'Leave Uncommitted Changes Out' };

/** `about` is what the name is suggested from. */
export async function askForBranch({ engine }: Services, root: string, about: string): Promise<BranchRequest> {
  const { name, uncommitted: onDisk } = await engine.worker.suggestBranch(root, about);
  const uncommitted = [...new Set([...unsavedPaths({ root }), ...onDisk])];
  const box = Object.assign(vscode.window.createInputBox(), {
    title: 'Run on a New Branch',
    placeholder: 'The name of the branch',
    value: name,
    ignoreFocusOut: true,
  });
  let withChanges = false;
  const describe = (): void => {
    const changes = `Your uncommitted changes ${withChanges ? 'go along' : 'stay out'}: ${listSome(uncommitted, 3)}.`;
    box.prompt = inert(uncommitted.length ? changes : 'It starts from HEAD, in a checkout of its own.');
    box.buttons = uncommitted.length ? [withChanges ? LEAVE_OUT : TAKE_ALONG] : [];
  };
  const answer = new Promise<string | undefined>((resolve) => {
    box.onDidTriggerButton(() => {
      withChanges = !withChanges;
      describe();
    });
    box.onDidChangeValue(() => Object.assign(box, { validationMessage: undefined }));
    box.onDidAccept(async () => {
      const branch = box.value.trim();
      box.validationMessage = await engine.worker.faultInBranch(root, branch);
      if (!box.validationMessage) resolve(branch);
    });
    box.onDidHide(() => resolve(undefined));
  });
  describe();
  box.show();
  const branch = chosen(await answer.finally(() => box.dispose()));
  return { branch, withChanges: withChanges || undefined };
}

/** Once for each workflow that has no `setup`, in a project with a lockfile. */
export async function offerSetup({ engine, context, inspections }: Services, workflow: vscode.Uri): Promise<void> {
  const offered = context.workspaceState.get<string[]>(SETUP_OFFERED, []);
  if (offered.includes(workflow.toString()) || (await inspections.of(workflow)).hasSetup) return;
  const setup = await engine.worker.suggestSetup(rootOf(workflow));
  const document = await vscode.workspace.openTextDocument(workflow);
  const nodes = document.getText().search(/^nodes:/m);
  if (!setup || nodes === -1) return;
  const choice = chosen(
    await vscode.window.showInformationMessage(
      `Add 'setup: ${setup.command}' to this workflow?`,
      {
        modal: true,
        detail: `A new checkout has no installed packages, and this project has a ${setup.lockfile}. The command runs once in each checkout.`,
      },
      'Add Setup',
      'Run Without',
    ),
  );
  await context.workspaceState.update(SETUP_OFFERED, [...offered, workflow.toString()]);
  if (choice !== 'Add Setup') return;
  const edit = new vscode.WorkspaceEdit();
  edit.insert(workflow, document.positionAt(document.getText().search(/^nodes:/m)), `setup: ${setup.command}\n`);
  if (!(await vscode.workspace.applyEdit(edit)) || !(await document.save()))
    throw new Error('The workflow could not be changed, so nothing was run.');
}

/** What can be done with a run's own branch. */
const BRANCH_ACTIONS = {
  async applyBranch(services, run) {
    const { branch } = run.state;
    const detail = 'It is merged with your own changes, all or nothing. Nothing is committed, and you can undo it.';
    chosen(
      await vscode.window.showWarningMessage(
        `Apply the work on '${branch}' to your project?`,
        { modal: true, detail },
        'Apply',
      ),
    );
    const files = await services.engine.worker.apply(refOf(run), undefined, unsavedPaths(run));
    if (!files.length) return notify('info', whyNothingToApply(run.state));
    services.runs.listChanged();
    notify('info', `Applied ${plural(files.length, 'file')} to the project.`, {
      'Undo…': () => undo(services, run, { redo: false }),
    });
  },
  async discardBranch({ engine, runs }, run) {
    const detail = `Its checkout and the branch '${run.state.branch}' are removed. What you have applied stays in your project.`;
    chosen(
      await vscode.window.showWarningMessage(`Discard '${runTitle(run.state)}'?`, { modal: true, detail }, 'Discard'),
    );
    const commits = (await engine.worker.discard(refOf(run))).map((commit) => commit.slice(0, 12));
    runs.listChanged();
    if (commits.length)
      notify('info', `Discarded. Until Git collects it, the work is commit ${commits.join(' and commit ')}.`);
  },
  async openCheckout({ engine }, run) {
    const folder = vscode.Uri.file(await engine.worker.enterCheckout(refOf(run)));
    await vscode.commands.executeCommand('vscode.openFolder', folder, { forceNewWindow: true });
  },
  async terminalInCheckout(services, run) {
    const { state } = run;
    const cwd = await services.engine.worker.enterCheckout(refOf(run));
    const calls = [...state.stages.values()].flatMap(
      (stage) => (stage.changeSets.length && reopenableCall(state, stage)) || [],
    );
    const call = state.status === 'running' ? undefined : calls.at(-1);
    const inShell = (): void => vscode.window.createTerminal({ name: runTitle(state), cwd }).show();
    if (call) await continueInTerminal(services, run.root, call.agent, call.session?.id, cwd).catch(inShell);
    else inShell();
  },
} satisfies Record<string, (services: Services, run: FollowedRun) => Promise<void>>;

export function actOnBranch(services: Services, run: FollowedRun, action: keyof typeof BRANCH_ACTIONS): Promise<void> {
  requireTrust();
  return BRANCH_ACTIONS[action](services, run);
}
