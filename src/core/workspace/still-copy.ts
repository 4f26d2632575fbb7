import * as fs from 'node:fs';
import * as path from 'node:path';
import { errorCode } from '../errors';

/** The file went, or became something else, between two looks at it. */
const CHANGED_MEANWHILE = new Set(['ENOENT', 'ENOTDIR', 'EISDIR', 'EINVAL', 'ELOOP', 'EEXIST']);
const CLOSED_TO_US = new Set(['EACCES', 'EPERM', 'EBUSY']);

/**
 * Copies files to where nothing changes them while Git reads. Names are Latin-1, since they need not be UTF-8.
 * Gives those that were copied or are gone, which leaves out those that cannot be read.
 */
export function copyStill(from: string, to: string, names: readonly string[]): string[] {
  const within = (folder: string, name: string): Buffer =>
    Buffer.concat([Buffer.from(`${folder}/`), Buffer.from(name, 'latin1')]);
  const realFolders = new Map([['.', true]]);
  const isRealFolder = (folder: string): boolean => {
    const isReal =
      realFolders.get(folder) ??
      (isRealFolder(path.posix.dirname(folder)) && fs.lstatSync(within(from, folder)).isDirectory());
    realFolders.set(folder, isReal);
    return isReal;
  };
  const copy = (name: string): void => {
    const [source, target, folder] = [within(from, name), within(to, name), path.posix.dirname(name)];
    const stats = isRealFolder(folder) ? fs.lstatSync(source) : undefined;
    if (!stats?.isFile() && !stats?.isSymbolicLink()) return;
    fs.mkdirSync(within(to, folder), { recursive: true });
    if (stats.isFile()) fs.copyFileSync(source, target, fs.constants.COPYFILE_FICLONE | fs.constants.COPYFILE_EXCL);
    else fs.symlinkSync(fs.readlinkSync(source, 'buffer'), target);
  };
  const isBelowFile = (name: string, files: ReadonlySet<string>): boolean => {
    const folder = path.posix.dirname(name);
    return folder !== '.' && (files.has(folder) || isBelowFile(folder, files));
  };
  const links = new Set<string>();
  return names.filter((name) => {
    // Its folder has become a link, whose copy leads out of `to`. Git replaces the folder's files with it.
    if (isBelowFile(name, links)) return false;
    try {
      copy(name);
      if (fs.lstatSync(within(to, name)).isSymbolicLink()) links.add(name);
    } catch (error) {
      if (CLOSED_TO_US.has(errorCode(error) ?? '')) return false;
      if (!CHANGED_MEANWHILE.has(errorCode(error) ?? '')) throw error;
    }
    return true;
  });
}
