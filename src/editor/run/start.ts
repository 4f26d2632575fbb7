import * as path from 'node:path';
import * as vscode from 'vscode';
import { posixRelative, realPath } from '../../core/files';
import type { Amendment, BranchRequest, RunRequest } from '../../core/records/request';
import type { StartOptions } from '../../core/service/choose-run';
import type { Problem } from '../../core/syntax/problems';
import { listSome, plural } from '../../core/text';
import type { JobId, RunEnd, RunRef, WorkerErrorCause } from '../../protocol/worker';
import { toRange } from '../language/positions';
import { notify } from '../notify';
import type { Services } from '../services';
import { CONFIGS, chosen, matches, projectAt, requireTrust, rootOf, unsavedIn, uriOf, WORKFLOWS } from '../workspace';
import { type FollowedRun, isSameRun, refOf } from './store';

/** Runs that were started here and whose end has not been announced. Kept across a reload, to say what became of them. */
const OWN_RUNS = 'ownRuns';

export function ownRuns({ context }: Services): RunRef[] {
  return context.workspaceState.get<RunRef[]>(OWN_RUNS, []);
}

export function setOwn(services: Services, run: RunRef, own: boolean): void {
  const others = ownRuns(services).filter((each) => !isSameRun(each, run));
  void services.context.workspaceState.update(OWN_RUNS, own ? [...others, refOf(run)] : others);
}

export function showRun(run: RunRef, stage?: string): Thenable<unknown> {
  return vscode.commands.executeCommand('crewdeck.showRun', { run: refOf(run), stage });
}

/** A run reads from disk, and so do its agents. */
export function offerToSave(...roots: string[]): Promise<void> {
  return offerToSaveThese([...new Set(roots.flatMap(unsavedIn))]);
}

/** On a branch of its own, a run reads nothing of the user's but its workflow, unless it takes their changes along. */
export function offerToSaveFor(root: string, { branch, withChanges }: BranchRequest): Promise<void> {
  const readsAll = branch === undefined || withChanges;
  return offerToSaveThese(unsavedIn(root).filter((document) => readsAll || matches([WORKFLOWS, CONFIGS], document)));
}

async function offerToSaveThese(unsaved: vscode.TextDocument[]): Promise<void> {
  if (!unsaved.length) return;
  const own = unsaved.some((document) => matches([WORKFLOWS, CONFIGS], document));
  const detail = `${listSome(unsaved.map(({ fileName }) => path.basename(fileName)))}\n\n${own ? 'The run reads workflows' : 'Agents read files'} from disk.`;
  const choice = chosen(
    await vscode.window.showWarningMessage(
      'Save your changes before the run?',
      { modal: true, detail },
      'Save and Run',
      'Run Without Saving',
    ),
  );
  if (choice === 'Save and Run' && !(await Promise.all(unsaved.map((document) => document.save()))).every(Boolean))
    throw new Error('A file could not be saved, so nothing was run.');
}

function reportProblems(problems: readonly Problem[]): void {
  const [first, ...others] = problems.filter(({ severity }) => severity === 'error');
  if (!first) return;
  const place = `${path.basename(first.location.file)}, line ${first.location.start.line + 1}`;
  notify(
    'error',
    `The workflow cannot run. ${place}: ${first.message}${others.length ? ` (and ${plural(others.length, 'more problem')})` : ''}`,
    {
      'Go to Problem': () =>
        vscode.window.showTextDocument(uriOf(first.location.file), { selection: toRange(first.location) }),
      'Set Up Agents': first.code === 'not-installed' && (() => vscode.commands.executeCommand('crewdeck.setUpAgents')),
    },
  );
}

/** Starts a job that runs or resumes a run, and by default opens its panel. */
export async function launch(
  services: Services,
  start: (job: JobId) => Promise<RunEnd>,
  onStarted: (run: RunRef) => unknown = showRun,
): Promise<RunEnd> {
  const { engine, runs } = services;
  let isShown = false;
  const onRunStarted = (run: RunRef): void => {
    setOwn(services, run, true);
    runs.listChanged();
    // A run that goes on by itself must not reopen a panel that the user closed.
    if (!isShown) onStarted(run);
    isShown = true;
  };
  const end = await engine.job({ onRunStarted }, start).catch((error: Error): RunEnd => {
    const { code }: Partial<WorkerErrorCause> = Object(error.cause);
    if (code !== 'owned') throw error;
    // Which process has which lock is of use in a terminal.
    engine.log.info(error.message);
    notify('warning', 'That was not started: the run is already under way, or has just changed.', {
      'Show Run': () => vscode.commands.executeCommand('crewdeck.showRun'),
    });
    return { kind: 'called off' };
  });
  if (end.kind === 'invalid') reportProblems(end.problems);
  if (end.kind === 'elsewhere' && !isShown) {
    const { status, background } = (await runs.get(end.run)).state;
    if (background && (status === 'running' || status === 'paused')) setOwn(services, end.run, true);
    runs.listChanged();
    onStarted(end.run);
  }
  return end;
}

export const startRun: typeof startSaved = async (services, root, request, ...rest) => {
  requireTrust();
  await offerToSaveFor(root, request);
  return startSaved(services, root, request, ...rest);
};

/** For a caller that has already offered to save. */
export async function startSaved(
  services: Services,
  root: string,
  request: RunRequest,
  options: StartOptions = {},
  onStarted?: (run: RunRef) => void,
): Promise<RunEnd> {
  const end = await launch(
    services,
    (job) => services.engine.worker.start(job, projectAt(root), request, options),
    onStarted,
  );
  if (end.kind === 'identical') {
    await showRun(end.run);
    notify('info', 'Nothing has changed since the last run, so its results stand.', {
      'Run It Anyway': () => startRun(services, root, request, { ...options, force: true }, onStarted),
    });
  }
  return end;
}

export function requestOf(workflow: vscode.Uri): RunRequest {
  return { workflow: posixRelative(rootOf(workflow), realPath(workflow.fsPath)) };
}

export function workflowOf({ root, state }: FollowedRun): vscode.Uri {
  if (!state.identity) throw new Error('This run was a single question, so it has no workflow.');
  return uriOf(path.resolve(root, state.identity));
}

export async function resumeRun(
  services: Services,
  run: FollowedRun,
  amendment?: Amendment,
  onStarted?: () => unknown,
): Promise<void> {
  requireTrust();
  await offerToSaveFor(run.root, run.state);
  await resumeSaved(services, run, amendment, onStarted);
}

/** Goes on with a run under its own id. One that was sent to the background stays there. */
export async function resumeSaved(
  services: Services,
  run: FollowedRun,
  amendment?: Amendment,
  onStarted: () => unknown = () => showRun(run),
): Promise<void> {
  const options = { amendment, detach: run.state.background };
  const end = await launch(
    services,
    (job) => services.engine.worker.resume(job, projectAt(run.root), run.key, options),
    onStarted,
  );
  if (end.kind === 'identical') notify('info', 'This run has finished, and none of its results is outdated.');
}

/** A new run of the same request, which reuses nothing. */
export function runAgain(services: Services, { root, state }: FollowedRun): Promise<RunEnd> {
  const { workflow, name, config, inputs, mock, plan } = state.request;
  return startRun(
    services,
    root,
    { workflow, name, config, inputs, mock, plan },
    { force: true, detach: state.background },
  );
}
