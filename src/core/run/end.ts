import { writeNew } from '../files';
import { describeWaiting } from '../records/describe';
import type { Journal } from '../records/journal';
import { writeManifest } from '../records/manifest';
import type { Pause, RunState } from '../records/state';
import { failureMessage, summaryLines } from '../records/summary';

/** Crewplane's word for why a run that a person stopped was cancelled. */
export const STOP_REQUESTED = 'ui_stop_requested';

export type RunEnd =
  | { status: 'succeeded' }
  /** `error` is set where no stage is to blame. */
  | { status: 'failed'; error?: string }
  | { status: 'cancelled'; reason: string }
  | { status: 'paused'; pause: Pause };

export function cancelledBy({ reason }: AbortSignal): RunEnd {
  return { status: 'cancelled', reason: typeof reason === 'string' ? reason : 'external_cancellation' };
}

export function pausedAtGates(state: RunState): RunEnd {
  return { status: 'paused', pause: { reason: 'gate', message: describeWaiting(state) } };
}

export function recordEnd(journal: Journal, end: RunEnd): void {
  if (end.status === 'paused') journal.add({ event_type: 'workflow_paused', ...end.pause });
  else if (end.status === 'succeeded') journal.add({ event_type: 'workflow_finished' });
  else if (end.status === 'cancelled') journal.add({ event_type: 'workflow_cancelled', reason: end.reason });
  else journal.add({ event_type: 'workflow_failed', error: end.error ?? failureMessage(journal.state) });
  writeManifest(journal.folder, journal.run);
  writeNew(journal.folder.summary, ['# Run Summary', '', ...summaryLines(journal.state)].join('\n'));
}
