import { lstatSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { unlessMissing } from '../../files';
import { runningRuns } from '../../records/history';
import { announceSaves } from '../../records/saves';
import { findRepository, runGit } from '../../workspace/git';
import { writeBlob } from '../../workspace/lines';
import { Store } from '../../workspace/store';
import type { UserEdit } from '../../workspace/user-edits';

/** What a file held as a save of it began. A file that was not there has no `bytes`. */
export interface Overwritten {
  bytes?: Uint8Array;
}

/** What the user did in the editor, by paths from the project's root. */
export type EditorAction =
  /** `before` is absent where it could not be read in time, and `after` where only the disk has it. */
  | { kind: 'save'; path: string; before?: Overwritten; after?: Uint8Array }
  | { kind: 'create' | 'delete'; path: string }
  | { kind: 'move'; path: string; to: string };

/** A move must not overtake the save before it. */
const inOrder = pLimit(1);

function bytesAt(root: string, file: string): Buffer | undefined {
  const full = join(root, file);
  return unlessMissing(() => (lstatSync(full).isFile() ? readFileSync(full) : undefined));
}

async function isIgnored(store: Store, file: string): Promise<boolean> {
  const options = (await findRepository(store.root)) ? { cwd: store.root } : store.options();
  return (await runGit(['check-ignore', '-q', '--', `./${file}`], { ...options, accept: [1, 128] })).code === 0;
}

async function describe(store: Store, action: EditorAction, after: Uint8Array | undefined): Promise<UserEdit[]> {
  const { path } = action;
  if (action.kind === 'delete') return [{ path, deleted: true }];
  if (action.kind === 'move')
    return (await isIgnored(store, path)) ? [{ path }, { path: action.to }] : [{ path, movedTo: action.to }];
  const before: Overwritten | undefined = action.kind === 'save' ? action.before : {};
  if (before?.bytes && after && Buffer.compare(before.bytes, after) === 0) return [];
  // An ignored file is in no checkpoint, and may hold secrets.
  if (!before || !after || (await isIgnored(store, path))) return [{ path }];
  const [from, to] = await Promise.all([before.bytes && writeBlob(store, before.bytes), writeBlob(store, after)]);
  return [{ path, saved: { from, to } }];
}

/** Before the editor writes, so that no checkpoint sees a change without knowing whose it is. */
export function beginEditorAction(root: string, paths: string[]): void {
  announceSaves(root, paths, { begun: true });
}

/** Like `beginEditorAction`. What it gives belongs in the action, if the editor has not written by then. */
export function beginSave(root: string, file: string): Overwritten {
  beginEditorAction(root, [file]);
  return { bytes: bytesAt(root, file) };
}

/** Tells the runs under way what is the user's. The texts go to the checkpoint store, and only their ids to a journal. */
export function endEditorAction(root: string, action: EditorAction): Promise<void> {
  const store = new Store(root);
  const paths = action.kind === 'move' ? [action.path, action.to] : [action.path];
  const after = (action.kind === 'save' ? action.after : undefined) ?? bytesAt(root, action.path);
  return inOrder(async () => {
    const isNeeded = store.exists && runningRuns(root).length > 0;
    const edits = isNeeded ? await describe(store, action, after).catch(() => undefined) : undefined;
    announceSaves(root, paths, { edits });
  });
}
