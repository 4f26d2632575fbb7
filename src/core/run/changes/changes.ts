import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { UserError } from '../../errors';
import { unlessMissing } from '../../files';
import type { RunRecord } from '../../records/record';
import { type RunState, stageOf } from '../../records/state';
import { type ChangeSet, oldestFirst } from '../../workspace/change-set';
import { commitPatch, gitList } from '../../workspace/git';
import { isSameEntry, withEdit } from '../../workspace/lines';
import { ignoredAt } from '../../workspace/revert';
import { type Change, parseRawDiff, type Store } from '../../workspace/store';
import { type StoredRun, storeOf } from '../branch/place';

export interface ChangedFile extends Change {
  undone: boolean;
  /** The agents report their edits, and did not report this one. Or it changed after the stage was killed. */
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

const SETS_READ_AT_ONCE = 4;

/** A foreach stands for its instances too. */
function withInstances(run: RunState, stages: readonly string[]): Set<string> {
  return new Set(stages.flatMap((id) => [id, ...(stageOf(run, id).instances ?? [])]));
}

/** One change set, as far as it concerns the stages that were asked for. */
export interface Share {
  set: ChangeSet;
  files: ChangedFile[];
  /** Whether a file of the set may be those stages' work. */
  covers(file: string): boolean;
}

/** Oldest first. With no stages given, those of the whole run. `stages` names all whose work is in them. */
export async function sharesOf(
  store: Store,
  run: RunState,
  asked: readonly string[] | undefined,
): Promise<{ shares: Share[]; stages: string[] }> {
  const wanted = asked ? withInstances(run, asked) : new Set(run.stages.keys());
  const ids = new Set(
    asked ? [...wanted].flatMap((id) => run.stages.get(id)?.changeSets ?? []) : run.changeSets.keys(),
  );
  const sets = [...run.changeSets.values()].filter(({ id }) => ids.has(id)).sort(oldestFirst);
  const shares = await pLimit(SETS_READ_AT_ONCE).map(sets, async (set): Promise<Share> => {
    // Where all who overlapped say what they edited, a file that only others name is theirs.
    const reports = Object.entries(set.reportedBy ?? {});
    const named = (own: boolean): Set<string> =>
      new Set(reports.flatMap(([id, files]) => (wanted.has(id) === own ? files : [])));
    const [own, others] = [named(true), named(false)];
    const covers = (file: string): boolean => own.has(file) || !others.has(file);
    return { set, covers, files: (await filesOf(store, set)).filter(({ path }) => covers(path)) };
  });
  const byId = new Map(shares.map((share) => [share.set.id, share]));
  const hasPart = (stage: string, { set, files }: Share): boolean =>
    wanted.has(stage) ||
    files.some((file) => file.mayBeYours || (set.reportedBy?.[stage]?.includes(file.path) ?? true));
  const owners = [...run.stages.values()].filter(({ id, changeSets }) =>
    changeSets.flatMap((set) => byId.get(set) ?? []).some((share) => hasPart(id, share)),
  );
  // A foreach that was asked for is named in place of its instances.
  const names = owners.map(({ id, group }) => (group !== undefined && asked?.includes(group) ? group : id));
  return { shares, stages: [...new Set(names)] };
}

async function filesOf(store: Store, set: ChangeSet): Promise<ChangedFile[]> {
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
      // No save in the editor and no other project's run is heard of beyond the project.
      mayBeYours: reported ? !reported.has(change.path) : change.path.startsWith('../') && !store.branchRun,
    }));
}

/** What changes, given oldest first, come to for each file. */
export async function netChanges(store: Store, changes: readonly ChangedFile[]): Promise<ChangedFile[]> {
  const files = new Map<string, ChangedFile>();
  for (const file of changes.filter(({ ignored }) => !ignored)) {
    const earlier = files.get(file.path);
    if (!earlier || (earlier.undone && !file.undone)) files.set(file.path, file);
    else
      files.set(file.path, {
        ...file,
        // What others did to the file in between is no part of it.
        before: await withEdit(store, earlier.before, earlier.after, file.before),
        undone: earlier.undone && file.undone,
        mayBeYours: earlier.mayBeYours && file.mayBeYours,
      });
  }
  const net = [...files.values()].filter(({ before, after }) => !isSameEntry(before, after));
  return net.sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** What a stage changed over all its attempts, or what the whole run did. */
export async function changesOf(
  { state, folder }: Pick<RunRecord, 'state' | 'folder'>,
  stage?: string,
): Promise<StageChanges> {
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
  const store = storeOf({ state, folder });
  const { shares, stages } = await sharesOf(store, state, stage === undefined ? undefined : [stage]);
  const all = shares.flatMap((share) => share.files);
  const files = await netChanges(store, all);
  const listed = new Set(files.map(({ path }) => path));
  return {
    files,
    stages,
    saved: [...new Set(shares.flatMap(({ set }) => set.saved))].filter((file) => !listed.has(file)),
    ignored: [...new Set(all.flatMap(({ path, ignored }) => (ignored ? path : [])))],
  };
}

export async function patchOf(run: StoredRun, { files, commits }: StageChanges): Promise<string> {
  if (!commits) return storeOf(run).patch(files);
  return files.length ? `${await commitPatch(run.folder.root, commits)}\n` : '';
}
