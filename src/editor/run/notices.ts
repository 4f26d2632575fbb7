import * as vscode from 'vscode';
import { describeProgress, runTitle, runWord } from '../../core/records/describe';
import { canResume, needsPerson, openPermissions, waitingGates } from '../../core/records/state';
import { clip, plural } from '../../core/text';
import type { PanelAction } from '../../protocol/panel-actions';
import { type Choices, notify, withoutIcons } from '../notify';
import type { Services } from '../services';
import { isBusy, workspaceRoots } from '../workspace';
import { perform } from './actions';
import { ownRuns, setOwn, showRun } from './start';
import { answerGate } from './steering';
import { type FollowedRun, isSameRun, type RunChange, refOf } from './store';

const LOOKOUT_MILLISECONDS = 1000;

function showStatus(item: vscode.StatusBarItem, all: readonly FollowedRun[]): void {
  const waiting = all.filter(({ state }) => needsPerson(state));
  const running = all.filter(({ state }) => state.status === 'running');
  const run = waiting[0] ?? running[0];
  if (!run) {
    item.hide();
    return;
  }
  const name = withoutIcons(clip(runTitle(run.state), 30));
  item.text = waiting.length
    ? `$(bell) ${waiting.length > 1 ? `${waiting.length} runs are` : `${name} is`} waiting for you`
    : `$(sync~spin) ${running.length > 1 ? plural(running.length, 'run') : `${name}: ${run.state.stopRequested ? runWord(run.state) : describeProgress(run.state)}`}`;
  item.command = { title: 'Show Run', command: 'crewdeck.showRun', arguments: [{ run: refOf(run) }] };
  item.show();
}

/** The status bar, and what is said when a run ends or needs the user. */
export function registerRunNotices(services: Services): vscode.Disposable {
  const { runs, engine } = services;
  const item = vscode.window.createStatusBarItem('crewdeck.runs', vscode.StatusBarAlignment.Left);
  item.name = 'Crewdeck runs';
  const announced = new Set<string>();

  /** A notification would only cover the panel that already says the same. */
  function isInView(run: FollowedRun): boolean {
    return vscode.window.state.focused && [...runs.pinned].some((pin) => pin.visible && isSameRun(pin.run, run));
  }

  function announceEnd(run: FollowedRun): void {
    const inView = isInView(run);
    const { status, stages, error, cancelReason } = run.state;
    const name = runTitle(run.state);
    const act = (action: PanelAction) => () => perform(services, run, action);
    const failed = [...stages.values()].find((stage) => stage.status === 'failed');
    const show: Choices = { Show: () => showRun(run, failed?.id) };
    const cutOff = status === 'interrupted' || cancelReason === 'external_cancellation';
    setOwn(services, run, false);
    if (cutOff)
      notify('warning', `'${name}' was interrupted after ${describeProgress(run.state)}.`, {
        Resume: canResume(run.state) && act({ do: 'resume' }),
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

  function onChange({ run, before }: RunChange): void {
    showStatus(item, runs.all);
    const { state } = run;
    const isOwn = ownRuns(services).some((each) => isSameRun(each, run));
    // A terminal speaks for its own run, but a background run has nobody else to.
    if (engine.closing || !(isOwn || state.background)) return;
    const title = runTitle(state);
    for (const { id, attempt } of waitingGates(state)) {
      announceOnce(run, `${id} ${attempt}`, `'${title}' is waiting for you at ${id}.`, {
        Review: () => showRun(run, id),
        Approve: () => answerGate(services, run, id, true, { attempt }),
        'Reject…': () => answerGate(services, run, id, false, { attempt }),
      });
    }
    for (const { id, stage, agent, tool } of openPermissions(state))
      announceOnce(run, id, `In '${title}', ${agent} asks to use ${tool}.`, { Review: () => showRun(run, stage) });
    if (state.pause?.budget)
      announceOnce(run, `budget ${state.endedAt}`, `'${title}' is paused. ${state.pause.message}`, {
        'Raise Budget…': () => perform(services, run, { do: 'raiseBudget' }),
      });
    const hasEnded = state.status !== 'running' && state.status !== 'paused';
    if (hasEnded && (isOwn || (before && before.endedAt !== state.endedAt))) announceEnd(run);
  }

  for (const run of ownRuns(services)) runs.get(run).catch(() => setOwn(services, run, false));
  // Until a terminal starts a run, there is no reason to start the worker.
  const lookout = setInterval(() => {
    for (const root of workspaceRoots()) if (!runs.roots.has(root) && isBusy(root)) runs.watch(root);
  }, LOOKOUT_MILLISECONDS);
  return vscode.Disposable.from({ dispose: () => clearInterval(lookout) }, item, runs.onDidChange(onChange));
}
