import { join } from 'node:path';
import { execa } from 'execa';
import { wait } from '../wait';
import { hasInEnvironment, listProcesses, type ProcessEntry } from './table';

/** Every program we start carries this, so that a descendant is found even after it left its group and lost its parent. */
export const MARK_VARIABLE = 'CREWDECK_CALL';
const GRACE_SECONDS = 2;
const POLL_SECONDS = 0.025;

export function signalQuietly(pid: number, signal: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}

/**
 * Ends the groups of `leaders`, their descendants, and whatever carries a mark that starts with
 * `mark`. Some agents start commands in groups of their own, so they are listed before any signal.
 */
export async function endProcesses(
  leaders: readonly number[],
  mark: string,
  first: NodeJS.Signals = 'SIGTERM',
): Promise<void> {
  if (process.platform === 'win32') {
    const taskkill = join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', 'taskkill.exe');
    const options = { cleanup: false, reject: false, stdio: 'ignore' } as const;
    await Promise.all(leaders.map((pid) => execa(taskkill, ['/pid', String(pid), '/T', '/F'], options)));
    return;
  }
  const known = new Set<string>();
  const identity = ({ pid, start }: ProcessEntry): string => `${pid}@${start}`;
  const survivors = (): ProcessEntry[] => {
    const table = listProcesses().filter(({ pid }) => pid !== process.pid);
    const ours = new Set(
      table.filter(
        (entry) =>
          known.has(identity(entry)) ||
          leaders.includes(entry.group) ||
          hasInEnvironment(entry.pid, `${MARK_VARIABLE}=${mark}`),
      ),
    );
    for (const entry of ours) for (const child of table) if (child.parent === entry.pid) ours.add(child);
    return [...ours];
  };
  const killAt = Date.now() + GRACE_SECONDS * 1000;
  // One look can miss a process that is just being forked or is loading its program, so it takes two that find none.
  for (let emptyLooks = 0, killings = 0; killings < GRACE_SECONDS / POLL_SECONDS; await wait(POLL_SECONDS)) {
    const living = survivors();
    emptyLooks = living.length ? 0 : emptyLooks + 1;
    if (emptyLooks === 2) return;
    const isLate = Date.now() >= killAt;
    if (isLate) killings++;
    // Only those found first are asked to stop: later ones may be their cleaning up.
    if (isLate || !known.size) for (const { pid } of living) signalQuietly(pid, isLate ? 'SIGKILL' : first);
    for (const entry of living) known.add(identity(entry));
  }
}
