import type { ChildProcess } from 'node:child_process';
import type { Environment } from './find';

/** The running child, or the code of why there is none. */
type Started = { child: ChildProcess; pid: number } | { code: string };

/** Output is streamed and endings are judged by the caller, which also ends what the program leaves behind. */
const UNMANAGED = { extendEnv: false, encoding: 'buffer', buffer: false, reject: false, cleanup: false } as const;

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
  // Loaded here, since a run that reuses everything starts nothing.
  const { execa } = await import('execa');
  const detached = process.platform !== 'win32';
  // execa takes any descriptor, but its types know only the standard ones.
  const child = execa(file, args, { ...options, ...UNMANAGED, shell, detached, stdout: stdout as 'pipe' });
  return child.pid === undefined ? { code: (await child).code ?? 'unknown cause' } : { child, pid: child.pid };
}
