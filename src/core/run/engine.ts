import { LocalExecutor } from '../agents/local-executor';
import { describeError } from '../errors';
import type { Journal } from '../records/journal';
import type { RunFolder } from '../records/layout';
import { isFinished, type RunState } from '../records/state';
import { listSome } from '../text';
import { removeFreeCheckouts } from '../workspace/checkout';
import type { OtherWriters } from '../workspace/project-folder';
import { exportBranches } from './branches';
import { Spending } from './budget';
import type { Run, Turn } from './context';
import { EditingTurn } from './editing-turn';
import { cancelledBy, pausedAtGates, type RunEnd, recordEnd, STOP_REQUESTED } from './end';
import { type Occasion, openRun } from './open-run';
import { journalledFolder } from './project-folder';
import type { Prepared } from './reuse/prepare';
import { checkResultsUntouched } from './review/drift';
import { Scheduler } from './scheduler';

const POLL_MILLISECONDS = 100;

export interface EngineOptions extends Occasion {
  /** A string as its reason is recorded as why the run was cancelled. */
  signal: AbortSignal;
  onStarted(journal: Journal): void;
  isOwnOutput?: OtherWriters['isOwnOutput'];
  turn?: Turn;
  isAttended?: Run['isAttended'];
}

/** With `--only`, a run can have done all that was asked and still not be finished. */
function endWithLeftOut(journal: Journal, { request }: Prepared): RunEnd {
  const left = [...journal.state.stages.values()].filter((stage) => !isFinished(stage));
  if (!left.length) return { status: 'succeeded' };
  if (left.some(({ status }) => status === 'waiting')) return pausedAtGates(journal.state);
  if (left.some(({ status }) => status === 'failed')) return { status: 'failed' };
  const message = `Only '${request.only}' was asked for. Left to do: ${listSome(left.map(({ id }) => id))}.`;
  return { status: 'paused', pause: { reason: 'only', message } };
}

function failedBy(error: unknown, { graph }: Prepared): RunEnd {
  return { status: 'failed', error: `Workflow '${graph.name}' failed: ${describeError(error)}` };
}

async function runStages(journal: Journal, prepared: Prepared, options: EngineOptions): Promise<RunEnd> {
  const { project, graph, checkoutBase, branch, request } = prepared;
  const projectFolder = journalledFolder(journal, prepared, options.isOwnOutput);
  const run: Run = {
    project,
    journal,
    executor: new LocalExecutor(project),
    projectFolder,
    codeChangedSince: (checkpoint) => prepared.code.between(checkpoint, projectFolder.latest ?? checkpoint),
    checkoutBase,
    setup: graph.setup && !request.plan ? [graph.setup] : [],
    spending: new Spending(journal.run.budget, journal.run),
    turn: options.turn,
    isAttended: options.isAttended,
  };
  for (const warning of checkoutBase?.warnings ?? []) journal.note('warning', 'workspace', warning);
  const { signal } = options;
  const onBranch = branch && (await import('./branch/lifetime'));
  let end = await (async (): Promise<RunEnd> => {
    if (branch) await onBranch?.beginOnBranch(run, branch, graph, signal);
    return schedule(run, prepared, signal);
  })().catch((error: unknown) => (signal.aborted ? cancelledBy(signal) : failedBy(error, prepared)));
  if (branch && onBranch) end = await onBranch.endOnBranch(run, branch, end);
  if (checkoutBase?.settings.cleanup_on_success && end.status !== 'paused')
    await removeFreeCheckouts(checkoutBase, journal.folder.key);
  return end;
}

async function schedule(run: Run, prepared: Prepared, signal: AbortSignal): Promise<RunEnd> {
  const { journal } = run;
  const { graph } = prepared;
  // What changed while the user thought about a question is theirs, not the first stage's.
  if (prepared.ifKept) await run.projectFolder.checkpoint();
  const turn = new EditingTurn(run, prepared.at);
  const scheduled = await new Scheduler(run, prepared, turn, signal).runToEnd().finally(() => turn.end());
  const end = scheduled.status === 'succeeded' ? endWithLeftOut(journal, prepared) : scheduled;
  if (end.status !== 'succeeded') return end;
  checkResultsUntouched(graph, journal);
  for (const line of await exportBranches(graph, journal.folder, journal.state))
    journal.note('info', 'branch_export', line);
  return end;
}

/** Takes a run, whose lock the caller holds, to its end or its next pause. */
export async function execute(folder: RunFolder, prepared: Prepared, options: EngineOptions): Promise<RunState> {
  const stopper = new AbortController();
  const stop = (): void => stopper.abort(options.signal.reason);
  options.signal.addEventListener('abort', stop);
  const journal = openRun(folder, prepared, options, (begun) => {
    begun.listen((event) => event.event_type === 'stop_requested' && stopper.abort(STOP_REQUESTED));
    options.onStarted(begun);
  });
  if (options.signal.aborted) stop();
  const poller = setInterval(() => {
    try {
      journal.poll();
    } catch {
      stopper.abort();
    }
  }, POLL_MILLISECONDS);
  try {
    const { signal } = stopper;
    const end = await runStages(journal, prepared, { ...options, signal }).catch((error: unknown) =>
      failedBy(error, prepared),
    );
    recordEnd(journal, end);
    return journal.state;
  } finally {
    clearInterval(poller);
    options.signal.removeEventListener('abort', stop);
    journal.close();
  }
}
