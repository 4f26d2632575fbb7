import { closeSync, openSync } from 'node:fs';
import { finished } from 'node:stream/promises';
import { execa, type Options, type ResultPromise } from 'execa';
import { describeError, errorCode, UserError } from '../errors';
import { MARK_VARIABLE } from './end';
import { type Environment, findProgram } from './find';

/** What every program is started with, whether an agent, a command or Git. */
export const START_OPTIONS = {
  // A variable that the caller left out was withheld on purpose.
  extendEnv: false,
  // Its signal handlers would end this process before our own have recorded the cancelled run.
  cleanup: false,
  // In a group of its own, Ctrl-C reaches it only through us. On Windows it would get a console of its own instead.
  detached: process.platform !== 'win32',
  reject: false,
} as const satisfies Options;

/** What to hand to execa, which on Windows would look for a bare name in the project's folder first. */
export function programToStart(name: string, cwd: string, env: Environment): string | undefined {
  return process.platform === 'win32' ? findProgram(name, cwd, env)?.file : name;
}

interface StartOptions {
  cwd: string;
  env: Environment;
  /** Its stdin is closed after this. */
  input?: string;
}

/** The running child, which also promises its result, or the code of why there is none. */
type Started = { child: ResultPromise<Options>; pid: number } | { code: string };

/** execa hands any descriptor to the child, though its types name only the first few. */
function asOutput(descriptor: number): 1 {
  return descriptor as 1;
}

async function start(
  command: string | readonly string[],
  { cwd, env, input = '' }: StartOptions,
  more: Options,
): Promise<Started> {
  const shell = typeof command === 'string';
  const [name = '', ...args] = shell ? [command] : command;
  if ([name, ...args, ...Object.entries(env).flat()].some((text) => text?.includes('\0')))
    return { code: 'a NUL character in an argument or variable' };
  const file = shell ? name : programToStart(name, cwd, env);
  if (!file) return { code: 'ENOENT' };
  const child = execa<Options>(file, args, { ...START_OPTIONS, cwd, env, input, shell, buffer: false, ...more });
  return child.pid === undefined ? { code: errorCode(await child) ?? 'unknown cause' } : { child, pid: child.pid };
}

/** A string runs in the shell, a list without one. `stdout` is a descriptor that stands in for the pipe. */
export function startProgram(
  command: string | readonly string[],
  options: StartOptions,
  stdout: number | 'pipe',
): Promise<Started> {
  return start(command, options, { stdout: stdout === 'pipe' ? stdout : asOutput(stdout) });
}

function openLog(file: string): number {
  try {
    return openSync(file, 'a', 0o600);
  } catch (error) {
    throw new UserError(`The log cannot be written: ${describeError(error)}`);
  }
}

/**
 * Starts a program in a session of its own, to outlive this process, and resolves once its input is flushed.
 * Nothing here keeps this process alive, not even waiting for `exited`. Its output is appended to `logFile`.
 */
export async function startDetached(
  command: readonly string[],
  { cwd, env, input, logFile }: StartOptions & { logFile?: string },
): Promise<{ pid: number; exited: Promise<void> }> {
  // With the mark of a stage that started us, it would be ended along with that stage.
  const unmarked = { ...env, [MARK_VARIABLE]: undefined };
  const log = logFile === undefined ? undefined : openLog(logFile);
  const output = log === undefined ? 'ignore' : asOutput(log);
  const started = await start(
    command,
    { cwd, env: unmarked, input },
    { detached: true, stdout: output, stderr: output },
  );
  if (log !== undefined) closeSync(log);
  if ('code' in started) throw new UserError(`${command[0]} could not start (${started.code}).`);
  const { child, pid } = started;
  // A program may end without reading its input. The caller learns that from `exited`.
  if (child.stdin) await finished(child.stdin, { readable: false }).catch(() => undefined);
  child.unref();
  return { pid, exited: child.then(() => undefined) };
}
