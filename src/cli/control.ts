import { answerGate, stop, waitFor } from '../core/service/control';
import { asJson, findRun } from '../core/service/history';
import { currentProject } from '../core/service/locate';
import { describePermission, describeProgress, openPermissions, runWord } from '../core/service/model';
import { answerPermission } from '../core/service/permissions';
import { askForPermission } from './permissions';
import { commandFor, reportEnd } from './run-report';
import { answerJson, canAsk, cancelOnInterrupt, EXIT, question, say, UsageError } from './terminal';

export async function answerFromCommandLine(
  word: string,
  stage: string,
  approved: boolean,
  { message: note = '', always }: { message?: string; always?: boolean },
): Promise<number> {
  const run = findRun(currentProject(), word);
  // No stage's id holds a colon.
  if (stage.includes(':')) {
    const request = await answerPermission(run, stage, approved ? (always ? 'always' : 'once') : 'deny');
    say(`${approved ? 'Allowed' : 'Denied'}. ${describePermission(request)}`);
    return EXIT.done;
  }
  if (always) throw new UsageError("--always is for an agent's request for permission, not for a gate.");
  const { state, isOwned } = await answerGate(run, stage, { approved, note });
  const next = isOwned
    ? `The run goes on by itself. Follow it with: ${commandFor(run, state, 'wait')}`
    : `Go on with: ${commandFor(run, state, 'resume')}`;
  say(`${approved ? 'Approved' : 'Rejected'} '${stage}'. ${next}`);
  return EXIT.done;
}

export async function stopRun(word: string): Promise<number> {
  const run = findRun(currentProject(), word);
  const { state, stopped } = await stop(run, (pid) =>
    say(`Waiting for process ${pid}, which owns the run. If it is suspended, let it continue.`),
  );
  if (!stopped) say(`Run ${state.id} has already ended (${runWord(state)}), so there is nothing to stop.`);
  else say(`Stopped run ${state.id} after ${describeProgress(state)}. Its changes stay.`);
  return EXIT.done;
}

export async function waitForRun(word: string, { json }: { json?: boolean }): Promise<number> {
  const signal = cancelOnInterrupt();
  const [first, isWatching] = [findRun(currentProject(), word), canAsk() && !json];
  let { run, state } = await waitFor(first, signal, isWatching);
  while (isWatching && !signal.aborted && openPermissions(state).length) {
    for (const { id } of openPermissions(state)) await askForPermission(run, id, question, signal);
    ({ run, state } = await waitFor(first, signal, isWatching));
  }
  if (signal.aborted) {
    say(`No longer waiting. Run ${state.id} goes on.`);
    return EXIT.cancelled;
  }
  if (json) answerJson(asJson(run, state));
  return reportEnd(run, state, true);
}
