import { fileSize } from '../files';
import { runRecords } from '../records/history';
import { RunRecord } from '../records/record';
import { isApplied } from '../records/state';
import { changesOf } from '../run/changes/changes';
import type { Plan, PlanInfo } from './store';

/** Why a run leaves its plan still to be implemented. */
export type Setback = 'failed' | 'stopped' | 'unchanged' | 'undone';

export interface PlanState extends Omit<PlanInfo, 'status'> {
  status: PlanInfo['status'] | 'implementing' | 'implemented';
  setback?: Setback;
  /** Its text is not the one that was approved and carried out. */
  edited?: boolean;
  /** Its work is on a run's own branch, and has not been applied. */
  onBranch?: boolean;
}

type Outcome = Setback | 'implementing' | 'implemented';

/** The outcomes of runs that are over, each as of a length of its journal. */
const known = new Map<string, { size: number | undefined; outcome: Outcome }>();

/** Newest first, back to the run that Implement started. Running that again makes a new run of the same workflow. */
function* runsOf(plan: Plan): Generator<RunRecord> {
  const { run } = plan.record;
  const first = run === undefined ? undefined : RunRecord.open(plan.root, run);
  if (!first) return;
  for (const record of runRecords(plan.root, { name: first.header.workflow, identity: first.header.identity })) {
    yield record;
    if (record.folder.key === run) return;
  }
}

async function outcomeOf(record: RunRecord, mayRunGit: boolean): Promise<Outcome> {
  const { status } = record.header;
  if (status === 'running' || status === 'paused') return 'implementing';
  if (record.header.glance?.discarded && !isApplied(record.state)) return 'undone';
  if (status !== 'succeeded') return status === 'failed' ? 'failed' : 'stopped';
  const { journal } = record.folder;
  const [size, earlier] = [fileSize(journal), known.get(journal)];
  if (earlier && earlier.size === size) return earlier.outcome;
  const { changeSets, checkpoints } = record.state;
  const sets = [...changeSets.values()].filter(({ before, after }) => before !== after);
  // Without checkpoints, the run's success is all that is known.
  let outcome: Outcome = sets.length || !checkpoints.length ? 'implemented' : 'unchanged';
  if (sets.some(({ undone }) => undone?.length)) {
    const changes = mayRunGit ? await changesOf(record).catch(() => undefined) : undefined;
    if (!changes) return 'undone';
    if (changes.files.every(({ undone }) => undone)) outcome = 'undone';
  }
  known.set(journal, { size, outcome });
  return outcome;
}

/** A plan is implemented for as long as its run's changes stand. Only Git can tell whether an undo left some. */
export async function stateOf(plan: Plan, mayRunGit: boolean): Promise<PlanState> {
  const { info } = plan;
  let latest: { outcome: Outcome; record: RunRecord } | undefined;
  for (const record of runsOf(plan)) {
    const outcome = await outcomeOf(record, mayRunGit);
    // A second run that found nothing left to do takes nothing away.
    if (!latest || outcome === 'implemented') latest = { outcome, record };
    if (outcome !== 'unchanged') break;
  }
  if (!latest) return { ...info, run: undefined };
  const { outcome, record } = latest;
  const run = record.folder.key;
  const onBranch = record.header.branch !== undefined && !isApplied(record.state);
  return outcome === 'implementing' || outcome === 'implemented'
    ? { ...info, run, status: outcome, edited: info.status === 'ready', ...(onBranch && { onBranch }) }
    : { ...info, run, setback: info.status === 'approved' ? outcome : undefined };
}
