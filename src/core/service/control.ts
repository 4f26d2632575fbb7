import { UserError } from '../errors';
import { runRecords } from '../records/history';
import { appendEvent, Journal, JournalReader } from '../records/journal';
import { describeOwner, lockRun, ownedRuns, ownerOf } from '../records/lock';
import { readManifest } from '../records/manifest';
import { RunRecord, type RunRef } from '../records/record';
import { answeredGates, canStop, openPermissions, type RunState, stageOf, waitingGates } from '../records/state';
import { answerContext } from '../run/approvals/answer-context';
import { recordEnd, STOP_REQUESTED } from '../run/end';
import { listSome } from '../text';
import { wait } from '../wait';
import { noteMasker } from './masker';
import { watch } from './permissions';

// What any process can do to a run without owning it. All of it goes through the run's journal.

const POLL_SECONDS = 0.05;
/** Longer than agents are given to end. */
const POLLS_UNTIL_SLOW = 70;
/** How long after one pass of a repeated workflow the next may take to show. */
const NEXT_PASS_MILLISECONDS = 10_000;

export interface GateReply {
  approved: boolean;
  note: string;
  /** That of the gate which the person was shown, where it may have opened again since. */
  attempt?: number;
}

export function requireIdle(record: RunRecord): void {
  const { status, id, workflow } = record.state;
  const owner = status === 'running' ? ownedRuns(record.folder.root).get(record.folder.key) : undefined;
  if (owner)
    throw new UserError(
      `Run ${id} of '${workflow}' is running: ${describeOwner(owner)}. Wait for it, or stop it.`,
      'owned',
    );
}

/** Records the answer. A run that `isOwned` goes on by itself; any other waits to be resumed. */
export async function answerGate(
  run: RunRef,
  id: string,
  { approved, note, attempt }: GateReply,
): Promise<{ state: RunState; isOwned: boolean }> {
  const record = RunRecord.get(run);
  // Before the slow part, so that the answer goes to the question that is open now.
  const seen = attempt ?? stageOf(record.state, id).attempt;
  const context = await answerContext(record, approved);
  record.refresh();
  const stage = stageOf(record.state, id);
  const already = (answer: { approved: boolean }): UserError =>
    new UserError(`'${id}' was already ${answer.approved ? 'approved' : 'rejected'}.`);
  if (stage.gate?.answer) throw already(stage.gate.answer);
  if (stage.status !== 'waiting') {
    const open = [...waitingGates(record.state), ...openPermissions(record.state)].map((each) => `'${each.id}'`);
    throw new UserError(
      `'${id}' is not a gate that is waiting. ${open.length ? `Waiting: ${listSome(open, 10)}.` : 'No gate of this run is.'}`,
    );
  }
  if (stage.outdated) throw new UserError(`'${id}' asks about an output that has changed since. Resume the run first.`);
  if (seen !== stage.attempt) throw new UserError(`'${id}' has opened again since you read it. Read it once more.`);
  const answer = { approved, note: noteMasker(record).mask(note), attempt: stage.attempt };
  appendEvent(record, { event_type: 'gate_answered', node_id: id, ...answer, ...context });
  // Of two answers at once the first counts, and the other must not be told that it did.
  const first = new JournalReader(record.folder.journal, record.offset)
    .read()
    .find((event) => event.event_type === 'gate_answered' && event.node_id === id);
  if (first?.event_type === 'gate_answered' && (first.approved !== approved || first.note !== answer.note))
    throw already(first);
  // An owner looks for answers once more after it lets go, so one of us always sees the other.
  const { lastStartedAt } = record.state;
  const hasOwner = isOwned(run);
  const { state } = record.refresh();
  return { state, isOwned: hasOwner || state.lastStartedAt !== lastStartedAt };
}

