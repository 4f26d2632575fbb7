import { existsSync } from 'node:fs';
import * as path from 'node:path';
import { UserError } from '../../errors';
import { appendEvent } from '../../records/journal';
import type { RunRecord } from '../../records/record';
import { announceSaves } from '../../records/saves';
import { stageOf } from '../../records/state';
import { listSome } from '../../text';
import { Checkpoints } from '../../workspace/checkpoints';
import { findRepository, gitList, runGit } from '../../workspace/git';
import { Reversal } from '../../workspace/revert';
import { type Change, Store } from '../../workspace/store';
import { type ChangedFile, changeSetsOf, filesOf, ownersOf } from './changes';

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

function whyLeftAlone(root: string, file: ChangedFile): string | undefined {
  if (file.ignored) return 'it was ignored before or after the stage';
  if (file.path.includes('\uFFFD')) return 'its name is not UTF-8';
  return inNestedRepository(root, file.path) ? 'it is in a nested repository' : undefined;
}

function requireSaved(files: readonly string[], unsaved: readonly string[] | undefined, verb: string): void {
  const open = files.filter((file) => unsaved?.includes(file));
  if (open.length)
    throw new UserError(
      `Nothing was ${verb}, because these files have unsaved edits: ${listSome(open, 50)}. Save or revert them first.`,
    );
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
  const wanted = request.files && new Set(request.files);
  const unknown = new Set(request.files?.filter((file) => !leftAlone.has(file)));

  for (const set of redo ? sets : sets.toReversed()) {
    const changes: Change[] = [];
    for (const file of await filesOf(store, set)) {
      unknown.delete(file.path);
      if (file.undone !== redo || wanted?.has(file.path) === false) continue;
      const why = whyLeftAlone(folder.root, file);
      if (why) leftAlone.set(file.path, why);
      else changes.push(redo ? { path: file.path, before: file.after, after: file.before } : file);
      if (file.mayBeYours) mayBeYours.add(file.path);
    }
    const reversed = await reversal.add(changes);
    const paths = redo ? changes.map((change) => change.path) : reversed;
    if (paths.length) done.push({ set: set.id, paths });
  }
  if (unknown.size)
    throw new UserError(`Not among the changes: ${listSome([...unknown])}. Name files from the project's root.`);
  reversal.checkPlaces();

  const files = reversal.paths.sort();
  const verb = redo ? 'redone' : 'undone';
  if (reversal.conflicts.size)
    throw new UserError(
      `Nothing was ${verb}, because later edits conflict in: ${listSome([...reversal.conflicts], 50)}.`,
    );
  requireSaved(files, request.unsaved, verb);
  if (!request.preview && done.length) {
    const backup = await withCheckpoints(folder.root, async (checkpoints) => (await checkpoints.take()).tree);
    const moved = reversal.changedOnDisk();
    if (moved.length)
      throw new UserError(`Nothing was ${verb}, because these files changed just now: ${listSome(moved, 50)}.`);
    // To another run under way in the project, these edits are the user's.
    announceSaves(folder.root, files);
    reversal.write();
    for (const entry of done) appendEvent(record, { event_type: 'changes_undone', ...entry, redo, backup });
  }
  for (const file of files) leftAlone.delete(file);
  return {
    files,
    merged: [...reversal.merged],
    mayBeYours: files.filter((file) => mayBeYours.has(file)),
    stages: ownersOf(state, sets),
    leftAlone: [...leftAlone]
      .filter(([file]) => !wanted || wanted.has(file))
      .map(([file, why]) => ({ path: file, why })),
  };
}

/** Brings a worktree's work, up to and including this stage, into the project, as a change that can be undone. */
export async function applyWorktree(record: RunRecord, id: string, unsaved?: string[]): Promise<string[]> {
  requireEnded(record);
  const { state, folder } = record;
  const stage = stageOf(state, id);
  const base = [...state.stages.values()].find((each) => each.worktree === stage.worktree && each.result?.commits)
    ?.result?.commits?.before;
  const tip = stage.result?.commits?.after;
  const repository = await findRepository(folder.root);
  if (!base || !tip || !repository) throw new UserError(`Stage '${id}' has no result in a worktree.`);
  const diff = (...flags: string[]): string[] => [
    'diff-tree',
    '-r',
    '--no-renames',
    ...flags,
    '--end-of-options',
    base,
    tip,
    '--',
    '.',
  ];
  const files = await gitList(diff('-z', '--name-only', '--relative'), { cwd: folder.root });
  if (!files.length) return [];
  requireSaved(files, unsaved, 'applied');
  const patch = await runGit(diff('-p', '--binary'), { cwd: folder.root });
  return withCheckpoints(folder.root, async (checkpoints) => {
    const before = await checkpoints.take();
    announceSaves(folder.root, files);
    const { code, stderr } = await runGit(['apply', '--whitespace=nowarn'], {
      cwd: repository.top,
      input: patch.stdout,
      accept: [1],
    });
    if (code)
      throw new UserError(
        `Nothing was applied, because the project has changed there: ${stderr.replaceAll('error: ', '').trim().split('\n').join('; ')}`,
      );
    const after = await checkpoints.take();
    const { tree } = await checkpoints.baseline(before, after);
    appendEvent(record, {
      event_type: 'changes_recorded',
      node_id: id,
      changes: {
        id: `${Date.now().toString(36)}-applied`,
        before: tree,
        after: after.tree,
        saved: [],
        reported: files,
      },
    });
    return files;
  });
}
