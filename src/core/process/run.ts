import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import type { Readable, Writable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { ancestryVariable } from './ancestry';
import { endProcesses, MARK_VARIABLE, signalQuietly } from './end';
import type { Environment } from './find';
import { startProgram } from './start';
import { TimeLimits } from './time-limits';
import { THREAD_MARK, watch } from './watchdog';

export interface Program {
  /** A string runs in the shell, a list without one. */
  command: string | readonly string[];
  cwd: string;
  environment: Environment;
  input?: string;
  /** For a program that is talked to while it runs: its stdin stays open, and `input` is not sent. */
  onStart?(stdin: Writable, limits: TimeLimits): void;
  signal?: AbortSignal;
  timeoutSeconds?: number | null;
  idleSeconds?: number | null;
  stopSignal?: NodeJS.Signals;
  /** What has left its group is ended as soon as it exits. Otherwise the watchdog does that, once this thread ends. */
  endsDaemons?: boolean;
  /** For a program that exits without draining a pipe: its stdout goes to this file, which we follow. */
  stdoutFile?: string;
  onStdout(text: string): void;
  onStderr(text: string): void;
}

export type Exit =
  | { kind: 'exit'; code: number }
  | { kind: 'signal'; signal: string }
  | { kind: 'not-started'; code: string }
  | { kind: 'cancelled' }
  | { kind: 'timeout' | 'idle'; seconds: number };

/** How long pipes may stay open and silent after the program itself is gone. */
const STRAGGLER_MILLISECONDS = 500;
let programsStarted = 0;

export function describeExit(exit: Exit): string {
  switch (exit.kind) {
    case 'exit':
      return `Exit code ${exit.code}`;
    case 'signal':
      return `Ended by ${exit.signal}`;
    case 'not-started':
      return `The program could not start (${exit.code})`;
    case 'cancelled':
      return 'Cancelled';
    case 'timeout':
      return `Timed out after ${exit.seconds} s`;
    case 'idle':
      return `Timed out after ${exit.seconds} s without output`;
  }
}

/** Runs a program to its end and leaves none of its processes behind. It throws only what a listener threw. */
export async function runProgram(program: Program): Promise<Exit> {
  if (program.signal?.aborted) return { kind: 'cancelled' };
  const mark = `${THREAD_MARK}.${++programsStarted}.`;
  const stdoutDescriptor = program.stdoutFile ? openSync(program.stdoutFile, 'w', 0o600) : undefined;
  const watched = watch();
  const env = { ...program.environment, ...ancestryVariable(), PWD: program.cwd, [MARK_VARIABLE]: mark };
  const started = await startProgram(
    program.command,
    { cwd: program.cwd, env, input: program.onStart ? undefined : (program.input ?? '') },
    stdoutDescriptor ?? 'pipe',
  );
  if (stdoutDescriptor !== undefined) closeSync(stdoutDescriptor);
  if ('code' in started) {
    watched.ended();
    return { kind: 'not-started', code: started.code };
  }
  const { child, pid } = started;
  watched.started(pid);

  let stopped: Exit | undefined;
  let stopping: Promise<void> | undefined;
  let thrown: { error: unknown } | undefined;
  // execa's `timeout` and `cancelSignal` would end the leader alone, and orphan its descendants before they are listed.
  const stop = (reason?: Exit): void => {
    stopped ??= reason;
    stopping ??= endProcesses([pid], mark, program.stopSignal).then(() => {
      // Whatever still holds the pipes is beyond our reach, and must not hold the call too.
      setTimeout(() => [child.stdout, child.stderr].map((stream) => stream?.destroy()), STRAGGLER_MILLISECONDS).unref();
    });
  };
  const limits = new TimeLimits(program.idleSeconds, program.timeoutSeconds, stop);
  let straggling: NodeJS.Timeout | undefined;
  const cancel = (): void => stop({ kind: 'cancelled' });
  program.signal?.addEventListener('abort', cancel);
  if (program.signal?.aborted) cancel();

  const deliver =
    (listener: (text: string) => void) =>
    (text: string): void => {
      limits.heard();
      try {
        if (text && !thrown) listener(text);
      } catch (error) {
        thrown = { error };
        cancel();
      }
    };
  const stopFollowing = program.stdoutFile ? followFile(program.stdoutFile, deliver(program.onStdout)) : undefined;
  listen(child.stdout, deliver(program.onStdout));
  listen(child.stderr, deliver(program.onStderr));
  child.once('exit', () => {
    limits.end();
    if (process.platform !== 'win32' && (program.endsDaemons || signalQuietly(-pid, 'SIGTERM'))) stop();
    else straggling = setTimeout(stop, STRAGGLER_MILLISECONDS);
  });
  if (child.stdin) program.onStart?.(child.stdin, limits);

  const { signal, exitCode = 1 } = await child;
  await stopping;
  stopFollowing?.();
  limits.end();
  clearTimeout(straggling);
  program.signal?.removeEventListener('abort', cancel);
  watched.ended();
  if (thrown) throw thrown.error;
  return stopped ?? (signal ? { kind: 'signal', signal } : { kind: 'exit', code: exitCode });
}

function listen(stream: Readable | undefined | null, listener: (text: string) => void): void {
  stream?.setEncoding('utf8').on('data', listener);
}

function followFile(file: string, listener: (text: string) => void): () => void {
  const descriptor = openSync(file, 'r');
  const decoder = new StringDecoder('utf8');
  const chunk = Buffer.allocUnsafe(65_536);
  let offset = 0;
  // It stops at the size it found: a flood would otherwise keep the timers, and so the time-out, from ever running.
  const drain = (): void => {
    for (const { size } = fstatSync(descriptor); offset < size; ) {
      const read = readSync(descriptor, chunk);
      if (!read) return;
      offset += read;
      listener(decoder.write(chunk.subarray(0, read)));
    }
  };
  const timer = setInterval(drain, 25);
  return () => {
    clearInterval(timer);
    drain();
    listener(decoder.end());
    closeSync(descriptor);
  };
}

/** Runs a program for what it prints, of which the last `mostChars` are kept. It can be stopped once it prints more. */
export async function captureProgram(
  program: Omit<Program, 'onStdout' | 'onStderr'>,
  mostChars: number,
  stopWhenCut = false,
): Promise<{ exit: Exit; stdout: string; stderr: string; cut: boolean }> {
  const output = { stdout: '', stderr: '', cut: false };
  const overflow = new AbortController();
  const signal = AbortSignal.any([overflow.signal, ...(program.signal ? [program.signal] : [])]);
  const keep =
    (stream: 'stdout' | 'stderr') =>
    (text: string): void => {
      output[stream] += text;
      if (output[stream].length > mostChars) output.cut = true;
      if (output.cut && stopWhenCut) overflow.abort();
      if (output[stream].length > 2 * mostChars) output[stream] = output[stream].slice(-mostChars);
    };
  const exit = await runProgram({ ...program, signal, onStdout: keep('stdout'), onStderr: keep('stderr') });
  return { exit, stdout: output.stdout.slice(-mostChars), stderr: output.stderr.slice(-mostChars), cut: output.cut };
}
