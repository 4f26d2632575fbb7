import * as path from 'node:path';
import * as z from 'zod/mini';
import { writeAtomic } from '../atomic';
import { readJson } from '../schema';
import { signatureOf } from './repository-state';
import type { Store } from './store';
import { stillHolds, surveySchema } from './survey';

const text = z.string();

const latestSchema = z.object({
  tree: text,
  state: z.object({
    signature: text,
    head: text,
    staged: text,
    forced: z.array(text),
    excludes: text,
    excludesFile: text,
  }),
  /** The tracked-but-ignored files that the index holds. */
  forced: z.array(text),
  ignored: z.array(text),
  survey: z.optional(surveySchema),
});

/** What is known of the project from the latest checkpoint, which makes the next one cheap. */
export type Latest = z.infer<typeof latestSchema>;

const handedOnSchema = z.object({
  latest: latestSchema,
  repository: z.optional(z.object({ top: text, gitDir: text, commonDir: text, prefix: text, head: text })),
  /** The checksum of the index that goes with it. */
  index: text,
});
type HandedOn = z.infer<typeof handedOnSchema>;

/** It lies among the objects that it names, so that it goes when they do. */
const fileOf = (store: Store): string => path.join(store.folder, 'objects', 'latest.json');

export function handOn(store: Store, handed: HandedOn): void {
  writeAtomic(fileOf(store), JSON.stringify(handed), false);
}

/** What the last process left, if no file has come or gone since and the repository is as it was. */
export function takeUp(store: Store): HandedOn | undefined {
  const handed = readJson(fileOf(store), handedOnSchema);
  // The survey comes first: a file that came with a repository cannot pass it, so the paths in it are never used.
  if (!handed || !stillHolds(store.root, handed.latest.survey?.layout)) return undefined;
  return signatureOf(handed.repository) === handed.latest.state.signature ? handed : undefined;
}
