import { execa, type Options, type ResultPromise } from 'execa';
import { errorCode } from '../errors';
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
  /** Its stdin is closed after this. Without it, stdin stays open. */
  input?: string;
}

/** The running child, which also promises its result, or the code of why there is none. */
type Started = { child: ResultPromise<Options>; pid: number } | { code: string };

/** execa hands any descriptor to the child, though its types name only the first few. */
function asOutput(descriptor: number): 1 {
  return descriptor as 1;
}

/** A string runs in the shell, a list without one. `output` is a descriptor that stands in for stdout's pipe. */
export async function startProgram(
  command: string | readonly string[],
  { cwd, env, input }: StartOptions,
  output: number | 'pipe',
): Promise<Started> {
  const stdout = output === 'pipe' ? output : asOutput(output);
  const shell = typeof command === 'string';
  const [name = '', ...args] = shell ? [command] : command;
  if ([name, ...args, ...Object.entries(env).flat()].some((text) => text?.includes('\0')))
    return { code: 'a NUL character in an argument or variable' };
  const file = shell ? name : programToStart(name, cwd, env);
  if (!file) return { code: 'ENOENT' };
  const child = execa<Options>(file, args, { ...START_OPTIONS, cwd, env, input, shell, buffer: false, stdout });
  return child.pid === undefined ? { code: errorCode(await child) ?? 'unknown cause' } : { child, pid: child.pid };
}

/** Starts a program in a session of its own, to outlive this process. Its only link to us is a message channel. */
export function startDetached(
  [file = '', ...args]: readonly string[],
  cwd: string,
  env: Environment,
): ResultPromise<Options> {
  // With the mark of a stage that started us, it would be ended along with that stage.
  const unmarked = { ...env, [MARK_VARIABLE]: undefined };
  return execa<Options>(file, args, {
    ...START_OPTIONS,
    cwd,
    env: unmarked,
    detached: true,
    stdio: 'ignore',
    ipc: true,
    buffer: false,
  });
}
