import { randomBytes } from 'node:crypto';
import { Socket } from 'node:net';
import * as path from 'node:path';
import { execa, type Subprocess } from 'execa';
import { MARK_VARIABLE } from './end';
import { listProcesses } from './table';

/**
 * Agents run in groups of their own, so nothing ends them when this process is killed or this thread
 * dies. A small shell therefore holds the latest list of them. When its pipe closes with some still
 * listed, or with a daemon of an earlier one still carrying our mark, it starts the reaper. It does not
 * wait for that, because a living watchdog says that its thread lives.
 * On Windows, Node's job object does the same.
 */
const SCRIPT = `
while read -r line; do live=$line; used=1; done
[ -n "$used" ] || exit
{
  [ -n "$live" ] || grep -qsF "${MARK_VARIABLE}=$2" /proc/[0-9]*/environ || exit
  exec "$0" "$1" "$2" $live
} &`;

/** Starts the mark of every program that this thread runs. */
export const THREAD_MARK: string = randomBytes(8).toString('hex');

const live = new Set<{ pid?: number }>();
let shell: Subprocess | undefined;

/** The watchdog lives as long as this thread and its agents do, which makes it the thing to ask about a lock. */
export function watchdogPid(): number | undefined {
  if (process.platform === 'win32') return undefined;
  if (!shell || shell.exitCode !== null || shell.signalCode !== null) {
    shell = execa('/bin/sh', ['-c', SCRIPT, process.execPath, path.join(__dirname, 'reaper.js'), THREAD_MARK], {
      cwd: '/',
      detached: true,
      reject: false,
      stdio: ['pipe', 'ignore', 'ignore'],
      env: { ELECTRON_RUN_AS_NODE: '1', NODE_OPTIONS: '' },
    });
    shell.unref();
    if (shell.stdin instanceof Socket) shell.stdin.unref();
  }
  return shell.pid;
}

/** Whether the watchdog of a dead thread, or the reaper in its process group, is still at work. */
export function isReaping({ pid, start }: { pid: number; start?: string }): boolean {
  const group = listProcesses().filter((entry) => entry.group === pid);
  const isPidReused = group.some((entry) => entry.pid === pid && entry.start !== start);
  return group.length > 0 && !isPidReused;
}

function publish(): void {
  if (watchdogPid()) shell?.stdin?.write(`${[...live].map(({ pid }) => pid ?? 0).join(' ')}\n`);
}

/** Has the reaper run if we die before `ended`. Call it before a spawn: the reaper finds the program by its mark. */
export function watch(): { started(pid: number | undefined): void; ended(): void } {
  const entry: { pid?: number } = {};
  live.add(entry);
  if (live.size === 1) publish();
  return {
    started(pid) {
      entry.pid = pid;
      publish();
    },
    ended() {
      live.delete(entry);
      publish();
    },
  };
}
