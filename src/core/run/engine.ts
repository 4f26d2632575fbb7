import { describeError } from '../errors';
import { writeNew } from '../files';
import type { Journal } from '../records/journal';
import { localTime, RunFolder } from '../records/layout';
import { acquireLock, type Lock } from '../records/lock';
import { readManifest, writeManifest } from '../records/manifest';
import type { RunState } from '../records/state';
import { failureMessage, summaryLines } from '../records/summary';
import { listSome } from '../text';
import { exportBranches } from './branches';
import type { Run } from './context';
import { type Loaded, loadForRun } from './load';
import { openRun } from './open-run';
import { Keys } from './reuse/keys';
import { identicalRun, type Prepared, prepare, reusedStages } from './reuse/prepare';
import { checkResultsUntouched } from './review/drift';
import { type Ending, Scheduler } from './scheduler';

const POLL_MILLISECONDS = 100;

/** How a front end takes part in a run. */
export interface RunHooks {
  /** A string as its reason is recorded as why the run was cancelled. */
  signal: AbortSignal;
  /** Asked where the last run failed and the code has changed since. Undefined calls the run off. */
  askToResume?(question: { runId: string; changed: string[]; stages: string[] }): Promise<boolean | undefined>;
  onStart?(folder: RunFolder, journal: Journal): void;
  /** For what is said outside any journal. */
  onNote?(message: string): void;
  turn?: Run['turn'];
}

export type RunOutcome = { kind: 'ran' | 'identical'; folder: RunFolder; state: RunState } | { kind: 'called off' };

/** Runs a workflow to its end or its next pause, as many times over as it asks for. */
export async function runWorkflow(loaded: Loaded, hooks: RunHooks): Promise<RunOutcome> {
  const passes = loaded.graph.repeat ?? 1;
  for (let current = loaded; ; ) {
    const outcome = await runOnce(current, hooks);
    if (outcome.kind !== 'ran' || outcome.state.status !== 'succeeded' || passes === 1) return outcome;
    // A pass that paused may have been any of them.
    const pass = (readManifest(outcome.folder)?.pass ?? 1) + 1;
    if (pass > passes) return outcome;
    current = { ...loadForRun({ ...loaded.request, force: true }), pass };
  }
}

async function runOnce(loaded: Loaded, hooks: RunHooks): Promise<RunOutcome> {
  const { graph, agents, request } = loaded;
  const keys = new Keys(agents, Boolean(request.planOnly), true);
  const signature = keys.signature(graph);
  const lock = await acquireLock(request.root, { name: graph.name, identity: graph.identity, signature });
  let prepared: Prepared | undefined;
  try {
    prepared = await prepare(loaded, keys, false);
    if (!(await settleResume(prepared, hooks)) || hooks.signal.aborted) return { kind: 'called off' };
    const identical = identicalRun(prepared);
    if (!identical) return await execute(loaded, prepared, keys, signature, lock, hooks);
    const results = new Map(
      [...prepared.decisions].flatMap(([id, decision]) =>
        decision.action === 'reuse' ? [[id, decision.result] as const] : [],
      ),
    );
    for (const line of await exportBranches(graph, prepared.worktrees, identical.folder, results)) hooks.onNote?.(line);
    return { kind: 'identical', folder: identical.folder, state: identical.state };
  } finally {
    await prepared?.checkpoints?.close().catch(() => undefined);
    lock.release();
  }
}

async function settleResume(prepared: Prepared, { askToResume, onNote }: RunHooks): Promise<boolean> {
  const { ifResumed, last, changed } = prepared;
  if (!ifResumed || !last) return true;
  if (!askToResume) {
    const again = reusedStages(ifResumed).filter((id) => prepared.decisions.get(id)?.action !== 'reuse');
    onNote?.(
      `Run ${last.folder.id} did not finish, and the code has changed since (${listSome(changed, 3)}). To run again: ${listSome(again)}. With --resume, their results would be kept.`,
    );
    return true;
  }
  const answer = await askToResume({ runId: last.folder.id, changed, stages: reusedStages(ifResumed) });
  if (answer) Object.assign(prepared, { decisions: ifResumed, trust: 'asked' });
  return answer !== undefined;
}

async function execute(
  loaded: Loaded,
  prepared: Prepared,
  keys: Keys,
  signature: string,
  lock: Lock,
  hooks: RunHooks,
): Promise<RunOutcome> {
  const { graph, request } = loaded;
  const paused = prepared.trust === 'continuing' ? prepared.last : undefined;
  const folder = paused?.folder ?? RunFolder.create(request.root, graph.name);
  lock.claim(folder);
  const reused = reusedStages(prepared.decisions).length;
  if ((graph.repeat ?? 1) > 1) hooks.onNote?.(`Pass ${paused?.manifest.pass ?? loaded.pass ?? 1} of ${graph.repeat}`);
  if (paused) hooks.onNote?.(`Continuing run ${folder.id} of '${graph.name}'.`);
  else if (reused) hooks.onNote?.(`Resuming workflow '${graph.name}' from ${reused} validated node boundary(s)`);
  const run = {
    ...openRun(folder, loaded, prepared, keys, signature, (journal) => hooks.onStart?.(folder, journal)),
    turn: hooks.turn,
  };

  const stopper = new AbortController();
  const stop = (): void => stopper.abort(hooks.signal.reason);
  hooks.signal.addEventListener('abort', stop);
  run.journal.listen((event) => event.event_type === 'stop_requested' && stopper.abort('ui_stop_requested'));
  const poller = setInterval(() => {
    try {
      run.journal.poll();
    } catch {
      stopper.abort();
    }
  }, POLL_MILLISECONDS);
  try {
    let ending: Ending;
    let error: string | undefined;
    try {
      // What changed while the user thought about resuming is theirs, not the first stage's.
      if (prepared.ifResumed) await run.tracker.take(true);
      ending = await new Scheduler(run, stopper.signal).runToEnd();
      if (ending.status === 'succeeded') {
        checkResultsUntouched(run);
        for (const line of await exportBranches(graph, run.worktrees, folder, run.results))
          run.journal.note('info', 'branch_export', line);
      }
    } catch (thrown) {
      [ending, error] = [{ status: 'failed' }, `Workflow '${graph.name}' failed: ${describeError(thrown)}`];
    }
    close(
      run,
      ending,
      error,
      typeof stopper.signal.reason === 'string' ? stopper.signal.reason : 'external_cancellation',
    );
    return { kind: 'ran', folder, state: run.journal.state };
  } finally {
    clearInterval(poller);
    hooks.signal.removeEventListener('abort', stop);
    run.journal.close();
  }
}

function close(
  { journal, folder, manifest }: Run,
  ending: Ending,
  thrown: string | undefined,
  cancelReason: string,
): void {
  const { status } = ending;
  const error = status === 'failed' ? (thrown ?? failureMessage(journal.state)) : undefined;
  if (status === 'paused')
    journal.add({ event_type: 'workflow_paused', reason: ending.reason, message: ending.message });
  else if (status === 'succeeded') journal.add({ event_type: 'workflow_finished' });
  else journal.add({ event_type: status === 'failed' ? 'workflow_failed' : 'workflow_cancelled', error });
  writeNew(folder.summary, ['# Run Summary', '', ...summaryLines(journal.state)].join('\n'));
  writeManifest(folder, {
    ...manifest,
    status,
    completed_at: localTime(),
    failure_message: error,
    cancel_reason: status === 'cancelled' ? cancelReason : undefined,
  });
}
