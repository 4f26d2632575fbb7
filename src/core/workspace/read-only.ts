import { readFileSync, statSync } from 'node:fs';
import * as path from 'node:path';
import { UserError } from '../errors';
import type { Failure } from '../failure';
import { listFolder, posixRelative, unlessMissing } from '../files';
import { sha256 } from '../hash';
import { projectPath } from '../project';
import { listSome } from '../text';
import { openCopy } from './copy';
import type { ProjectFolder } from './project-folder';
import { EMPTY_BLOB } from './store';
import type { Workspace } from './workspace';

/** What the guard saw. Nothing is reverted. */
export interface GuardReport {
  /** What the agent wrote in its throwaway copy. */
  discarded: string[];
  /** What changed in the real project during the call, and `HEAD` if it moved. */
  changed: string[];
  /** Those of `changed` that no save, stage or other run accounts for. */
  unexplained: string[];
  patch(): Promise<string>;
  /** Set where the project changed under an agent that only a copy held back. */
  failure?: Failure;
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

function changedDuringCall(paths: readonly string[]): Failure {
  return {
    code: 'project_changed',
    message: `The project changed during a read-only call: ${listSome(paths, 20)}.`,
    remedy: 'Nothing was reverted. Check those files before you go on.',
  };
}

/**
 * The one guard of plans and read-only stages. An agent that no flags can hold back works in a copy,
 * and the real project is compared before and after either way.
 */
export async function guardReadOnly<T>(
  project: ProjectFolder,
  agent: { name: string; needsCopy: boolean },
  call: (workspace: Workspace) => Promise<T>,
): Promise<[T, GuardReport]> {
  const { root, others } = project;
  const [startedAt, couldEdit, savesBefore] = [Date.now(), project.watchEditing(), others.saves().length];
  const before = await project.checkpoint();
  const store = project.checkpoints?.store;
  if (!before || !store) {
    if (agent.needsCopy)
      throw new UserError(
        `'${agent.name}' has no read-only switch, so it must run in a copy of the project. None can be made without Git, or of a whole home folder or disk.`,
      );
    return [await call(project.workspace()), { discarded: [], changed: [], unexplained: [], patch: async () => '' }];
  }

  const digests = sensitiveDigests(root);
  const copy = agent.needsCopy ? await openCopy(store, before.tree) : undefined;
  let [result, discarded]: [T | undefined, string[]] = [undefined, []];
  try {
    result = await call(copy ?? project.workspace());
    discarded = (await copy?.changedFiles()) ?? [];
  } finally {
    await copy?.release({ status: 'successful' });
  }

  const after = (await project.checkpoint()) ?? before;
  const later = sensitiveDigests(root);
  const sensitive = [...digests.keys(), ...later.keys()].filter((file) => digests.get(file) !== later.get(file));
  const changes = (await store.changes(before.tree, after.tree)).filter(
    (change) => !others.isOwnOutput?.(change.path, change.before?.blob === EMPTY_BLOB),
  );
  const moved = before.head === after.head ? [] : ['HEAD'];
  const changed = [...new Set([...moved, ...changes.map((change) => change.path), ...sensitive])];
  const unsaved = project.notSaved(changed, savesBefore);
  const unexplained = unsaved.length && !couldEdit() && !others.ranSince(startedAt) ? unsaved : [];
  const patch = (): Promise<string> =>
    store.patch(changes.filter((change) => !path.basename(change.path).startsWith('.env')));
  // People keep typing while an agent reads, so under flags that hold, a change is only worth a mention.
  const failure = copy && unexplained.length ? changedDuringCall(unexplained) : undefined;
  return [result, { discarded, changed, unexplained, patch, failure }];
}