/** For the holder of the run's lock. */
export function abandon(record: RunRecord): RunState {
  const { state } = record.refresh(true);
  if (!canStop(state)) return state;
  const journal = new Journal(record.folder, state, record.offset);
  try {
    recordEnd(journal, { status: 'cancelled', reason: STOP_REQUESTED });
    return journal.state;
  } finally {
    journal.close();
  }
}

/** Ends a running run, or abandons a paused one. It returns once that is done, and says whether there was anything to do. */
export async function stop(
  run: RunRef,
  onSlow?: (pid: number) => void,
): Promise<{ state: RunState; stopped: boolean }> {
  const record = RunRecord.get(run);
  if (!canStop(record.state)) return { state: record.state, stopped: false };
  if (record.state.foreign) throw new UserError('Crewplane is running this. Stop it in its own terminal.');
  for (let polls = 0; ; polls++, await wait(POLL_SECONDS)) {
    const owner = ownerOf(record.folder);
    const hasOwner = owner !== undefined;
    if (owner && polls === POLLS_UNTIL_SLOW) onSlow?.(owner.pid);
    const { state } = record.refresh();
    if (!hasOwner && !canStop(state)) return { state, stopped: state.status === 'cancelled' };
    if (hasOwner) {
      // Each start clears the request, so it is made again if the run went on just then.
      if (canStop(state) && !state.stopRequested) appendEvent(record, { event_type: 'stop_requested' });
      continue;
    }
    const lock = await lockRun(record.folder);
    try {
      return { state: abandon(record), stopped: true };
    } finally {
      lock.release();
    }
  }
}

/** Whether nothing more will come of the run until a person acts. */
function hasComeToRest(record: RunRecord): boolean {
  const hasOwner = isOwned(record.ref);
  const { state } = record.refresh();
  const needsAnswer = waitingGates(state).length > 0;
  if (openPermissions(state).length) return true;
  // A gate that is all that is left pauses the run in a moment, which is worth waiting for.
  if (state.status === 'running')
    return needsAnswer && [...state.stages.values()].some(({ calls }) => calls.at(-1)?.status === 'running');
  if (!hasOwner) return true;
  const isAboutToGoOn = state.stopRequested || state.resumeRequest || (!needsAnswer && answeredGates(state).length);
  return state.status === 'paused' && !isAboutToGoOn && readManifest(record.folder)?.status === 'paused';
}

async function nextPass({ state, folder }: RunRecord, signal: AbortSignal): Promise<RunRecord | undefined> {
  const { status, request, facts, endedAt = 0, workflow, identity, name } = state;
  const pass = (request.pass ?? 1) + 1;
  if (status !== 'succeeded' || pass > (facts.passes ?? 1)) return undefined;
  for (; ; await wait(POLL_SECONDS, signal)) {
    let next: RunRecord | undefined;
    for (const later of runRecords(folder.root, { name: workflow, identity })) {
      if (later.folder.key === folder.key) break;
      if (later.brief.pass === pass && later.brief.name === name) next = later;
    }
    if (next || signal.aborted || Date.now() > endedAt + NEXT_PASS_MILLISECONDS) return next;
  }
}

/**
 * Returns when the run, with any later passes, has ended or needs a person, or else when `signal` aborts.
 * With `isWatching`, a person is there to answer its agents.
 */
export async function waitFor(
  run: RunRef,
  signal: AbortSignal,
  isWatching = false,
): Promise<{ run: RunRef; state: RunState }> {
  const record = RunRecord.get(run);
  const stopWatching = isWatching ? watch(run) : undefined;
  while (!hasComeToRest(record) && !signal.aborted) await wait(POLL_SECONDS, signal);
  stopWatching?.();
  const next = await nextPass(record, signal);
  return next ? waitFor(next.ref, signal, isWatching) : { run, state: record.state };
}

/** Whether some process is working on the run, or waiting at its pause to go on with it. */
export function isOwned({ root, key }: RunRef): boolean {
  return ownedRuns(root).has(key);
}
