import * as fs from 'node:fs';
import * as path from 'node:path';
import * as z from 'zod/mini';
import { openProject } from '../agents/open-project';
import { listFolder, readIfPresent } from '../files';
import { runKeys, runningRuns, runRecords } from '../records/history';
import { RunFolder } from '../records/layout';
import { removeDeadLocks } from '../records/lock';
import { readJson } from '../schema';
import { CHECKOUT_KINDS } from '../workspace/checkout';
import { cacheRoot, repositoryId } from '../workspace/checkout-base';
import { type CheckoutNote, removeCheckout, storeCheckout } from '../workspace/checkout-work';
import { findRepository, git } from '../workspace/git';
import { Store } from '../workspace/store';

const TREE_IN_JOURNAL = /(?<="(?:tree|before|after|backup|state_after)":")[0-9a-f]{40}/g;

const noteSchema = z.object({
  top: z.string(),
  root: z.string(),
  run: z.string(),
  stage: z.string(),
  base: z.string().check(z.regex(/^[0-9a-f]+$/)),
  status: z.enum(['running', 'successful', 'failed', 'cancelled']),
});

export interface LeftCheckout {
  folder: string;
  note: CheckoutNote;
  /** An orphan was left by a run that was killed. */
  status: 'successful' | 'failed' | 'cancelled' | 'orphan';
  ageSeconds: number;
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
  const projects = CHECKOUT_KINDS.map((kind) => path.join(cacheRoot(settings), kind)).flatMap((folder) =>
    allProjects ? inside(folder) : repository ? [path.join(folder, repositoryId(repository))] : [],
  );
  return projects
    .flatMap(inside)
    .flatMap(inside)
    .flatMap((file) => {
      const note = file.endsWith('.json') ? readJson(file, noteSchema) : undefined;
      if (!note || runningRuns(note.root).some(({ folder }) => folder.key === note.run)) return [];
      return [
        {
          folder: file.slice(0, -5),
          note,
          status: note.status === 'running' ? 'orphan' : note.status,
          ageSeconds: (Date.now() - fs.statSync(file).mtimeMs) / 1000,
        } as const,
      ];
    });
}

/** Stores the checkout's work first, and leaves it where that cannot be done. */
export async function removeLeftCheckout({
  folder,
  note,
}: LeftCheckout): Promise<{ removed: boolean; commit?: string }> {
  const stored = fs.existsSync(folder)
    ? await storeCheckout(folder, note).catch(() => undefined)
    : { commit: note.base, whole: true };
  if (stored?.whole) await removeCheckout(folder, note.top);
  return { removed: Boolean(stored?.whole), commit: stored?.commit === note.base ? undefined : stored?.commit };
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

export async function pruneRuns(root: string, keys: readonly string[]): Promise<void> {
  for (const folder of keys.map((key) => new RunFolder(root, key)))
    for (const each of [folder.results, folder.stages]) fs.rmSync(each, { recursive: true, force: true });
  if (runningRuns(root).length) return;
  removeDeadLocks(root);
  await pruneCheckpoints(root);
}

/** Keeps what the remaining runs name, and anything recent, which a plan or a run that is just starting may be using. */
async function pruneCheckpoints(root: string): Promise<void> {
  const store = new Store(root);
  if (!store.exists) return;
  const named = runKeys(root).flatMap(
    (key) => readIfPresent(new RunFolder(root, key).journal)?.match(TREE_IN_JOURNAL) ?? [],
  );
  const run = (args: string[], lines: Iterable<string> = []): Promise<string> =>
    git(args, { ...store.options(), input: Array.from(lines, (line) => `${line}\n`).join('') });
  const kept = (await run(['cat-file', '--batch-check'], new Set(named))).match(/^\w+(?= tree )/gm) ?? [];
  const all = await run(
    ['mktree'],
    kept.map((tree) => `040000 tree ${tree}\t${tree}`),
  );
  await run(['update-ref', 'refs/kept', all]);
  await run(['gc', '--quiet', '--prune=1.day.ago']);
}
