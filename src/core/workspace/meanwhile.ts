import { readFileSync, statSync } from 'node:fs';
import * as path from 'node:path';
import { listFolder, posixRelative, unlessMissing } from '../files';
import { sha256 } from '../hash';
import { projectPath } from '../project';
import type { Checkpoint } from './checkpoints';
import { EMPTY_BLOB, type Store } from './store';

export interface Meanwhile {
  /** Paths within the project, and `HEAD` if it moved. */
  paths: string[];
  patch(): Promise<string>;
}

/** These are usually ignored, and so in no checkpoint. Only their digests are kept: they hold secrets. */
function sensitiveDigests(root: string): Map<string, string> {
  const files = [
    projectPath(root, 'config.yml'),
    ...listFolder(root)
      .filter((name) => name.startsWith('.env'))
      .map((name) => path.join(root, name)),
  ];
  return new Map(
    files.flatMap((file) =>
      unlessMissing(() => statSync(file))?.isFile()
        ? [[posixRelative(root, file), sha256(readFileSync(file))] as const]
        : [],
    ),
  );
}

/** Starts watching the real project during a read-only call. The result says what changed since. */
export function watchProject(
  store: Store,
  first: Checkpoint,
): (after: Checkpoint, except?: (file: string, wasEmpty: boolean) => boolean) => Promise<Meanwhile> {
  const earlier = sensitiveDigests(store.root);
  return async (after, except) => {
    const later = sensitiveDigests(store.root);
    const sensitive = [...new Set([...earlier.keys(), ...later.keys()])].filter(
      (file) => earlier.get(file) !== later.get(file),
    );
    const changes = (await store.changes(first.tree, after.tree)).filter(
      (change) => !except?.(change.path, change.before?.blob === EMPTY_BLOB),
    );
    return {
      paths: [
        ...new Set([
          ...(first.head === after.head ? [] : ['HEAD']),
          ...changes.map((change) => change.path),
          ...sensitive,
        ]),
      ],
      patch: () => store.patch(changes.filter((change) => !path.basename(change.path).startsWith('.env'))),
    };
  };
}
