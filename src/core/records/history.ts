import { UserError } from '../errors';
import { listFolder } from '../files';
import { uniqueName } from '../hash';
import { projectPath } from '../project';
import { listSome } from '../text';
import type { RunEvent } from './events';
import { JournalReader } from './journal';
import { RunFolder, runIdOf } from './layout';
import { liveRunKeys } from './lock';
import { CREWDECK_FORMAT, headerOf, type Manifest, outlinesOf, readManifest } from './manifest';
import { initialState, reduce, settle } from './reducer';
import type { RunHeader, RunState } from './state';

/** A stored run, ours or Crewplane's, finished or still being written. */
export class RunRecord {
  private readonly reader: JournalReader;
  private reduced: RunState | undefined;

  private constructor(
    readonly folder: RunFolder,
    public manifest: Manifest,
  ) {
    this.reader = new JournalReader(folder.journal);
  }

  /** Undefined where the record is missing or corrupt. */
  static open(root: string, key: string): RunRecord | undefined {
    const folder = new RunFolder(root, key);
    const manifest = readManifest(folder);
    return manifest && new RunRecord(folder, manifest);
  }

  get header(): RunHeader {
    if (this.manifest.status === 'running' && !liveRunKeys(this.folder.root).has(this.folder.key)) {
      // It may have finished just now.
      this.manifest = readManifest(this.folder) ?? this.manifest;
      if (this.manifest.status === 'running') return { ...headerOf(this.folder, this.manifest), status: 'interrupted' };
    }
    return headerOf(this.folder, this.manifest);
  }

  get state(): RunState {
    return this.reduced ?? this.refresh().state;
  }

  /** How much of the journal `state` covers. */
  get offset(): number {
    return this.reader.offset;
  }

  /** Reads what was added since. `settled` says that the state changed in a way that no event tells. */
  refresh(): { state: RunState; events: RunEvent[]; settled: boolean } {
    if ((this.manifest.crewdeck_format ?? 0) > CREWDECK_FORMAT)
      throw new UserError(`Run ${this.folder.id} was stored by a newer Crewdeck. Update to open it.`);
    const before = this.reduced ?? initialState(headerOf(this.folder, this.manifest), outlinesOf(this.manifest));
    let events = this.reader.read();
    let state = reduce(before, events);
    const isOver = state.status === 'running' && !liveRunKeys(this.folder.root).has(this.folder.key);
    if (isOver) {
      const last = this.reader.read();
      [events, state] = [[...events, ...last], reduce(state, last)];
      this.manifest = readManifest(this.folder) ?? this.manifest;
    }
    const settled = isOver && state.status === 'running';
    if (settled) {
      const { status, endedAt } = headerOf(this.folder, this.manifest);
      state = settle(
        { ...state, endedAt, error: this.manifest.failure_message ?? undefined },
        status === 'running' || status === 'paused' ? 'interrupted' : status,
      );
    }
    this.reduced = state;
    return { state, events, settled };
  }
}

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

/** `name` is `latest`, a key, an id, or the start of just one. */
export function findRun(root: string, name: string): RunRecord {
  if (name === 'latest') {
    for (const record of runRecords(root)) return record;
    throw new UserError("There are no runs yet. Start one with 'crewdeck run'.");
  }
  const keys = runKeys(root);
  const exact = keys.filter((key) => key === name || runIdOf(key) === name);
  const [key, ...others] = exact.length
    ? exact
    : keys.filter((each) => each.startsWith(name) || runIdOf(each).startsWith(name));
  if (!key) throw new UserError(`No run matches '${name}'. See 'crewdeck runs list'.`);
  if (others.length) throw new UserError(`Several runs match '${name}': ${listSome([key, ...others], 3)}.`);
  const record = RunRecord.open(root, key);
  if (!record)
    throw new UserError(`The record of ${key} cannot be read: its manifests/run.json is missing or corrupt.`);
  return record;
}
