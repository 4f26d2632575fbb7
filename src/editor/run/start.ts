import * as path from 'node:path';
import * as vscode from 'vscode';
import { realPath } from '../../core/files';
import type { RunRequest } from '../../core/run/request';
import type { Problem } from '../../core/syntax/problems';
import { listSome, plural } from '../../core/text';
import type { JobId, RunEnd, RunRef } from '../../protocol/worker';
import { toRange } from '../language/positions';
import { notify } from '../notify';
import type { Services } from '../services';
import { CONFIGS, chosen, matches, projectAt, requireTrust, rootOf, unsavedIn, uriOf, WORKFLOWS } from '../workspace';
import { type FollowedRun, isSameRun, refOf } from './store';

export type RunOptions = Omit<RunRequest, 'root' | 'file' | 'preferences'>;

/** Runs that this window started and has not seen end. Kept across a reload, to offer Resume. */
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
async function offerToSave(root: string): Promise<void> {
  const unsaved = unsavedIn(root);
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

/** Starts a job that makes a run, and by default opens its panel. */
export async function launch(
  services: Services,
  start: (job: JobId) => Promise<RunEnd>,
  onStarted: (run: RunRef) => unknown = showRun,
): Promise<RunEnd> {
  const { engine, runs } = services;
  const onRunStarted = (run: RunRef): void => {
    setOwn(services, run, true);
    runs.listChanged();
    onStarted(run);
  };
  const end = await engine.job({ onRunStarted }, start);
  if (end.kind === 'invalid') reportProblems(end.problems);
  return end;
}

export async function startWorkflow(
  services: Services,
  uri: vscode.Uri,
  options: RunOptions = {},
  root = rootOf(uri),
  onStarted?: (run: RunRef) => void,
): Promise<RunEnd> {
  requireTrust();
  await offerToSave(root);
  const end = await launch(
    services,
    (job) => services.engine.worker.run(job, { ...options, ...projectAt(root), file: realPath(uri.fsPath) }),
    onStarted,
  );
  if (end.kind === 'identical') {
    await showRun(end.run);
    notify('info', 'Nothing has changed since the last run, so its results stand.', {
      'Run It Anyway': () => startWorkflow(services, uri, { ...options, force: true }, root, onStarted),
    });
  }
  return end;
}

export function workflowOf({ root, state }: FollowedRun): vscode.Uri {
  if (!state.identity) throw new Error('This run was a single question, so it has no workflow.');
  return uriOf(path.resolve(root, state.identity));
}

/** Runs a run's workflow again in the same way and with the same inputs, drawing on that run. */
export function goOn(
  services: Services,
  run: FollowedRun,
  options: RunOptions = {},
  onStarted?: (run: RunRef) => void,
): Promise<RunEnd> {
  const { mockAsked: mock, planOnly, foreign } = run.state;
  return startWorkflow(
    services,
    workflowOf(run),
    { mock, planOnly, source: foreign ? undefined : run.key, ...options },
    run.root,
    onStarted,
  );
}
