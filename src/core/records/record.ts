import { UserError } from '../errors';
import { ifValid } from '../schema';
import { outlinesOf } from './crewplane/graph';
import { factsSchema, type RunEvent } from './events';
import { requestInManifest } from './format-1';
import { JournalReader } from './journal';
import { RunFolder } from './layout';
import { ownerOf } from './lock';
import { CREWDECK_FORMAT, headerOf, type Manifest, manifestOf, readManifest, withDigests } from './manifest';
import { initialState, reduce, settle } from './reducer';
import type { RunRequest } from './request';
import type { RunHeader, RunState } from './state';

/** Names a run. */
export interface RunRef {
  root: string;
  key: string;
}

function manifestFromJournal(folder: RunFolder): Manifest | undefined {
  const events = new JournalReader(folder.journal).read();
  const [first] = events;
  if (first?.event_type !== 'workflow_started' || !first.facts || !first.request) return undefined;
  const begun = { key: folder.key, id: folder.id, startedAt: Date.parse(first.timestamp) };
  return manifestOf(reduce(initialState(begun, first.facts, first.request), events));
}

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
    const manifest = readManifest(folder) ?? manifestFromJournal(folder);
    return manifest && new RunRecord(folder, manifest);
  }

  static get({ root, key }: RunRef): RunRecord {
    const record = RunRecord.open(root, key);
    if (!record) throw new UserError(`The record of ${key} is missing or corrupt.`);
    return record;
  }

  get ref(): RunRef {
    return { root: this.folder.root, key: this.folder.key };
  }

  get isReadable(): boolean {
    return (this.manifest.crewdeck_format ?? 0) <= CREWDECK_FORMAT;
  }

  /** The request with digests for its inputs, which spares reading the journal. */
  get brief(): RunRequest {
    this.manifest.request ??= withDigests(requestInManifest(this.folder, this.manifest));
    return this.manifest.request;
  }

  get header(): RunHeader {
    const header = headerOf(this.folder, this.manifest, this.brief);
    if (header.status !== 'running' || ownerOf(this.folder)) return header;
    return { ...header, status: this.isReadable ? this.refresh().state.status : 'interrupted' };
  }

  get state(): RunState {
    return this.reduced ?? this.refresh().state;
  }

  /** How much of the journal `state` covers. */
  get offset(): number {
    return this.reader.offset;
  }

  /**
   * Reads what was added since. `settled` says that the state changed in a way that no event tells.
   * A caller that `holdsLock` knows that nobody is running it, whatever the journal last said.
   */
  refresh(holdsLock = false): { state: RunState; events: RunEvent[]; settled: boolean } {
    if (!this.isReadable)
      throw new UserError(`Run ${this.folder.id} was stored by a newer Crewdeck. Update to open it.`);
    let events = this.reader.read();
    let state = reduce(this.reduced ?? this.beforeFirstEvent(), events);
    const isOver = state.status === 'running' && (holdsLock || !ownerOf(this.folder));
    if (isOver) {
      const last = this.reader.read();
      [events, state] = [[...events, ...last], reduce(state, last)];
    }
    // It may have been resumed just now.
    const settled = isOver && state.status === 'running' && (holdsLock || !ownerOf(this.folder));
    this.reduced = settled ? this.settle(state) : state;
    return { state: this.reduced, events, settled };
  }

  private beforeFirstEvent(): RunState {
    const { folder, manifest } = this;
    const begun = { key: folder.key, id: folder.id, startedAt: Date.parse(manifest.started_at) };
    const facts = ifValid(manifest, factsSchema) ?? manifest;
    return initialState(begun, facts, requestInManifest(folder, manifest), outlinesOf(manifest));
  }

  /** Crewplane's journal does not always say how its run ended. Ours does, unless the process died. */
  private settle(state: RunState): RunState {
    if (!state.foreign) return settle(state, 'interrupted');
    this.manifest = readManifest(this.folder) ?? this.manifest;
    const { status, endedAt } = headerOf(this.folder, this.manifest, this.brief);
    const error = this.manifest.failure_message ?? undefined;
    return settle({ ...state, error }, status === 'running' ? 'interrupted' : status, endedAt);
  }
}
