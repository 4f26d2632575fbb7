import type { Client, RunOutcome } from '../core/service/client';
import { waitFor } from '../core/service/control';
import { asJson, events, findRun, foldersOf } from '../core/service/history';
import { currentProject, locateWorkflow, requestFor } from '../core/service/locate';
import {
  describeProgress,
  openPermissions,
  type Preview,
  type RunRef,
  type RunState,
  waitingGates,
} from '../core/service/model';
import * as runs from '../core/service/runs';
import { listSome } from '../core/text';
import { printProblems } from './problems';
import { type ResumeFlags, type RunFlags, readAmendment, readInputs } from './run-flags';
import { commandFor, reportEnd } from './run-report';
import { answer, answerJson, canAsk, cancelOnInterrupt, EXIT, nearby, type Question, question, say } from './terminal';
import { TerminalClient } from './terminal-client';

/** The shell brings its own signal and way of asking. */
export interface Terminal {
  signal: AbortSignal;
  ask: Question | undefined;
}

function ownTerminal({ json }: ResumeFlags): Terminal {
  return { signal: cancelOnInterrupt(), ask: canAsk() && !json ? question : undefined };
}

function describePreview(preview: Preview): string {
  const words = { run: 'would run', reuse: 'would be reused', 'leave out': 'is left out' };
  const lines = preview.stages.flatMap(({ id, wave, action, reason }, index) => [
    ...(wave === preview.stages[index - 1]?.wave ? [] : [`Wave ${wave}`]),
    `  ${id} ${words[action]}${reason && (action === 'run' ? `: ${reason}` : ` ${reason}`)}`,
  ]);
  if (preview.continues) lines.push(`The run ${preview.continues} would go on.`);
  if (preview.changed.length) lines.push(`Changed since the last run stopped: ${listSome(preview.changed, 20)}.`);
  if (preview.repeat) lines.push(`This is pass 1 of ${preview.repeat}.`);
  if (preview.couldResume)
    lines.push('With --resume, the finished stages of the last run would be kept although the code changed.');
  return [`Dry run of '${preview.workflow}'`, ...lines, `Resume advisory: ${preview.advisory}`].join('\n');
}

function reportDetached(run: RunRef, json: boolean | undefined): number {
  const { state } = events(run);
  if (json) answerJson(asJson(run, state));
  else answer(state.id);
  const where = state.background
    ? 'in the background'
    : 'in the terminal or window that was waiting with it, and ends if that is closed';
  say(`Run ID: ${state.id}\nIt runs ${where}. Follow it with: ${commandFor(run, state, 'wait')}`);
  return EXIT.done;
}

/** For a run that another process owns. Its gates can still be answered here. */
async function follow(first: RunRef, client: TerminalClient): Promise<{ run: RunRef; state: RunState }> {
  client.onNote(`Run ${events(first).state.id} goes on in the process that was waiting with it.`);
  for (;;) {
    const { run, state } = await waitFor(first, client.signal, client.showsPermissions);
    for (const { id } of openPermissions(state)) client.askFor(run, id);
    for (const { id, attempt } of waitingGates(state)) client.askAt(run, id, attempt);
    if (client.signal.aborted) client.onNote(`No longer waiting. Run ${state.id} goes on.`);
    if (client.signal.aborted || !client.isAttending()) return { run, state };
    await client.questionsOver();
  }
}

/** Shows a start of the engine as it happens, says how it ended, and gives the exit code. */
async function drive(
  root: string,
  flags: ResumeFlags,
  { signal, ask }: Terminal,
  begin: (client: Client) => Promise<RunOutcome>,
  describeIdentical: (state: RunState) => string,
): Promise<number> {
  const live = flags.live !== false && Boolean(process.stderr.isTTY) && process.env.TERM !== 'dumb';
  const client = new TerminalClient(root, signal, ask, live);
  let [outcome, state]: [RunOutcome, RunState?] = [{ kind: 'called off' }];
  try {
    outcome = await begin(client);
    if (outcome.kind === 'elsewhere' && !flags.detach)
      ({ run: outcome.run, state } = await follow(outcome.run, client));
    else if ('state' in outcome) ({ state } = outcome);
    await client.questionsOver();
  } finally {
    client.close();
  }
  if (outcome.kind === 'called off' || (outcome.kind === 'elsewhere' && state && signal.aborted)) return EXIT.cancelled;
  const { run, kind } = outcome;
  if (!state) return reportDetached(run, flags.json);
  if (flags.json) answerJson({ ...asJson(run, state), reused_whole: kind === 'identical' });
  else if (flags.detach) answer(state.id);
  if (kind !== 'identical') return reportEnd(run, state, kind === 'elsewhere');
  say(`${describeIdentical(state)}\nResults: ${nearby(foldersOf(run).results)}`);
  return EXIT.done;
}

export async function run(given: string | undefined, flags: RunFlags, terminal?: Terminal): Promise<number> {
  const { steering, budget } = readAmendment(flags);
  const { name, branch, base, withChanges, mock, plan, force, detach } = flags;
  const inputs = readInputs(flags);
  const { root, file, configFile } = locateWorkflow(given ?? flags.tasks, flags.config);
  const request = {
    ...requestFor(root, file, configFile),
    name,
    branch,
    base,
    withChanges,
    inputs,
    mock,
    plan,
    budget,
  };
  const options = { force, keepFinished: flags.resume, steering, detach };
  if (flags.dryRun) {
    const { warnings, ...preview } = await runs.previewStart({ root }, request, options);
    printProblems(warnings);
    if (flags.json) answerJson(preview);
    else answer(describePreview(preview));
    return EXIT.done;
  }
  return drive(
    root,
    flags,
    terminal ?? ownTerminal(flags),
    (client) => runs.start({ root }, request, options, client),
    (state) =>
      `Identical context detected: nothing has changed since run ${state.id} (${describeProgress(state)}). Use --force to run it again.`,
  );
}

export function resume(word: string, flags: ResumeFlags, terminal = ownTerminal(flags)): Promise<number> {
  const options = { amendment: readAmendment(flags), detach: flags.detach };
  const { root, key } = findRun(currentProject(), word);
  return drive(
    root,
    flags,
    terminal,
    (client) => runs.resume({ root }, key, options, client),
    ({ id }) => `Run ${id} has finished, so there is nothing to resume. With --from STAGE, part of it runs again.`,
  );
}
