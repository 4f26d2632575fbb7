import { existsSync } from 'node:fs';
import * as path from 'node:path';
import { UserError } from '../errors';
import type { RunRecord } from '../records/history';
import { appendEvent } from '../records/journal';
import { listSome } from '../text';
import { Checkpoints } from '../tree/checkpoints';
import { findRepository, runGit } from '../tree/git';
import { ignoredAt, Reversal } from '../tree/revert';
import { type Change, Store } from '../tree/store';
import { changeSetsOf, filesOf, ownersOf, stageOf } from './changes';

export interface UndoRequest {
  /** Without them, the whole run. */
  stages?: string[];
  files?: string[];
  redo?: boolean;
  /** Open in the editor with unsaved edits. */
  unsaved?: string[];
  /** Only say what would happen. */
  preview?: boolean;
}

export interface UndoReport {
  files: string[];
  merged: string[];
  mayBeYours: string[];
  stages: string[];
  leftAlone: { path: string; why: string }[];
}

function inNestedRepository(root: string, file: string): boolean {
  const folder = path.posix.dirname(file);
  return folder !== '.' && (existsSync(path.join(root, folder, '.git')) || inNestedRepository(root, folder));
}

async function withCheckpoints<T>(root: string, use: (checkpoints: Checkpoints) => Promise<T>): Promise<T> {
  const checkpoints = await Checkpoints.open(root);
  if (typeof checkpoints === 'string') throw new UserError(`No checkpoint can be taken first, because ${checkpoints}.`);
  return use(checkpoints).finally(() => checkpoints.close());
}

function requireEnded({ state }: RunRecord): void {
  if (state.status === 'running') throw new UserError(`Run ${state.id} is still running. Stop it, or wait for it.`);
}

/** Reverts only what the stages changed, or brings that back. Later edits are merged, or else nothing is touched. */
export async function undoChanges(record: RunRecord, request: UndoRequest): Promise<UndoReport> {
  requireEnded(record);
  const { state, folder } = record;
  const { redo = false } = request;
  const store = new Store(folder.root);
  const sets = changeSetsOf(state, request.stages);
  const reversal = new Reversal(store);
  const leftAlone = new Map(
    sets.flatMap((set) =>
      redo ? [] : set.saved.map((file): [string, string] => [file, 'you saved it while the stage ran']),
    ),
  );
  const mayBeYours = new Set<string>();
  const done: { set: string; paths: string[] }[] = [];

  for (const set of redo ? sets : sets.toReversed()) {
    const files = (await filesOf(store, set)).filter(
      (file) => file.undone === redo && (!request.files || request.files.includes(file.path)),
    );
    // A file that a changed .gitignore hid or revealed only seems to have been removed or added.
    const absentAt = (side: 'before' | 'after'): Promise<string[]> =>
      ignoredAt(
        store,
        set[side],
        files.filter((file) => !file[side]).map((file) => file.path),
      );
    const ignored = new Set((await Promise.all([absentAt('before'), absentAt('after')])).flat());
    const changes: Change[] = [];
    for (const file of files) {
      // Bringing back an ignored file that is gone overwrites nothing.
      const restoresLoss = (redo ? file.after : file.before) && !existsSync(path.join(folder.root, file.path));
      if (ignored.has(file.path) && !restoresLoss) leftAlone.set(file.path, 'it was ignored before or after the stage');
      else if (inNestedRepository(folder.root, file.path)) leftAlone.set(file.path, 'it is in a nested repository');
      else changes.push(redo ? { path: file.path, before: file.after, after: file.before } : file);
      if (file.mayBeYours) mayBeYours.add(file.path);
    }
    await reversal.add(changes);
    if (changes.length) done.push({ set: set.id, paths: changes.map((change) => change.path) });
  }
  reversal.checkPlaces();

  const files = reversal.paths.sort();
  const verb = redo ? 'redone' : 'undone';
  const unsaved = files.filter((file) => request.unsaved?.includes(file));
  if (reversal.conflicts.size)
    throw new UserError(
      `Nothing was ${verb}, because later edits conflict in: ${listSome([...reversal.conflicts], 50)}.`,
    );
  if (unsaved.length)
    throw new UserError(
      `Nothing was ${verb}, because these files have unsaved edits: ${listSome(unsaved, 50)}. Save or revert them first.`,
    );
  if (!request.preview && done.length) {
    const backup = await withCheckpoints(folder.root, async (checkpoints) => (await checkpoints.take()).tree);
    const moved = reversal.changedOnDisk();
    if (moved.length)
      throw new UserError(`Nothing was ${verb}, because these files changed just now: ${listSome(moved, 50)}.`);
    reversal.write();
    for (const entry of done) appendEvent(folder, state.name, { event_type: 'changes_undone', ...entry, redo, backup });
  }
  return {
    files,
    merged: [...reversal.merged],
    mayBeYours: files.filter((file) => mayBeYours.has(file)),
    stages: ownersOf(state, sets),
    leftAlone: [...leftAlone]
      .filter(([file]) => !files.includes(file) && (!request.files || request.files.includes(file)))
      .map(([file, why]) => ({ path: file, why })),
  };
}

/** Brings a worktree's work, up to and including this stage, into the project, as a change that can be undone. */
export async function applyWorktree(record: RunRecord, id: string): Promise<string[]> {
  requireEnded(record);
  const { state, folder } = record;
  const stage = stageOf(state, id);
  const base = [...state.stages.values()].find((each) => each.worktree === stage.worktree && each.result?.commits)
    ?.result?.commits?.before;
  const tip = stage.result?.commits?.after;
  const repository = await findRepository(folder.root);
  if (!base || !tip || !repository) throw new UserError(`Stage '${id}' has no result in a worktree.`);
  const patch = await runGit(['diff-tree', '-r', '-p', '--binary', '--no-renames', base, tip, '--', '.'], {
    cwd: folder.root,
  });
  if (!patch.stdout.length) return [];
  return withCheckpoints(folder.root, async (checkpoints) => {
    const before = (await checkpoints.take()).tree;
    const { code, stderr } = await runGit(['apply', '--whitespace=nowarn'], {
      cwd: repository.top,
      input: patch.stdout,
      accept: [1],
    });
    if (code)
      throw new UserError(
        `Nothing was applied, because the project has changed there: ${stderr.replaceAll('error: ', '').trim().split('\n').join('; ')}`,
      );
    const after = (await checkpoints.take()).tree;
    appendEvent(folder, state.name, {
      event_type: 'changes_recorded',
      node_id: id,
      changes: { id: `${Date.now().toString(36)}-applied`, before, after, saved: [] },
    });
    return (await checkpoints.store.changes(before, after)).map((change) => change.path);
  });
}
