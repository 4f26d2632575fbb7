import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { writeAtomic } from '../atomic';
import { sha256 } from '../hash';
import { readJson } from '../schema';
import type { Repository } from './git';
import { repositoryStateSchema } from './repository-state';
import type { Store } from './store';
import { stampSchema, surveySchema } from './survey';

const latestSchema = z.object({
  tree: z.string(),
  state: repositoryStateSchema,
  /** Of the files that `state` comes from. */
  stateStamp: z.optional(stampSchema),
  /** The tracked-but-ignored files that the index holds. */
  forced: z.array(z.string()),
  ignored: z.array(z.string()),
  survey: z.optional(surveySchema),
  /** Of the survey's files. */
  filesStamp: z.optional(stampSchema),
});

/** What is known of the project from the latest checkpoint, which makes the next one cheap. */
export type Latest = z.infer<typeof latestSchema>;

const savedSchema = z.object({ key: z.string(), latest: latestSchema });

/** Goes up when a checkpoint of the same files would differ. */
const FORMAT = 2;

/** These decide which Git runs, and which settings it reads. */
const GIT_VARIABLES = /^(GIT_CONFIG.*|XDG_CONFIG_HOME|HOME|USERPROFILE|PATH)$/i;

/** It lies among the objects that it names, so that it goes when they do. */
const fileOf = (store: Store): string => join(store.folder, 'objects', 'latest.json');

/** What must be the same for another process to go on from it. A file that came with a repository never matches. */
function keyOf({ root }: Store, repository: Repository | undefined, indexChecksum: string): string {
  const { ino, birthtimeMs } = statSync(root);
  const variables = Object.entries(process.env).filter(([name]) => GIT_VARIABLES.test(name));
  const place = [root, ino, birthtimeMs, repository?.top, repository?.gitDir, repository?.commonDir];
  return sha256(JSON.stringify([FORMAT, place, variables.sort(), indexChecksum]));
}

export function saveLatest(
  store: Store,
  repository: Repository | undefined,
  indexChecksum: string,
  latest: Latest,
): void {
  writeAtomic(fileOf(store), JSON.stringify({ key: keyOf(store, repository, indexChecksum), latest }), false);
}

export function forgetLatest(store: Store): void {
  rmSync(fileOf(store), { force: true });
}

export function loadLatest(
  store: Store,
  repository: Repository | undefined,
  indexChecksum: string,
): Latest | undefined {
  const saved = readJson(fileOf(store), savedSchema);
  return saved?.key === keyOf(store, repository, indexChecksum) ? saved.latest : undefined;
}
