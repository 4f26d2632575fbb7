import { closeSync, mkdirSync, openSync } from 'node:fs';
import * as path from 'node:path';
import { append } from '../files';
import type { Masker, MaskStream } from '../secrets';

const TAIL_CHARS = 256 * 1024;
const STDERR_PREFIX = '[stderr] ';

/** A program's raw output: masked, streamed to a file in Crewplane's format, with only its end kept in memory. */
export class CallLog {
  readonly tails = { stdout: '', stderr: '' };
  private readonly descriptor: number | undefined;
  private readonly masks: Record<'stdout' | 'stderr', MaskStream>;
  private openLine: 'stdout' | 'stderr' | undefined;

  constructor(file: string | undefined, masker: Masker, header?: Record<string, string | undefined>) {
    this.masks = { stdout: masker.stream(), stderr: masker.stream() };
    if (!file) return;
    mkdirSync(path.dirname(file), { recursive: true });
    this.descriptor = openSync(file, 'a', 0o600);
    if (!header) return;
    const lines = Object.entries({ started_at: new Date().toISOString(), ...header }).flatMap(([key, value]) =>
      value ? [`${key}: ${value}\n`] : [],
    );
    append(this.descriptor, masker.mask(`${lines.join('')}---\n`));
  }

  write(stream: 'stdout' | 'stderr', chunk: string): void {
    this.record(stream, this.masks[stream].push(chunk));
  }

  close(): void {
    try {
      for (const stream of ['stdout', 'stderr'] as const) this.record(stream, this.masks[stream].flush());
      if (this.descriptor !== undefined && this.openLine) append(this.descriptor, '\n');
    } finally {
      if (this.descriptor !== undefined) closeSync(this.descriptor);
    }
  }

  private record(stream: 'stdout' | 'stderr', text: string): void {
    if (!text) return;
    const tail = this.tails[stream] + text;
    this.tails[stream] = tail.length > 4 * TAIL_CHARS ? tail.slice(-TAIL_CHARS) : tail;
    if (this.descriptor === undefined) return;
    const lead =
      (this.openLine && this.openLine !== stream ? '\n' : '') +
      (stream === 'stderr' && this.openLine !== stream ? STDERR_PREFIX : '');
    append(
      this.descriptor,
      lead + (stream === 'stderr' ? text.slice(0, -1).replaceAll('\n', `\n${STDERR_PREFIX}`) + text.slice(-1) : text),
    );
    this.openLine = text.endsWith('\n') ? undefined : stream;
  }
}
