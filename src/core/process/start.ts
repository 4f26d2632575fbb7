import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { errorCode } from '../errors';
import type { Environment } from './find';

/** The running child, or the code of why there is none. */
type Started = { child: ChildProcess; pid: number } | { code: string };

/** A string runs in the shell, a list without one. `stdout` is a descriptor that stands in for the pipe. */
export async function startProgram(
  command: string | readonly string[],
  options: { cwd: string; env: Environment },
  stdout: number | 'pipe',
): Promise<Started> {
  const shell = typeof command === 'string';
  const [file = '', ...args] = shell ? [command] : command;
  if ([file, ...args, ...Object.values(options.env)].some((text) => text?.includes('\0')))
    return { code: 'a NUL character in an argument or variable' };
  if (process.platform === 'win32') {
    // Only here is execa worth its time to load: it starts `.cmd` shims with their arguments intact.
    const { execa } = await import('execa');
    const bare = { extendEnv: false, encoding: 'buffer', buffer: false, reject: false, cleanup: false } as const;
    // It takes any descriptor, but its types know only the standard ones.
    const child = execa(file, args, { ...options, ...bare, shell, stdout: stdout as 'pipe' });
    return child.pid === undefined ? { code: (await child).code ?? 'unknown cause' } : { child, pid: child.pid };
  }
  try {
    const child = spawn(file, args, { ...options, shell, detached: true, stdio: ['pipe', stdout, 'pipe'] });
    if (child.pid !== undefined) return { child, pid: child.pid };
    throw (await once(child, 'error'))[0];
  } catch (error) {
    return { code: errorCode(error) ?? 'unknown cause' };
  }
}
