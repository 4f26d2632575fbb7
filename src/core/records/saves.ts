import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { listFolder, readIfPresent } from '../files';
import { startOf } from '../process/table';
import { ensureRecordFolder, projectPath } from '../project';
import { runningRuns } from './history';
import { appendEvent } from './journal';

/** Tells every run and plan under way in the project, in whichever process, that these changes are the user's. */
export function announceSaves(root: string, paths: string[]): void {
  for (const record of runningRuns(root))
    if (record.manifest.crewdeck_format) appendEvent(record, { event_type: 'files_saved', paths });
  const locks = projectPath(root, 'locks');
  for (const name of listFolder(locks).filter((each) => each.endsWith('.saves'))) {
    const file = path.join(locks, name);
    if (startOf(Number.parseInt(name, 10)) === undefined) fs.rmSync(file, { force: true });
    else fs.appendFileSync(file, paths.map((saved) => `${saved}\0`).join(''));
  }
}

/** For a call that has no journal. */
export function listenForSaves(root: string): { saves(): string[]; close(): void } {
  const file = path.join(ensureRecordFolder(root, 'locks'), `${process.pid}-${randomUUID()}.saves`);
  fs.writeFileSync(file, '');
  return {
    saves: () => readIfPresent(file)?.split('\0').slice(0, -1) ?? [],
    close: () => fs.rmSync(file, { force: true }),
  };
}
