import * as fs from 'node:fs';
import { rm } from 'node:fs/promises';
import { hostname, tmpdir } from 'node:os';
import * as path from 'node:path';
import { errorCode } from '../errors';
import { realPath } from '../files';
import { sha256 } from '../hash';
import { THREAD_MARK, watch } from './watchdog';

const NAME = /^crewdeck-[a-z]+-(?<machine>[\da-f]{8})-(?<pid>\d+)-(?<mark>[\da-f]+)-\w{6}$/;
const WHOLLY = { recursive: true, force: true, maxRetries: 3 };

export interface Scratch {
  folder: string;
  remove(): Promise<void>;
}

/** Containers may share a temporary folder, and a process id means something only within one. */
function thisMachine(): string {
  const link = '/proc/self/ns/pid';
  return sha256(hostname() + (fs.existsSync(link) ? fs.readlinkSync(link) : '')).slice(0, 8);
}

function isGone(pid: number): boolean {
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === 'ESRCH';
  }
}

/** Removes the folders of processes that have ended, and those of the dead thread that had `deadMark`. */
export function removeLeftScratch(deadMark?: string): void {
  const machine = thisMachine();
  const attempt = <T>(action: () => T): T | undefined => {
    try {
      return action();
    } catch {
      // What is another user's, or in use, must not stop this user's work.
      return undefined;
    }
  };
  for (const name of attempt(() => fs.readdirSync(tmpdir())) ?? []) {
    const owner = NAME.exec(name)?.groups;
    if (owner?.machine === machine && (owner.mark === deadMark || isGone(Number(owner.pid))))
      attempt(() => fs.rmSync(path.join(tmpdir(), name), WHOLLY));
  }
}

let hasSwept = false;

/**
 * A private temporary folder that does not outlive this thread. After a kill the watchdog removes it. If that died
 * too, as in a power cut, the next Crewdeck to make one does.
 */
export function makeScratch(purpose: string): Scratch {
  if (!hasSwept) removeLeftScratch();
  hasSwept = true;
  const watched = watch();
  try {
    const prefix = ['crewdeck', purpose, thisMachine(), process.pid, THREAD_MARK, ''].join('-');
    const folder = realPath(fs.mkdtempSync(path.join(tmpdir(), prefix)));
    return { folder, remove: () => rm(folder, WHOLLY).then(watched.ended) };
  } catch (error) {
    watched.ended();
    throw error;
  }
}
