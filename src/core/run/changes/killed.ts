import { lstatSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod/mini';
import { unlessMissing, withAncestors } from '../../files';
import { type DeathNote, openDeathNote } from '../../process/death-note';
import type { EventBody } from '../../records/events';
import { appendEvent, type Journal, JournalReader } from '../../records/journal';
import type { RunFolder } from '../../records/layout';
import { lockRun } from '../../records/lock';
import type { RunRecord } from '../../records/record';
import { reduce } from '../../records/reducer';
import { SaveLog } from '../../records/saves';
import type { RunState } from '../../records/state';
import { readJson } from '../../schema';
import { type Checkpoints, differences } from '../../workspace/checkpoints';
import { ignoredAt } from '../../workspace/revert';
import { readStaged } from '../../workspace/staging';
import { withUserEdits } from '../../workspace/user-edits';
import { placeOf, storeOf } from '../branch/place';
import { withCheckpoints } from './guards';

const ENDS: readonly EventBody['event_type'][] = [
  'workflow_finished',
  'workflow_failed',
  'workflow_cancelled',
  'workflow_paused',
];

/** Who could edit the project, and since which of the run's checkpoints. */
const editingSchema = z.object({ stages: z.array(z.string()), since: z.number() });

interface Kill extends z.infer<typeof editingSchema> {
  time: number;
}

const noteOf = ({ journal }: RunFolder): string => join(dirname(journal), 'killed.json');

/**
 * Gives the function to tell who can edit the project. That is noted with the time of a kill, which is what tells
 * a stage's last edits from those that the user made afterwards.
 */
export function prepareForKill(journal: Journal): (stages: readonly string[]) => void {
  let note: DeathNote | undefined;
  let since: number | undefined;
  journal.listen(({ event_type: type }) => ENDS.includes(type) && note?.withdraw());
  return (stages) => {
    note ??= openDeathNote(noteOf(journal.folder));
    since ??= journal.run.checkpoints.length - 1;
    note?.update(JSON.stringify({ stages, since }));
    if (!stages.length) since = undefined;
  };
}

/** Where a power cut left no note, this is too early. */
export function timeOfKill({ state, folder }: RunRecord): number {
  return Math.max(state.activeAt, unlessMissing(() => lstatSync(noteOf(folder)).mtimeMs) ?? 0);
}

/** Later than every other change set of that start, and the same whenever it is worked out. */
const idOf = ({ activeAt }: RunState): string => `${(activeAt + 1).toString(36)}-killed`;

/** Undefined unless the run was killed in stages whose changes are not recorded yet. */
function unrecordedKill({ state, folder }: RunRecord): Kill | undefined {
  if (state.status !== 'interrupted' || state.changeSets.has(idOf(state))) return undefined;
  if (placeOf({ state, folder })?.exists === false) return undefined;
  const time = unlessMissing(() => lstatSync(noteOf(folder)).mtimeMs) ?? 0;
  const noted = time >= state.lastStartedAt ? readJson(noteOf(folder), editingSchema) : undefined;
  if (noted) return noted.stages.length ? { ...noted, time } : undefined;
  // After a power cut there is no note, and so no change is surely a stage's.
  const cutOff = [...state.stages.values()].filter(
    ({ status, worktree, mock, calls }) =>
      status === 'cancelled' &&
      worktree === undefined &&
      !mock &&
      calls.some(({ startedAt, endedAt }) => startedAt >= state.lastStartedAt && endedAt === undefined),
  );
  const since = cutOff.reduce((first, stage) => Math.min(first, stage.checkpointAtStart ?? 0), Infinity);
  return cutOff.length ? { stages: cutOff.map(({ id }) => id), since, time: 0 } : undefined;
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
  record: RunRecord,
  checkpoints: Checkpoints,
): Promise<Extract<EventBody, { event_type: 'changes_recorded' }> | undefined> {
  const { store } = checkpoints;
  const { state, folder } = record;
  const { stages: [first, ...others] = [], since = 0, time: killedAt = 0 } = unrecordedKill(record) ?? {};
  const position = Math.max(since, state.recordedUpTo);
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

  const changes = await store.changes(tree, now.tree);
  const added = changes.flatMap((change) => (change.before ? [] : change.path));
  const wasIgnored = new Set(await ignoredAt(store, before.tree, added));
  const reported = changes
    .map(({ path }) => path)
    .filter((file) => !wasIgnored.has(file) && changedAt(store.root, file) <= killedAt);
  // Who staged what is known only if nothing was staged before, and nothing since the kill.
  const gitDir = checkpoints.repository?.gitDir;
  const hasStaged = gitDir && !before.staged && now.staged && changedAt(gitDir, 'index') <= killedAt;
  const staged = hasStaged ? await readStaged(store.root) : undefined;
  const hasMoved = gitDir && before.head !== now.head && changedAt(gitDir, 'logs/HEAD') <= killedAt;
  const movedFrom = hasMoved ? before.head : undefined;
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
  if (!unrecordedKill(record)) return record;
  const event = await withCheckpoints(storeOf(record), (checkpoints) => changesAtKill(record, checkpoints));
  return event ? { folder, state: reduce(state, [{ ...event, timestamp: new Date().toISOString() }]) } : record;
}

/** Whether a run died in a stage, and no code has changed since but by that stage's work. */
export async function isAsKilled(
  record: RunRecord,
  checkpoints: Checkpoints,
  sources: ReadonlySet<string>,
): Promise<boolean> {
  const { state } = record;
  const last = state.checkpoints.at(-1)?.checkpoint;
  const wasInStage = [...state.stages.values()].some(({ status }) => status === 'cancelled');
  if (state.status !== 'interrupted' || !last || !wasInStage) return false;
  const work = state.changeSets.get(idOf(state)) ?? (await changesAtKill(record, checkpoints))?.changes;
  const [own, now] = [new Set(work?.reported), await checkpoints.take()];
  const since = (tree: string): Promise<string[]> => differences(checkpoints.store, { ...last, tree }, now, sources);
  const [changed, afterWork] = await Promise.all([since(last.tree), since(work?.after ?? last.tree)]).catch(() => []);
  return changed?.every((file) => own.has(file)) === true && afterWork?.length === 0;
}

/** Writes to a killed run's journal what its stages changed. Their agents must be gone by now. */
export async function recordKill(record: RunRecord, checkpoints: Checkpoints): Promise<void> {
  const event = await changesAtKill(record, checkpoints);
  if (!event) return;
  appendEvent(record, event);
  record.refresh(true);
}

/** Like `recordKill`. Taking the run's lock first waits until its agents are gone. */
export async function recordKilledStages(record: RunRecord): Promise<void> {
  if (!unrecordedKill(record)) return;
  const lock = await lockRun(record.folder);
  try {
    record.refresh(true);
    await withCheckpoints(storeOf(record), (checkpoints) => recordKill(record, checkpoints));
  } finally {
    lock.release();
  }
}
