import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { hostname } from 'node:os';
import * as path from 'node:path';
import { isMainThread } from 'node:worker_threads';
import * as z from 'zod/mini';
import { writeJson } from '../atomic';
import { UserError } from '../errors';
import { listFolder, readIfPresent } from '../files';
import { shortHash } from '../hash';
import { endProcesses } from '../process/end';
import { startOf } from '../process/table';
import { isReaping, THREAD_MARK, watchdogPid } from '../process/watchdog';
import { ensureRecordFolder, projectPath } from '../project';
import { readJson } from '../schema';
import { slug } from '../text';
import { wait } from '../wait';
import { localTime, RunFolder } from './layout';
import { readManifest, writeManifest } from './manifest';

const processId = z.int().check(z.gte(1));
const ownerSchema = z.looseObject({
  pid: processId,
  hostname: z.optional(z.string()),
  process_start_identity: z.nullish(z.string()),
  run_key_name: z.nullish(z.string()),
  main_thread: z.optional(z.boolean()),
  watchdog: z.optional(
    z.object({
      pid: processId,
      start: z.optional(z.string()),
      mark: z.string().check(z.regex(/^[0-9a-f]{16}$/)),
    }),
  ),
});
type Owner = z.infer<typeof ownerSchema>;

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

/** The keys of the runs that an engine is working on now. */
export function liveRunKeys(root: string): Set<string> {
  const locks = projectPath(root, 'locks');
  const keys = listFolder(locks).flatMap((name) => {
    const owner = name.endsWith('.lock') ? readJson(path.join(locks, name, 'owner.json'), ownerSchema) : undefined;
    return owner?.run_key_name && holds(owner, path.join(locks, name)) ? [owner.run_key_name] : [];
  });
  return new Set(keys);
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

async function takeOver(root: string, folder: string, name: string): Promise<void> {
  const file = path.join(folder, 'owner.json');
  // Tells this lock from a later one in its place, also where it has no owner file.
  const identify = (): string | undefined => {
    const stats = fs.statSync(folder, { throwIfNoEntry: false });
    return stats && `${stats.ino} ${stats.birthtimeMs} ${readIfPresent(file)}`;
  };
  const identity = identify();
  const owner = readJson(file, ownerSchema);
  if (identity === undefined || identity !== identify()) return;
  if (owner && holds(owner, folder)) {
    throw new UserError(
      `Workflow '${name}' is running: process ${owner.pid} on ${owner.hostname ?? 'this machine'} already holds the lock. Wait for it, or stop it.`,
    );
  }
  const watchdog = owner?.hostname === hostname() ? owner.watchdog : undefined;
  if (watchdog) {
    for (let waited = 0; waited < REAPING_SECONDS && isReaping(watchdog); waited += 0.05) await wait(0.05);
    await endProcesses([], watchdog.mark);
  }
  if (identity !== identify()) return;
  try {
    // The name is that of the dead lock, so of several who found it dead only one succeeds; the others
    // would otherwise move the winner's new lock away.
    fs.renameSync(folder, `${folder.slice(0, -5)}.dead-${shortHash(identity)}`);
  } catch {
    return;
  }
  const run = owner?.run_key_name ? new RunFolder(root, path.basename(owner.run_key_name)) : undefined;
  const manifest = run && readManifest(run);
  if (run && manifest?.status === 'running')
    writeManifest(run, {
      ...manifest,
      status: 'cancelled',
      cancel_reason: 'stale_lock_recovered',
      completed_at: localTime(),
    });
}

function describeWatchdog(): Owner['watchdog'] {
  const pid = watchdogPid();
  return pid === undefined ? undefined : { pid, start: startOf(pid), mark: THREAD_MARK };
}

export interface Lock {
  /** Says which run the lock is for, which is how others know that it is live. */
  claim(run: RunFolder): void;
  release(): void;
}

export async function acquireLock(
  root: string,
  workflow: { name: string; identity: string; signature: string },
): Promise<Lock> {
  const locks = ensureRecordFolder(root, 'locks');
  const folder = path.join(
    locks,
    `${slug(workflow.name).slice(0, 60)}--${shortHash(workflow.identity)}--${workflow.signature}.lock`,
  );
  const owner = {
    owner_token: randomUUID(),
    pid: process.pid,
    hostname: hostname(),
    process_start_identity: startOf(process.pid),
    acquired_at: localTime(),
    workflow_identity: workflow.identity,
    workflow_signature: workflow.signature,
    main_thread: isMainThread,
    // A run that reuses everything starts no program, so only a thread needs its watchdog before `claim`.
    watchdog: isMainThread ? undefined : describeWatchdog(),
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
        await takeOver(root, folder, workflow.name);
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
    claim: (run) =>
      writeJson(
        path.join(folder, 'owner.json'),
        { ...owner, watchdog: describeWatchdog(), run_id: run.id, run_key_name: run.key },
        false,
      ),
    release() {
      clearInterval(heartbeat);
      if (!readIfPresent(path.join(folder, 'owner.json'))?.includes(owner.owner_token)) return;
      // Removed where it is, the folder would be empty for a moment, and the next owner's files could go with it.
      fs.renameSync(folder, draft);
      fs.rmSync(draft, { recursive: true, force: true });
    },
  };
}
