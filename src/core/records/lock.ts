import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { hostname } from 'node:os';
import * as path from 'node:path';
import { isMainThread } from 'node:worker_threads';
import * as z from 'zod/mini';
import { UserError } from '../errors';
import { listFolder, readIfPresent } from '../files';
import { shortHash } from '../hash';
import { wasStartedBy } from '../process/ancestry';
import { endProcesses } from '../process/end';
import { startOf } from '../process/table';
import { isReaping, THREAD_MARK, watchdogPid } from '../process/watchdog';
import { enclosingProjects, ensureRecordFolder, projectPath } from '../project';
import { readJson } from '../schema';
import { wait } from '../wait';
import { localTime, type RunFolder } from './layout';

const processId = z.int().check(z.gte(1));
const ownerSchema = z.looseObject({
  pid: processId,
  hostname: z.optional(z.string()),
  process_start_identity: z.nullish(z.string()),
  run_key_name: z.nullish(z.string()),
  main_thread: z.optional(z.boolean()),
  /** What the programs that it starts know it by. */
  thread: z.optional(z.string()),
  watchdog: z.optional(
    z.object({
      pid: processId,
      start: z.optional(z.string()),
      mark: z.string().check(z.regex(/^[0-9a-f]{16}$/)),
    }),
  ),
});
export type Owner = z.infer<typeof ownerSchema>;

const HEARTBEAT_SECONDS = 5;
/** A process on another machine cannot be asked, so its lock counts for as long as it is being touched. */
const SILENCE_MILLISECONDS = 6 * HEARTBEAT_SECONDS * 1000;
const REAPING_SECONDS = 6;

function lives(pid: number, start: string | null | undefined): boolean {
  const now = startOf(pid);
  return now !== undefined && (!start || !now || start === now);
}

/** A crashed worker thread leaves its process alive, but not its watchdog. */
function holds(owner: Owner, folder: string): boolean {
  const { pid, watchdog } = owner;
  const isTouched = (): boolean =>
    Date.now() - (fs.statSync(folder, { throwIfNoEntry: false })?.mtimeMs ?? 0) < SILENCE_MILLISECONDS;
  if (owner.hostname && owner.hostname !== hostname()) return isTouched();
  // Windows has no watchdog, and does not tell a reused pid.
  if (process.platform === 'win32' && !isTouched()) return false;
  return (
    lives(pid, owner.process_start_identity) && (owner.main_thread || !watchdog || lives(watchdog.pid, watchdog.start))
  );
}

function lockFolders(root: string): string[] {
  const locks = projectPath(root, 'locks');
  return listFolder(locks).flatMap((name) => (name.endsWith('.lock') ? path.join(locks, name) : []));
}

/** By the keys of their runs, the processes that are working on one, ours or Crewplane's, or waiting at its gates. */
export function ownedRuns(root: string): Map<string, Owner> {
  const owned = new Map<string, Owner>();
  for (const folder of lockFolders(root)) {
    const owner = readJson(path.join(folder, 'owner.json'), ownerSchema);
    if (owner?.run_key_name && holds(owner, folder)) owned.set(owner.run_key_name, owner);
  }
  return owned;
}

export function ownerOf({ root, key }: RunFolder): Owner | undefined {
  return ownedRuns(root).get(key);
}

/** Scripts that were written for Crewplane look for the last four words. */
export function describeOwner({ pid, hostname: host }: Owner): string {
  return `process ${pid} on ${host ?? 'this machine'} already holds the lock`;
}

/** Clears away the locks that were taken over. Recent ones still keep two takers apart. */
export function removeDeadLocks(root: string): void {
  const locks = projectPath(root, 'locks');
  for (const name of listFolder(locks).filter((each) => /\.dead-|^draft-/.test(each))) {
    const changed = fs.statSync(path.join(locks, name), { throwIfNoEntry: false })?.ctimeMs ?? 0;
    if (Date.now() - changed > SILENCE_MILLISECONDS)
      fs.rmSync(path.join(locks, name), { recursive: true, force: true });
  }
}

/** Moves a lock away if its owner is dead, once that owner's agents are gone too. Gives an owner that lives. */
async function clearIfDead(folder: string): Promise<Owner | undefined> {
  const file = path.join(folder, 'owner.json');
  // Tells this lock from a later one in its place, also where it has no owner file.
  const identify = (): string | undefined => {
    const stats = fs.statSync(folder, { throwIfNoEntry: false });
    return stats && `${stats.ino} ${stats.birthtimeMs} ${readIfPresent(file)}`;
  };
  const identity = identify();
  const owner = readJson(file, ownerSchema);
  if (identity === undefined || identity !== identify()) return undefined;
  if (owner && holds(owner, folder)) return owner;
  const watchdog = owner?.hostname === hostname() ? owner.watchdog : undefined;
  if (watchdog) {
    for (let waited = 0; waited < REAPING_SECONDS && isReaping(watchdog); waited += 0.05) await wait(0.05);
    await endProcesses([], watchdog.mark);
  }
  try {
    // The name is that of the dead lock, so of several who found it dead only one succeeds; the others
    // would otherwise move the winner's new lock away.
    if (identity === identify()) fs.renameSync(folder, `${folder.slice(0, -5)}.dead-${shortHash(identity)}`);
  } catch {
    // Another process was first.
  }
  return undefined;
}

