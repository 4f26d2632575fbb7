import * as vscode from 'vscode';
import { describeProgress } from '../../core/records/describe';
import { hasAnsweredGate, waitingGates } from '../../core/records/state';
import { clip, plural } from '../../core/text';
import type { PanelAction } from '../../protocol/panel-actions';
import { type Choices, notify, reportErrors } from '../notify';
import type { Services } from '../services';
import { isBusy, workspaceRoots } from '../workspace';
import { perform } from './actions';
import { goOn, ownRuns, setOwn, showRun } from './start';
import { answerGate } from './steering';
import { type FollowedRun, isSameRun, type RunChange, refOf } from './store';

const LOOKOUT_MILLISECONDS = 1000;

/** A run that goes on by itself must not reopen a panel that the user closed. */
const stayInBackground = (): void => undefined;

function showStatus(item: vscode.StatusBarItem, all: readonly FollowedRun[]): void {
  const waiting = all.filter(({ state }) => waitingGates(state).length || state.pause?.reason === 'budget');
  const running = all.filter(({ state }) => state.status === 'running');
  const run = waiting[0] ?? running[0];
  if (!run) {
    item.hide();
    return;
  }
  const name = clip(run.state.name, 30).replaceAll('$(', '(');
  item.text = waiting.length
    ? `$(bell) ${name} is waiting for you`
    : `$(sync~spin) ${running.length > 1 ? plural(running.length, 'run') : `${name}: ${describeProgress(run.state)}`}`;
  item.command = { title: 'Show Run', command: 'crewdeck.showRun', arguments: [{ run: refOf(run) }] };
  item.show();
}

/** The status bar, what is said when a run ends or needs the user, and going on once a gate is answered. */
export function registerRunNotices(services: Services): vscode.Disposable {
  const { runs, engine } = services;
  const item = vscode.window.createStatusBarItem('crewdeck.runs', vscode.StatusBarAlignment.Left);
  item.name = 'Crewdeck runs';
  let fromEarlierWindow = ownRuns(services);
  const continuing = new Set<FollowedRun>();
  const announced = new Set<string>();

  /** A notification would only cover the panel that already says the same. */
  function isInView(run: FollowedRun): boolean {
    return vscode.window.state.focused && [...runs.pinned].some((pin) => pin.visible && isSameRun(pin.run, run));
  }

  function announceEnd(run: FollowedRun): void {
    const inView = isInView(run);
    const { status, name, stages, error } = run.state;
    const act = (action: PanelAction) => () => perform(services, run, action);
    const failed = [...stages.values()].find((stage) => stage.status === 'failed');
    const show: Choices = { Show: () => showRun(run, failed?.id) };
    const cutOff =
      status === 'interrupted' || (status === 'cancelled' && fromEarlierWindow.some((each) => isSameRun(each, run)));
    setOwn(services, run, false);
    if (cutOff)
      notify('warning', `'${name}' was interrupted after ${describeProgress(run.state)}.`, {
        Resume: Boolean(run.state.identity) && act({ do: 'resume' }),
        ...show,
      });
    else if (status === 'failed' && !inView)
      notify(
        'error',
        `'${name}' failed${failed ? ` in ${failed.id}` : ''}. ${clip(failed?.error ?? error ?? '', 300)}`,
        show,
      );
    else if (status === 'succeeded' && !inView) {
      notify('info', `'${name}' finished: ${describeProgress(run.state)}${run.state.mock ? ' (mock)' : ''}.`, show);
    }
  }

  function announceOnce(run: FollowedRun, what: string, message: string, choices: Choices): void {
    if (announced.has(`${run.key} ${what}`)) return;
    announced.add(`${run.key} ${what}`);
    if (!isInView(run)) notify('info', message, choices);
  }

  function onChange({ run }: RunChange): void {
    showStatus(item, runs.all);
    const { state } = run;
    if (state.status === 'running') continuing.delete(run);
    if (engine.closing || !ownRuns(services).some((each) => isSameRun(each, run))) return;
    if (state.status === 'paused') fromEarlierWindow = fromEarlierWindow.filter((each) => !isSameRun(each, run));
    for (const { id, key, timesSentBack, attempt } of waitingGates(state)) {
      announceOnce(run, `${id} ${timesSentBack} ${key}`, `'${state.name}' is waiting for you at ${id}.`, {
        Review: () => showRun(run, id),
        Approve: () => answerGate(services, run, id, true, { attempt }),
        'Reject…': () => answerGate(services, run, id, false, { attempt }),
      });
    }
    if (state.pause?.reason === 'budget')
      announceOnce(run, `budget ${state.endedAt}`, `'${state.name}' is paused. ${state.pause.message}`, {
        'Raise Budget…': () => perform(services, run, { do: 'raiseBudget' }),
      });
    else if (state.status === 'paused') {
      if (!hasAnsweredGate(state) || continuing.has(run) || !vscode.workspace.isTrusted) return;
      continuing.add(run);
      void reportErrors(() => engine.whenIdle(run).then(() => goOn(services, run, {}, stayInBackground))).finally(() =>
        continuing.delete(run),
      );
    } else if (state.status !== 'running') announceEnd(run);
  }

  for (const run of fromEarlierWindow) runs.get(run).catch(() => setOwn(services, run, false));
  // Until a terminal starts a run, there is no reason to start the worker.
  const lookout = setInterval(() => {
    for (const root of workspaceRoots()) if (!runs.roots.has(root) && isBusy(root)) runs.watch(root);
  }, LOOKOUT_MILLISECONDS);
  return vscode.Disposable.from({ dispose: () => clearInterval(lookout) }, item, runs.onDidChange(onChange));
}
