import { UserError } from '../errors';
import type { ChangeSet } from '../records/events';
import type { RunRecord } from '../records/history';
import type { RunState, StageState } from '../records/state';
import { listSome, nearest } from '../text';
import { git, gitList } from '../tree/git';
import { type Change, parseRawDiff, Store } from '../tree/store';

export interface ChangedFile extends Change {
  undone: boolean;
  /** The agents report their edits, and did not report this one. */
  mayBeYours: boolean;
}

export interface StageChanges {
  files: ChangedFile[];
  /** Every stage that these changes belong to: those that overlapped in one folder share them. */
  stages: string[];
  /** Saved in the editor meanwhile, and left out. */
  saved: string[];
  /** Set where the changes are commits in a worktree, not edits in the project. */
  commits?: { before: string; after: string };
}

export function stageOf(run: RunState, id: string): StageState {
  const stage = run.stages.get(id);
  if (stage) return stage;
  const meant = nearest(id, run.stages.keys());
  throw new UserError(
    `Run ${run.id} has no stage '${id}'. ${meant ? `Did you mean '${meant}'?` : `It has: ${listSome([...run.stages.keys()], 10)}.`}`,
  );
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
  return changes
    .filter(({ path }) => !saved.has(path))
    .map((change) => ({
      ...change,
      undone: undone.has(change.path),
      mayBeYours: reported !== undefined && !reported.has(change.path),
    }));
}

/** What a stage changed over all its attempts, or what the whole run did. */
export async function changesOf(record: RunRecord, stage?: string): Promise<StageChanges> {
  const { state, folder } = record;
  const commits = stage === undefined ? undefined : stageOf(state, stage).result?.commits;
  if (stage !== undefined && commits) {
    const raw = await gitList(
      ['diff', '--raw', '-z', '--no-abbrev', '--no-renames', '--relative', commits.before, commits.after],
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
  for (const set of sets) {
    for (const file of await filesOf(new Store(folder.root), set)) {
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
  };
}

export async function patchOf(root: string, { files, commits }: StageChanges): Promise<string> {
  if (!commits) return new Store(root).patch(files);
  return files.length
    ? `${await git(['diff', '--no-ext-diff', '--no-color', '--no-renames', '--relative', commits.before, commits.after], { cwd: root })}\n`
    : '';
}
