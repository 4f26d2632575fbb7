import { readdirSync, readFileSync } from 'node:fs';
import { execaSync } from 'execa';

export interface ProcessEntry {
  pid: number;
  parent: number;
  group: number;
  /** Tells a process from a later one that got the same pid. */
  start: string;
}

function readProc(pid: number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'latin1');
  } catch {
    return '';
  }
}

function fromProc(pid: number): ProcessEntry[] {
  const stat = readProc(pid, 'stat');
  const [state, parent, group, ...rest] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return stat && state !== 'Z' ? [{ pid, parent: Number(parent), group: Number(group), start: rest[16] ?? '' }] : [];
}

function fromPs(): ProcessEntry[] {
  const { stdout } = execaSync('ps', ['-A', '-o', 'pid=,ppid=,pgid=,stat=,lstart='], {
    lines: true,
    env: { LC_ALL: 'C', TZ: 'UTC' },
  });
  return stdout.flatMap((line) => {
    const [pid, parent, group, state, ...start] = line.trim().split(/\s+/);
    return state && !state.startsWith('Z')
      ? [{ pid: Number(pid), parent: Number(parent), group: Number(group), start: start.join(' ') }]
      : [];
  });
}

/** Every living process. Not for Windows. */
export function listProcesses(): ProcessEntry[] {
  if (process.platform !== 'linux') return fromPs();
  return readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) ? fromProc(Number(name)) : []));
}

/** Undefined where no such process lives. Windows tells only that one does. */
export function startOf(pid: number): string | undefined {
  if (process.platform === 'linux') return fromProc(pid)[0]?.start;
  if (process.platform !== 'win32') return fromPs().find((entry) => entry.pid === pid)?.start;
  try {
    process.kill(pid, 0);
    return '';
  } catch {
    return undefined;
  }
}

/** Only Linux lets us read another process's environment cheaply. */
export function hasInEnvironment(pid: number, text: string): boolean {
  return process.platform === 'linux' && readProc(pid, 'environ').includes(text);
}
