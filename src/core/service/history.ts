import { statSync } from 'node:fs';
import { readIfPresent, unlessMissing } from '../files';
import { projectPath } from '../project';
import { findRun as findRecord, runKeys, runNamed, runRecords } from '../records/history';
import { RunFolder } from '../records/layout';
import { ownedRuns } from '../records/lock';
import { RunRecord, type RunRef } from '../records/record';
import type { RunHeader, RunState, StageState } from '../records/state';
import { runAsJson } from './run-json';

export { headerAsJson } from './run-json';

/** A file of a run: one that its journal names, or a stage's result. */
export type RecordFile = { kind: 'call' | 'generated'; path: string } | { kind: 'output' | 'findings'; stage: string };

/** A run's events as they come, and the state that they add up to, whichever process is running it. */
export type RunEvents = Pick<RunRecord, 'ref' | 'state' | 'refresh'>;

/** `word` is `latest`, an id, the start of one, or a name. */
export function findRun(root: string, word: string): RunRef {
  return findRecord(root, word).ref;
}

export function events(run: RunRef): RunEvents {
  return RunRecord.get(run);
}

/** The shortest thing to type that means this run and no other. */
export function wordFor({ root, key }: RunRef, { id, branch, name = branch }: RunHeader): string {
  if (name !== undefined && !name.startsWith('-') && runNamed(root, name)?.folder.key === key) return name;
  // Before format 2, two workflows could start runs with one id.
  return runKeys(root).some((other) => other !== key && other.endsWith(id)) ? key : id;
}

function headersOf(records: Iterable<RunRecord>, most: number, fits = (_: RunHeader): boolean => true): RunHeader[] {
  const headers: RunHeader[] = [];
  for (const { header } of records) if (fits(header) && headers.push(header) >= most) break;
  return headers;
}

/** The newest runs, and any older one that a process is working on or waiting at. `older` counts the rest. */
export function listRuns(root: string, most: number): { runs: RunHeader[]; older: number } {
  const runs = headersOf(runRecords(root), most);
  if (runs.length < most) return { runs, older: 0 };
  const listed = new Set(runs.map(({ key }) => key));
  for (const key of ownedRuns(root).keys()) {
    const record = listed.has(key) ? undefined : RunRecord.open(root, key);
    if (record) runs.push(record.header);
  }
  return { runs, older: runKeys(root).length - runs.length };
}

/** The newest runs of one workflow in the project's own folder, the one that was active last first. */
export function runsOf(root: string, workflow: { name: string; identity: string }, most: number): RunHeader[] {
  return headersOf(runRecords(root, workflow), most, ({ branch }) => branch === undefined).sort(
    (a, b) => b.activeAt - a.activeAt,
  );
}

/** Changes whenever a run or a plan of the project comes, goes, starts or ends. */
export function stampOf(root: string): string {
  return (['execution-stages', 'locks', 'plans'] as const)
    .map((folder) => unlessMissing(() => statSync(projectPath(root, folder)))?.mtimeMs)
    .join();
}

export function foldersOf({ root, key }: RunRef): { stages: string; results: string; journal: string } {
  const { stages, results, journal } = new RunFolder(root, key);
  return { stages, results, journal };
}

export function pathOf({ root, key }: RunRef, file: RecordFile): string {
  const folder = new RunFolder(root, key);
  if ('stage' in file) return folder.within('results', folder.result(file.stage, file.kind));
  return folder.within(file.kind === 'call' ? 'stages' : 'results', file.path);
}

export function gateText(run: RunRef, { gate }: StageState): string {
  return (gate && readIfPresent(pathOf(run, { kind: 'call', path: gate.textFile }))) ?? '';
}

export function asJson({ root, key }: RunRef, state: RunState): object {
  return runAsJson(state, new RunFolder(root, key));
}

export async function report(run: RunRef): Promise<string> {
  const [{ reportOf }, { maskerOf }] = await Promise.all([import('../run/report'), import('./masker')]);
  const record = RunRecord.get(run);
  // A record may be older than the scanner, or than a secret.
  return (await maskerOf(record)).mask(await reportOf(record));
}
