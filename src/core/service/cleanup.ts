import * as fs from 'node:fs';
import * as path from 'node:path';
import { openProject } from '../agents/open-project';
import { listFolder, readIfPresent } from '../files';
import { ensureRecordFolder } from '../project';
import { runKeys, runningRuns, runRecords } from '../records/history';
import { IGNORED_COPIES, RunFolder } from '../records/layout';
import { ownedRuns, removeDeadLocks } from '../records/lock';
import { RunRecord } from '../records/record';
import { removeDeadSpares } from '../records/spare';
import { closeBranch, recordCheckout, removeOrphans } from '../run/branch/cleanup';
import { CHECKOUT_KINDS } from '../workspace/checkout';
import { BRANCH_CHECKOUTS, cacheRoot, repositoryId } from '../workspace/checkout-base';
import { type CheckoutNote, checkoutsIn } from '../workspace/checkout-note';
import { removeCheckout, storeCheckout } from '../workspace/checkout-work';
import { findRepository } from '../workspace/git';
import { findIgnoredWork, rescueIgnoredWork } from '../workspace/ignored-work';
import { prune } from '../workspace/packing';
import { Store } from '../workspace/store';

const OBJECT_IN_JOURNAL = /(?<=")[0-9a-f]{40}(?=")/g;

export interface LeftCheckout {
  folder: string;
  note: CheckoutNote;
  /** An orphan was left by a run that was killed. */
  status: 'successful' | 'failed' | 'cancelled' | 'orphan';
  ageSeconds: number;
}

/** A paused run on a branch will go on in its checkouts. */
function isInUse({ root, run }: CheckoutNote): boolean {
  const header = RunRecord.open(root, run)?.header;
  return header
    ? header.status === 'running' || (header.status === 'paused' && header.branch !== undefined)
    : ownedRuns(root).has(run);
}

/** The checkouts that no live run is using. */
export async function leftCheckouts(
  root: string,
  configFile: string | undefined,
  allProjects: boolean,
): Promise<LeftCheckout[]> {
  const settings = openProject({ root }, configFile).config.settings.workspace;
  const repository = allProjects ? undefined : await findRepository(root);
  const inside = (folder: string): string[] => listFolder(folder).map((name) => path.join(folder, name));
  const projects = [...CHECKOUT_KINDS, BRANCH_CHECKOUTS]
    .map((kind) => path.join(cacheRoot(settings), kind))
    .flatMap((folder) =>
      allProjects ? inside(folder) : repository ? [path.join(folder, repositoryId(repository))] : [],
    );
  return projects
    .flatMap(inside)
    .flatMap(checkoutsIn)
    .filter(({ note }) => !isInUse(note))
    .map(({ top, note }) => ({
      folder: top,
      note,
      status: note.status === 'running' ? 'orphan' : note.status,
      ageSeconds: (Date.now() - fs.statSync(`${top}.json`).mtimeMs) / 1000,
    }));
}

/** Copies what the checkout has under ignored names to its stage's records, and names it. */
async function rescueIgnored({ folder, note }: LeftCheckout): Promise<string | undefined> {
  const work = await findIgnoredWork(folder, note.setUpAt ?? 0);
  if (!work.length) return undefined;
  const { masker } = openProject({ root: note.root });
  ensureRecordFolder(note.root, 'execution-stages');
  const copies = path.join(new RunFolder(note.root, note.run).stage(note.stage), IGNORED_COPIES);
  return rescueIgnoredWork(folder, work, copies, (text) => masker.mask(text));
}

function isUnused({ note }: LeftCheckout): boolean {
  return (
    note.freeFor !== undefined ||
    (note.status === 'running' && note.setUpAt === undefined && !RunRecord.open(note.root, note.run))
  );
}

/** Stores the checkout's work first, and leaves it where that cannot be done. `ignored` names what no commit holds. */
export async function removeLeftCheckout(
  checkout: LeftCheckout,
): Promise<{ removed: boolean; commit?: string; ignored?: string }> {
  const { folder, note } = checkout;
  const store = async (): Promise<{ commit: string; whole: boolean; ignored?: string }> => {
    await recordCheckout({ top: folder, note });
    const stored = await storeCheckout(folder, note);
    return { ...stored, ignored: stored.whole ? await rescueIgnored(checkout) : undefined };
  };
  // One that a kill left half made holds no work.
  const stored =
    fs.existsSync(path.join(folder, '.git')) && !isUnused(checkout)
      ? await store().catch(() => undefined)
      : { commit: note.base, whole: true };
  if (stored?.whole) await removeCheckout(folder, note.top);
  const commit = stored?.commit === note.base ? undefined : stored?.commit;
  return { removed: Boolean(stored?.whole), commit, ignored: stored?.ignored };
}

/** The keys of finished runs, apart from the newest `keep` of each workflow. One that is running or paused is never listed. */
export function prunableRuns(root: string, keep: number, olderThanSeconds: number): string[] {
  const seen = new Map<string, number>();
  const headers = Array.from(runRecords(root), ({ header }) => header).sort((a, b) => b.activeAt - a.activeAt);
  const prunable = headers.filter(({ identity, status, activeAt }) => {
    seen.set(identity, (seen.get(identity) ?? 0) + 1);
    return (
      (seen.get(identity) ?? 0) > keep &&
      !['running', 'paused'].includes(status) &&
      Date.now() - activeAt >= olderThanSeconds * 1000
    );
  });
  return prunable.map(({ key }) => key);
}

/** Also frees the checkpoints that no remaining run names. False where those must wait, because they are in use. */
export async function pruneRuns(root: string, keys: readonly string[]): Promise<boolean> {
  const namedBy = (key: string): string[] =>
    readIfPresent(new RunFolder(root, key).journal)?.match(OBJECT_IN_JOURNAL) ?? [];
  // One may have been resumed since it was listed.
  const owned = ownedRuns(root);
  for (const folder of keys.filter((key) => !owned.has(key)).map((key) => new RunFolder(root, key))) {
    await closeBranch(folder);
    for (const each of [folder.results, folder.stages]) fs.rmSync(each, { recursive: true, force: true });
  }
  await removeOrphans(root, namedBy);
  if (runningRuns(root).length) return false;
  removeDeadLocks(root);
  removeDeadSpares(root);
  const store = new Store(root);
  return !store.exists || prune(store, () => new Set(runKeys(root).flatMap(namedBy)));
}
