import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { listFolder, readIfPresent } from '../files';
import { startOf } from '../process/table';
import { ensureRecordFolder, projectPath } from '../project';
import { pathsOf, type UserEdit } from '../workspace/user-edits';
import type { EventOf } from './events';
import { runningRuns } from './history';
import { appendEvent } from './journal';

type Saves = Omit<EventOf<'files_saved'>, 'event_type' | 'timestamp'>;

/**
 * Tells every run and plan under way in the project, in whichever process, that the user changed these paths.
 * Without `edits` to say how, they are the user's as a whole. With `begun`, it is about to happen.
 */
export function announceSaves(root: string, paths: string[], detail: Omit<Saves, 'paths'> = {}): void {
  for (const record of runningRuns(root))
    if (record.manifest.crewdeck_format && !record.manifest.branch)
      appendEvent(record, { event_type: 'files_saved', paths, ...detail });
  const locks = projectPath(root, 'locks');
  const changed = detail.edits?.flatMap(pathsOf) ?? paths;
  for (const name of listFolder(locks).filter((each) => each.endsWith('.saves'))) {
    const file = path.join(locks, name);
    if (startOf(Number.parseInt(name, 10)) === undefined) fs.rmSync(file, { force: true });
    else fs.appendFileSync(file, changed.map((saved) => `${saved}\0`).join(''));
  }
}

/** What the user did in the editor, from a journal's `files_saved` events. */
export class SaveLog {
  readonly edits: UserEdit[] = [];
  /** The paths of the saves that have begun and not ended, with when they began. */
  readonly begun = new Map<string, number>();

  add({ paths, begun, edits }: Saves): void {
    for (const file of paths) {
      if (begun) this.begun.set(file, Date.now());
      else this.begun.delete(file);
    }
    if (!begun) for (const edit of edits ?? paths.map((file) => ({ path: file }))) this.edits.push(edit);
  }

  /** Nobody will say what the saves that began before `time` changed, so their files are the user's as a whole. */
  giveUp(time: number): void {
    this.add({ paths: [...this.begun].flatMap(([file, began]) => (began <= time ? file : [])) });
  }
}

/** For a call that has no journal. */
export function listenForSaves(root: string): { saves(): UserEdit[]; close(): void } {
  const file = path.join(ensureRecordFolder(root, 'locks'), `${process.pid}-${randomUUID()}.saves`);
  fs.writeFileSync(file, '');
  return {
    saves: () => (readIfPresent(file)?.split('\0').slice(0, -1) ?? []).map((saved) => ({ path: saved })),
    close: () => fs.rmSync(file, { force: true }),
  };
}
