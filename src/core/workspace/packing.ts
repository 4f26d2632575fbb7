import * as fs from 'node:fs';
import * as path from 'node:path';
import { fileSize, listFolder } from '../files';
import { runGit } from './git';
import { forgetLatest } from './latest';
import type { Store } from './store';
import { signIn } from './store-users';

// Git writes each version of a file whole. Only in a pack does it keep just the differences.

export const LEAST_BYTES_TO_PACK = 4 << 20;
const MOST_LOOSE_OBJECTS = 2000;
/** Packing rewrites the store, so it waits until that much has been added. Its cost then follows what was written. */
const LOOSE_SHARE = 1 / 4;

function filesIn(store: Store, isWanted: (folder: string) => boolean): string[] {
  const objects = path.join(store.folder, 'objects');
  return listFolder(objects)
    .filter(isWanted)
    .flatMap((folder) => listFolder(path.join(objects, folder)).map((name) => path.join(objects, folder, name)));
}

const looseFiles = (store: Store): string[] => filesIn(store, (folder) => folder.length === 2);
const packFiles = (store: Store): string[] => filesIn(store, (folder) => folder === 'pack');
const sizeOf = (files: readonly string[]): number => files.reduce((total, file) => total + (fileSize(file) ?? 0), 0);

async function lines(store: Store, args: string[], given: Iterable<string> = []): Promise<string[]> {
  const input = Buffer.from(Array.from(given, (line) => `${line}\n`).join(''), 'latin1');
  return (await runGit(args, { ...store.options(), input })).stdout.toString('latin1').split('\n').slice(0, -1);
}

/** `listed` has lines of an id and a type. Gives the name of each object in or among them, by which Git pairs versions. */
async function withContents(store: Store, listed: readonly string[]): Promise<Map<string, string>> {
  const ids = (type: string): string[] => listed.filter((line) => line.endsWith(type)).map((line) => line.slice(0, 40));
  const walk = ['rev-list', '--objects', '--missing=allow-any', '--stdin'];
  const found = await lines(store, walk, ids(' tree'));
  return new Map([
    ...ids(' blob').map((id) => [id, ''] as const),
    ...found.map((line) => [line.slice(0, 40), path.posix.basename(line.slice(41))] as const),
  ]);
}

/** Writes one pack of `objects`, and only then removes the files that it replaces. */
async function replaceWithPack(store: Store, objects: Map<string, string>, replaced: readonly string[]): Promise<void> {
  const base = path.join(store.folder, 'objects', 'pack', 'pack');
  const args = [
    'pack-objects',
    '-q',
    '--non-empty',
    '--delta-base-offset',
    '--depth=200',
    '--window-memory=256m',
    base,
  ];
  const written = await lines(
    store,
    args,
    Array.from(objects, ([id, name]) => `${id} ${name}`),
  );
  for (const file of replaced) if (!written.some((name) => file.includes(name))) fs.rmSync(file, { force: true });
}

const CHECK = '--batch-check=%(objectname) %(objecttype)';

/** Loses no object, so others may write meanwhile. */
export async function packIfWorthIt(store: Store): Promise<void> {
  const loose = looseFiles(store);
  const enough = Math.max(LEAST_BYTES_TO_PACK, sizeOf(packFiles(store)) * LOOSE_SHARE);
  if (loose.length < MOST_LOOSE_OBJECTS && sizeOf(loose) < enough) return;
  const presence = signIn(store, 'packer');
  try {
    if (presence.sees('packer')) return;
    // Listed before their objects are. A pack without its index is still being written.
    const packs = packFiles(store).filter((file) => fs.existsSync(file.replace(/(\.\w+)?$/, '.idx')));
    const finished = loose.filter((file) => /^[0-9a-f]{38}$/.test(path.basename(file)));
    const all = await lines(store, ['cat-file', '--batch-all-objects', '--unordered', CHECK]);
    await replaceWithPack(store, await withContents(store, all), [...packs, ...finished]);
  } finally {
    presence.leave();
  }
}

/** Drops all but the objects that `named` gives, and their contents. False where the store is in use, and so stays. */
export async function prune(store: Store, named: () => Iterable<string>): Promise<boolean> {
  const presence = signIn(store, 'pruner');
  try {
    if (presence.sees('writer') || presence.sees('pruner')) return false;
    const kept = await withContents(store, await lines(store, ['cat-file', CHECK], named()));
    // These name objects that may go.
    forgetLatest(store);
    for (const name of listFolder(store.folder).filter((each) => each.startsWith('index')))
      fs.rmSync(path.join(store.folder, name), { recursive: true, force: true });
    await replaceWithPack(store, kept, [...packFiles(store), ...looseFiles(store)]);
    return true;
  } finally {
    presence.leave();
  }
}
