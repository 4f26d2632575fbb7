import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../../errors';
import { unlessMissing } from '../../files';
import type { RunRecord } from '../../records/record';
import { type RunState, stageOf } from '../../records/state';
import { commitPatch, gitList } from '../../workspace/git';
import type { ChangeSet } from '../../workspace/project-folder';
import { ignoredAt } from '../../workspace/revert';
import { type Change, parseRawDiff, Store } from '../../workspace/store';

export interface ChangedFile extends Change {
  undone: boolean;
  /** The agents report their edits, and did not report this one. */
  mayBeYours: boolean;
  /** Ignored before or after the stage and on disk now, so it only seems to have been added or removed. */
  ignored?: boolean;
}

export interface StageChanges {
  files: ChangedFile[];
  /** Every stage that these changes belong to: those that overlapped in one folder share them. */
  stages: string[];
  /** Saved in the editor meanwhile, and left out. */
  saved: string[];
  /** Ignored before or after the stage, and left out. */
  ignored?: string[];
  /** Set where the changes are commits in a worktree, not edits in the project. */
  commits?: { before: string; after: string };
}

/** Oldest first. With no stage given, those of the whole run. */
export function changeSetsOf(run: RunState, stages: readonly string[] | undefined): ChangeSet[] {
  const wanted = stages && new Set(stages.flatMap((id) => stageOf(run, id).changeSets));
  const timeOf = (set: ChangeSet): number => Number.parseInt(set.id, 36);
  return [...run.changeSets.values()]
    .filter(({ id }) => !wanted || wanted.has(id))
    .sort((a, b) => timeOf(a) - timeOf(b));
}

export function ownersOf(run: RunState, sets: readonly ChangeSet[]): string[] {
  const ids = new Set(sets.map(({ id }) => id));
  return [...run.stages.values()].filter((stage) => stage.changeSets.some((id) => ids.has(id))).map(({ id }) => id);
}

export async function filesOf(store: Store, set: ChangeSet): Promise<ChangedFile[]> {
  const [saved, undone, reported] = [new Set(set.saved), new Set(set.undone), set.reported && new Set(set.reported)];
  const changes = await store.changes(set.before, set.after).catch(() => {
    throw new UserError('The checkpoints of this run are gone: .crewplane/checkpoints was removed or pruned.');
  });
  const absentAt = (side: 'before' | 'after'): Promise<string[]> =>
    ignoredAt(
      store,
      set[side],
      changes.filter((change) => !change[side]).map(({ path }) => path),
    );
  const ignored = new Set((await Promise.all([absentAt('before'), absentAt('after')])).flat());
  return changes
    .filter(({ path }) => !saved.has(path))
    .map((change) => ({
      ...change,
      undone: undone.has(change.path),
      ignored: ignored.has(change.path) && Boolean(unlessMissing(() => lstatSync(join(store.root, change.path)))),
      mayBeYours: reported !== undefined && !reported.has(change.path),
    }));
}

/** What a stage changed over all its attempts, or what the whole run did. */
export async function changesOf(record: RunRecord, stage?: string): Promise<StageChanges> {
  const { state, folder } = record;
  const commits = stage === undefined ? undefined : stageOf(state, stage).result?.commits;
  if (stage !== undefined && commits) {
    const raw = await gitList(
      ['diff-tree', '-r', '-z', '--no-renames', '--relative', '--end-of-options', commits.before, commits.after],
      { cwd: folder.root },
    );
    return {
      files: parseRawDiff(raw).map((change) => ({ ...change, undone: false, mayBeYours: false })),
      stages: [stage],
      saved: [],
      commits,
    };
  }
  const sets = changeSetsOf(state, stage === undefined ? undefined : [stage]);
  const files = new Map<string, ChangedFile>();
  const ignored = new Set<string>();
  const store = new Store(folder.root);
  for (const set of sets) {
    for (const file of await filesOf(store, set)) {
      if (file.ignored) {
        ignored.add(file.path);
        continue;
      }
      const first = files.get(file.path) ?? file;
      files.set(file.path, {
        ...file,
        before: first.before,
        undone: first.undone && file.undone,
        mayBeYours: first.mayBeYours && file.mayBeYours,
      });
    }
  }
  const net = [...files.values()].filter(
    ({ before, after }) => before?.blob !== after?.blob || before?.mode !== after?.mode,
  );
  return {
    files: net.sort((a, b) => (a.path < b.path ? -1 : 1)),
    stages: ownersOf(state, sets),
    saved: [...new Set(sets.flatMap((set) => set.saved))],
    ignored: [...ignored],
  };
}

export async function patchOf(root: string, { files, commits }: StageChanges): Promise<string> {
  if (!commits) return new Store(root).patch(files);
  return files.length ? `${await commitPatch(root, commits)}\n` : '';
}