function describeWatchdog(): Owner['watchdog'] {
  const pid = watchdogPid();
  return pid === undefined ? undefined : { pid, start: startOf(pid), mark: THREAD_MARK };
}

export interface Lock {
  release(): void;
}

/** Gives the holder instead where there is one. */
async function acquire(root: string, name: string, run: RunFolder | undefined): Promise<Lock | { holder: Owner }> {
  const locks = ensureRecordFolder(root, 'locks');
  const folder = path.join(locks, `${name}.lock`);
  const owner = {
    owner_token: randomUUID(),
    pid: process.pid,
    hostname: hostname(),
    process_start_identity: startOf(process.pid),
    acquired_at: localTime(),
    run_id: run?.id,
    run_key_name: run?.key,
    main_thread: isMainThread,
    thread: THREAD_MARK,
    // A start that reuses everything runs no program, so only a thread needs its watchdog that early.
    watchdog: run || !isMainThread ? describeWatchdog() : undefined,
  };
  // The folder is filled first and then renamed, so a lock is never seen without its owner.
  const draft = path.join(locks, `draft-${owner.owner_token}`);
  fs.mkdirSync(draft);
  try {
    fs.writeFileSync(path.join(draft, 'owner.json'), JSON.stringify(owner));
    for (let tries = 0; ; tries++) {
      try {
        fs.renameSync(draft, folder);
        break;
      } catch (error) {
        if (tries > 5) throw error;
        const holder = await clearIfDead(folder);
        if (holder) return { holder };
      }
    }
  } finally {
    fs.rmSync(draft, { recursive: true, force: true });
  }
  const heartbeat = setInterval(
    () => fs.utimes(folder, new Date(), new Date(), () => undefined),
    HEARTBEAT_SECONDS * 1000,
  ).unref();
  return {
    release() {
      clearInterval(heartbeat);
      if (!readIfPresent(path.join(folder, 'owner.json'))?.includes(owner.owner_token)) return;
      // Removed where it is, the folder would be empty for a moment, and the next owner's files could go with it.
      fs.renameSync(folder, draft);
      fs.rmSync(draft, { recursive: true, force: true });
    },
  };
}

function unlessHeld(taken: Lock | { holder: Owner }, busy: string): Lock {
  if ('holder' in taken) throw new UserError(`${busy}: ${describeOwner(taken.holder)}.`, 'owned');
  return taken;
}

const RUN_LOCK = 'run--';

/** Makes this process the run's one owner. */
export async function lockRun(run: RunFolder): Promise<Lock> {
  return unlessHeld(await acquire(run.root, RUN_LOCK + run.key, run), `Run ${run.id} is under way`);
}

/**
 * The right to edit the project's folder, which is also part of the projects around it. A run that a stage of the
 * holder started shares it, since that stage waits for it. `heldBy` is empty for a run of another project.
 */
export async function tryLockFolder(run: RunFolder): Promise<Lock | { heldBy: string }> {
  const held: Lock[] = [];
  const release = (): void => {
    for (const lock of held) lock.release();
  };
  for (const root of [...enclosingProjects(run.root), run.root]) {
    const taken = await acquire(root, 'folder', root === run.root ? run : undefined);
    if (!('holder' in taken)) held.push(taken);
    else if (!taken.holder.thread || !wasStartedBy(taken.holder.thread)) {
      release();
      return { heldBy: (root === run.root && taken.holder.run_key_name) || '' };
    }
  }
  return { release };
}

/** Keeps two starts of the same `subject` apart until the first has a run that the second can see. */
export async function lockStart(root: string, subject: string): Promise<Lock> {
  return unlessHeld(await acquire(root, `start--${shortHash(subject)}`, undefined), 'The same run is being started');
}

/** The keys of the runs whose owners died holding them. Their agents may still be at work. */
export function orphanedRuns(root: string): string[] {
  const owned = ownedRuns(root);
  return lockFolders(root)
    .map((folder) => path.basename(folder, '.lock'))
    .flatMap((name) => (name.startsWith(RUN_LOCK) ? name.slice(RUN_LOCK.length) : []))
    .filter((key) => !owned.has(key));
}
