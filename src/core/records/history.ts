import { statSync } from 'node:fs';
import { UserError } from '../errors';
import { listFolder, unlessMissing } from '../files';
import { uniqueName } from '../hash';
import { projectPath } from '../project';
import { listSome } from '../text';
import { RunFolder, runIdOf } from './layout';
import { ownedRuns } from './lock';
import { RunRecord } from './record';
import type { RunHeader } from './state';

/** How far a file's time may lag behind the clock, on the coarsest disks. */
const FILE_TIME_MILLISECONDS = 2000;

/** Newest first. No record is read. */
export function runKeys(root: string, workflowName?: string): string[] {
  const prefix = workflowName === undefined ? '' : `${uniqueName(workflowName)}-`;
  return listFolder(projectPath(root, 'execution-stages'))
    .filter((key) => key.startsWith(prefix))
    .map((key) => ({ key, id: runIdOf(key) }))
    .filter(({ id }) => id)
    .sort((a, b) => (a.id === b.id ? 0 : a.id < b.id ? 1 : -1))
    .map(({ key }) => key);
}

/** Newest first, each read when it is reached. */
export function* runRecords(root: string, workflow?: { name: string; identity: string }): Generator<RunRecord> {
  const keys = runKeys(root, workflow?.name);
  for (let start = 0; start < keys.length; ) {
    // A run's id names only its second, so the runs of one second are ordered by their manifests.
    const second = runIdOf(keys[start] ?? '').slice(0, 15);
    let end = start + 1;
    while (runIdOf(keys[end] ?? '').startsWith(second)) end++;
    const records = keys.slice(start, end).flatMap((key) => RunRecord.open(root, key) ?? []);
    records.sort((a, b) => (a.manifest.started_at < b.manifest.started_at ? 1 : -1));
    yield* records.filter((record) => !workflow || record.manifest.workflow_identity === workflow.identity);
    start = end;
  }
}

/** The runs that an engine is at work on now. An owner that only waits for a person does not count. */
export function runningRuns(root: string): RunRecord[] {
  return [...ownedRuns(root).keys()]
    .flatMap((key) => RunRecord.open(root, key) ?? [])
    .filter(({ manifest }) => manifest.status === 'running');
}

/** By when their journals were last written to, newest first. No record is read. */
function byLastWrite(root: string): { key: string; writtenAt: number }[] {
  return runKeys(root)
    .map((key) => ({ key, writtenAt: unlessMissing(() => statSync(new RunFolder(root, key).journal))?.mtimeMs ?? 0 }))
    .sort((a, b) => b.writtenAt - a.writtenAt);
}

/** Whether any run but `except` has been at work since that time. */
export function ranSince(root: string, time: number, except?: string): boolean {
  return (
    runningRuns(root).some(({ folder }) => folder.key !== except) ||
    byLastWrite(root).some(({ key, writtenAt }) => key !== except && writtenAt >= time)
  );
}

/** The run that was active last. A journal is no older than its last event, so few need to be read. */
function latestRun(root: string): RunRecord {
  let best: { record: RunRecord; activeAt: number } | undefined;
  for (const { key, writtenAt } of byLastWrite(root)) {
    if (best && writtenAt + FILE_TIME_MILLISECONDS < best.activeAt) break;
    const record = RunRecord.open(root, key);
    if (!record) continue;
    // The manifest of a run that can still be answered, or that is at work, lags behind its journal.
    const { status, activeAt: listed } = record.header;
    const lags = record.isReadable && ['running', 'paused', 'interrupted'].includes(status);
    const activeAt = lags ? record.state.activeAt : listed;
    if (!best || activeAt > best.activeAt) best = { record, activeAt };
  }
  if (!best) throw new UserError("There are no runs yet. Start one with 'crewdeck run'.");
  return best.record;
}

export function holdsName({ status }: RunHeader): boolean {
  return status === 'running' || status === 'paused';
}

/** The run that holds that name or branch, or else the newest that had it. */
export function runNamed(root: string, name: string): RunRecord | undefined {
  let newest: RunRecord | undefined;
  for (const record of runRecords(root)) {
    const { request } = record.manifest;
    if (request?.name !== name && request?.branch !== name) continue;
    if (holdsName(record.header)) return record;
    newest ??= record;
  }
  return newest;
}

/** `word` is `latest`, a key, an id, a name, a branch, or the start of just one key or id. */
export function findRun(root: string, word: string): RunRecord {
  if (word === 'latest') return latestRun(root);
  const keys = runKeys(root);
  const exact = keys.filter((key) => key === word || runIdOf(key) === word);
  const named = exact.length ? undefined : runNamed(root, word.trim());
  if (named) return named;
  const [key, ...others] = exact.length
    ? exact
    : keys.filter((each) => word && (each.startsWith(word) || runIdOf(each).startsWith(word)));
  if (!key) throw new UserError(`No run matches '${word}'. See 'crewdeck runs list'.`);
  if (others.length) throw new UserError(`Several runs match '${word}': ${listSome([key, ...others], 3)}.`);
  return RunRecord.get({ root, key });
}
