import { writeNew } from '../files';
import type { Journal } from '../records/journal';
import { writeManifest } from '../records/manifest';
import type { Pause } from '../records/state';
import { failureMessage, summaryLines } from '../records/summary';
import { listSome } from '../text';

/** Crewplane's word for why a run that a person stopped was cancelled. */
export const STOP_REQUESTED = 'ui_stop_requested';

export type RunEnd =
  | { status: 'succeeded' }
  /** `error` is set where no stage is to blame. */
  | { status: 'failed'; error?: string }
  | { status: 'cancelled'; reason: string }
  | { status: 'paused'; pause: Pause };

export function pausedAt(gates: readonly { id: string }[]): RunEnd {
  const names = gates.map(({ id }) => `'${id}'`);
  return { status: 'paused', pause: { reason: 'gate', message: `Waiting for you at ${listSome(names, 10)}.` } };
}

export function recordEnd(journal: Journal, end: RunEnd): void {
  if (end.status === 'paused') journal.add({ event_type: 'workflow_paused', ...end.pause });
  else if (end.status === 'succeeded') journal.add({ event_type: 'workflow_finished' });
  else if (end.status === 'cancelled') journal.add({ event_type: 'workflow_cancelled', reason: end.reason });
  else journal.add({ event_type: 'workflow_failed', error: end.error ?? failureMessage(journal.state) });
  writeManifest(journal.folder, journal.run);
  writeNew(journal.folder.summary, ['# Run Summary', '', ...summaryLines(journal.state)].join('\n'));
}
