import { lstatSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { unlessMissing, withAncestors } from '../../files';
import { markTimeOfDeath } from '../../process/time-of-death';
import type { EventBody } from '../../records/events';
import { appendEvent, type Journal, JournalReader } from '../../records/journal';
import type { RunFolder } from '../../records/layout';
import { lockRun } from '../../records/lock';
import type { RunRecord } from '../../records/record';
import { reduce } from '../../records/reducer';
import { SaveLog } from '../../records/saves';
import type { RunState, StageState } from '../../records/state';
import type { Checkpoints } from '../../workspace/checkpoints';
import { ignoredAt } from '../../workspace/revert';
import { readStaged } from '../../workspace/staging';
import { withUserEdits } from '../../workspace/user-edits';
import { withCheckpoints } from './guards';

const ENDS: readonly EventBody['event_type'][] = [
  'workflow_finished',
  'workflow_failed',
  'workflow_cancelled',
  'workflow_paused',
];

const deathMarkOf = ({ journal }: RunFolder): string => join(dirname(journal), 'killed');

/** The time of a kill is what tells the stage's last edits from those that the user made afterwards. */
export function noteTimeOfKill(journal: Journal): void {
  let callOff: (() => void) | undefined;
  journal.listen(({ event_type: type }) => {
    if (type === 'invocation_started') callOff ??= markTimeOfDeath(deathMarkOf(journal.folder));
    else if (ENDS.includes(type)) callOff?.();
  });
}

/** Later than every other change set of that start, and the same whenever it is worked out. */
const idOf = ({ activeAt }: RunState): string => `${(activeAt + 1).toString(36)}-killed`;

/** The stages that were at work in the project when the run was killed, unless their changes are recorded by now. */
function unrecordedStages(run: RunState): StageState[] {
  if (run.status !== 'interrupted' || run.changeSets.has(idOf(run))) return [];
  return [...run.stages.values()].filter(
    ({ status, worktree, mock, calls }) =>
      status === 'cancelled' &&
      worktree === undefined &&
      !mock &&
      calls.some(({ startedAt, endedAt }) => startedAt >= run.lastStartedAt && endedAt === undefined),
  );
}

/** When a file was last changed, or else the folder that it is missing from. */
function changedAt(root: string, file: string): number {
  for (const place of withAncestors(join(root, file))) {
    const stats = unlessMissing(() => lstatSync(place));
    if (stats) return stats.ctimeMs;
  }
  return Infinity;
}

/** The event that a killed run did not get to write. What changed after the kill counts as "may be yours". */
async function changesAtKill(
  { state, folder }: RunRecord,
  checkpoints: Checkpoints,
): Promise<Extract<EventBody, { event_type: 'changes_recorded' }> | undefined> {
  const { store } = checkpoints;
  const cutOff = unrecordedStages(state);
  const [first, ...others] = cutOff.map(({ id }) => id);
  const began = cutOff.reduce((least, stage) => Math.min(least, stage.checkpointAtStart ?? 0), Infinity);
  const position = Math.max(began, state.recordedUpTo);
  const before = state.checkpoints[position]?.checkpoint;
  if (first === undefined || !before) return undefined;

  const saves = new SaveLog();
  let passed = -1;
  for (const event of new JournalReader(folder.journal).read()) {
    if (event.event_type === 'checkpoint_taken') passed++;
    else if (event.event_type === 'files_saved' && passed >= position) saves.add(event);
  }
  saves.giveUp(Infinity);
  const now = await checkpoints.take();
  const { tree, saved } = await withUserEdits(
    store,
    { before: before.tree, after: now.tree },
    { between: saves.edits },
  );

  const killedAt = Math.max(state.activeAt, unlessMissing(() => lstatSync(deathMarkOf(folder)).mtimeMs) ?? 0);
  const changes = await store.changes(tree, now.tree);
  const added = changes.flatMap((change) => (change.before ? [] : change.path));
  const wasIgnored = new Set(await ignoredAt(store, before.tree, added));
  const reported = changes
    .map(({ path }) => path)
    .filter((file) => !wasIgnored.has(file) && changedAt(folder.root, file) <= killedAt);
  // Who staged what is known only if nothing was staged before, and nothing since the kill.
  const gitDir = checkpoints.repository?.gitDir;
  const hasStaged = gitDir && !before.staged && now.staged && changedAt(gitDir, 'index') <= killedAt;
  const staged = hasStaged ? await readStaged(folder.root) : undefined;
  const movedFrom = before.head === now.head ? undefined : before.head;
  return {
    event_type: 'changes_recorded',
    node_id: first,
    shared_with: others,
    changes: { id: idOf(state), before: tree, after: now.tree, saved, reported, staged, movedFrom },
  };
}

/** The run as it would be with the changes of its killed stages recorded. Its journal stays as it is. */
export async function withKilledStages(record: RunRecord): Promise<Pick<RunRecord, 'state' | 'folder'>> {
  const { state, folder } = record;
  if (!unrecordedStages(state).length) return record;
  const event = await withCheckpoints(folder.root, (checkpoints) => changesAtKill(record, checkpoints));
  return event ? { folder, state: reduce(state, [{ ...event, timestamp: new Date().toISOString() }]) } : record;
}

/** Records what the stages of a killed run changed. Taking the run's lock first waits until their agents are gone. */
export async function recordKilledStages(record: RunRecord): Promise<void> {
  if (!unrecordedStages(record.state).length) return;
  const lock = await lockRun(record.folder);
  try {
    record.refresh(true);
    const event = await withCheckpoints(record.folder.root, (checkpoints) => changesAtKill(record, checkpoints));
    if (event) appendEvent(record, event);
    record.refresh(true);
  } finally {
    lock.release();
  }
}
