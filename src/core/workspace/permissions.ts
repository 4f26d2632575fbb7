import { statSync } from 'node:fs';
import * as path from 'node:path';
import * as z from 'zod/mini';
import { dictionary, readJson } from '../schema';
import type { Store } from './store';

// Git keeps only the executable bit, so a private file that was deleted would come back readable by all.
// The store therefore lists the files whose other bits were unusual when their content was last read.
export const PERMISSIONS_FILE = 'permissions.json';
const schema = dictionary(z.int().check(z.gte(0), z.lte(0o777)));

const keyOf = (file: string, executable: boolean): string => `${executable ? 'x' : '-'} ${file}`;
const readAll = (store: Store): Record<string, number> =>
  readJson(path.join(store.folder, PERMISSIONS_FILE), schema) ?? {};

export function rememberPermissions(store: Store, files: readonly { file: string; mode: number }[]): void {
  if (!files.length) return;
  const known = readAll(store);
  // A folder of the store shows what the user's umask gives.
  const usual = statSync(path.join(store.folder, 'refs')).mode & 0o777;
  for (const { file, mode } of files) {
    const [bits, executable] = [mode & 0o777, Boolean(mode & 0o100)];
    if (bits === (executable ? usual : usual & 0o666)) delete known[keyOf(file, executable)];
    else known[keyOf(file, executable)] = bits;
  }
  store.setFile(PERMISSIONS_FILE, JSON.stringify(known));
}

export function rememberedPermissions(store: Store): (file: string, executable: boolean) => number | undefined {
  const known = readAll(store);
  return (file, executable) => known[keyOf(file, executable)];
}
