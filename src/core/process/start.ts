import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import crossSpawn from 'cross-spawn';
import { errorCode } from '../errors';
import type { Environment } from './find';

/** The running child, or the code of why there is none. */
type Started = { child: ChildProcess; pid: number } | { code: string };

/** A string runs in the shell, a list without one. `stdout` is a descriptor that stands in for the pipe. */
export async function startProgram(
  command: string | readonly string[],
  { cwd, env }: { cwd: string; env: Environment },
  stdout: number | 'pipe',
): Promise<Started> {
  const shell = typeof command === 'string';
  const [file = '', ...args] = shell ? [command] : command;
  try {
    const detached = process.platform !== 'win32';
    // On Windows, a list may name a batch file, whose arguments need escaping for cmd.exe.
    const child = (shell ? spawn : crossSpawn)(file, args, {
      cwd,
      env,
      shell,
      detached,
      windowsHide: true,
      stdio: ['pipe', stdout, 'pipe'],
    });
    if (child.pid === undefined) await once(child, 'spawn');
    return { child: child.on('error', () => undefined), pid: child.pid ?? 0 };
  } catch (error) {
    const code = errorCode(error) ?? 'unknown cause';
    return { code: code === 'ERR_INVALID_ARG_VALUE' ? 'a NUL character in an argument or variable' : code };
  }
}
