import * as fs from 'node:fs';
import * as path from 'node:path';
import { append, fileSize, readRange } from '../files';
import { type EventBody, OUTSIDE_EVENTS, parseEvent, type RunEvent } from './events';
import { upgradeEvent } from './format-1';
import type { RunFolder } from './layout';
import { apply, copyOf } from './reducer';
import { Spare } from './spare';
import type { RunHeader, RunState, StageState } from './state';

/** Reads a journal as it grows. */
export class JournalReader {
  constructor(
    private readonly file: string,
    public offset = 0,
  ) {}

  /** The events that were added since the last call. */
  read(): RunEvent[] {
    const size = fileSize(this.file) ?? 0;
    if (size <= this.offset) return [];
    const bytes = readRange(this.file, this.offset, size);
    const complete = bytes.lastIndexOf('\n') + 1;
    this.offset += complete;
    return bytes
      .toString('utf8', 0, complete)
      .split('\n')
      .flatMap((line) => (line && parseEvent(line)) || [])
      .map(upgradeEvent);
  }
}

function openForAppending(file: string): number {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  const descriptor = fs.openSync(file, 'a', 0o600);
  const { size } = fs.fstatSync(descriptor);
  // A line that a crash tore must not swallow the next one.
  if (size && readRange(file, size - 1, size)[0] !== 0x0a) append(descriptor, '\n');
  return descriptor;
}

function lineOf(event: RunEvent, run: Pick<RunHeader, 'id' | 'workflow'>): string {
  return `${JSON.stringify({ ...event, workflow_name: run.workflow, run_id: run.id })}\n`;
}

/** For anyone but the run's engine: one line in one write, which cannot mix with the engine's own. */
export function appendEvent(
  { folder, manifest }: { folder: RunFolder; manifest: { workflow_name: string } },
  body: EventBody,
): void {
  const descriptor = openForAppending(folder.journal);
  try {
    append(
      descriptor,
      lineOf({ ...body, timestamp: new Date().toISOString() }, { id: folder.id, workflow: manifest.workflow_name }),
    );
  } finally {
    fs.closeSync(descriptor);
  }
}

/** The engine's end of a journal. */
export class Journal {
  readonly spare: Spare;
  private readonly descriptor: number;
  private readonly reader: JournalReader;
  private ownBytes = 0;
  private readonly current: RunState;
  private copy: RunState | undefined;
  private readonly listeners: ((event: RunEvent) => void)[] = [];

  /** `offset` is how much of the file `state` already covers. */
  constructor(
    readonly folder: RunFolder,
    state: RunState,
    offset = 0,
  ) {
    this.current = copyOf(state);
    this.spare = new Spare(folder);
    this.descriptor = openForAppending(folder.journal);
    this.reader = new JournalReader(folder.journal, offset);
  }

  /** Costs a copy of the stage table when there is news, so it is not for every stage's path. */
  get state(): RunState {
    this.copy ??= copyOf(this.current);
    return this.copy;
  }

  /** The run as it is now, at no cost. It changes in place, and a foreach's instances come last. */
  get run(): Readonly<RunState> {
    return this.current;
  }

  /** One stage as it is now, at no cost. */
  stage(id: string): StageState | undefined {
    return this.current.stages.get(id);
  }

  listen(listener: (event: RunEvent) => void): void {
    this.listeners.push(listener);
  }

  add(body: EventBody): void {
    const event = { ...body, timestamp: new Date().toISOString() };
    const line = lineOf(event, this.current);
    append(this.descriptor, line);
    this.ownBytes += Buffer.byteLength(line);
    this.announce(event);
  }

  note(level: 'info' | 'warning', operation: string, message: string, stage?: string): void {
    this.add({ event_type: 'runtime_log', level, operation, message, node_id: stage });
  }

  /** Passes on what other processes have appended. */
  poll(): void {
    const { size } = fs.fstatSync(this.descriptor);
    const onlyOurs = size === this.reader.offset + this.ownBytes;
    this.ownBytes = 0;
    if (onlyOurs) this.reader.offset = size;
    else for (const event of this.reader.read()) if (OUTSIDE_EVENTS.includes(event.event_type)) this.announce(event);
  }

  close(): void {
    fs.closeSync(this.descriptor);
    this.spare.discard();
  }

  private announce(event: RunEvent): void {
    apply(this.current, event);
    this.copy = undefined;
    for (const listener of this.listeners) listener(event);
  }
}
