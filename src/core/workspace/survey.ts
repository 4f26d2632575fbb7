import * as fs from 'node:fs';
import * as path from 'node:path';
import * as z from 'zod/mini';
import { unlessMissing } from '../files';
import { sha256 } from '../hash';

// Starting Git costs more than looking at a small project does, and most checkpoints find that nothing has changed.
// Stamps tell that by times and sizes. Wherever those could hide a change there is no stamp, and Git is asked.

/** Git looks at more files than this sooner than Node does. */
const MOST_FILES = 2000;
/** Some disks round their times to two seconds. */
const COARSEST_MILLISECONDS = 2000;
const NUMBERS_PER_PATH = 5;

export const stampSchema = z.object({
  /** A folder whose entries matter ends in a slash. */
  paths: z.array(z.string()),
  followsLinks: z.boolean(),
  digest: z.string(),
});
type Stamp = z.infer<typeof stampSchema>;

export const surveySchema = z.object({
  /** The folders and their `.gitignore`s. While they and the outside rules stay, no file has come or gone. */
  layout: stampSchema,
  /** The files, where they are few. */
  files: z.optional(z.array(z.string())),
});
type Survey = z.infer<typeof surveySchema>;

/** A moment before Git began to read. It may have missed whatever changed from then on. */
export interface Clock {
  device: number;
  /** By that device's own clock, which on a network is not ours. */
  diskTime: number;
  systemTime: number;
}

/**
 * `probe` is a file that may be made and removed. Undefined where the disk's times are coarse,
 * or where a folder's time does not show that a file came.
 */
export function readClock(probe: string): Clock | undefined {
  const systemTime = Date.now();
  fs.writeFileSync(probe, '');
  const [file, folder] = [fs.statSync(probe), fs.statSync(path.dirname(probe))];
  fs.unlinkSync(probe);
  const isUsable = file.mtimeMs - folder.mtimeMs < 10 && file.mtimeMs % 10 !== 0;
  return isUsable ? { device: folder.dev, diskTime: Math.min(file.mtimeMs, folder.mtimeMs), systemTime } : undefined;
}

function statsOf(file: string, followsLinks: boolean): fs.Stats | undefined {
  return unlessMissing(() => {
    // NFS answers for a folder from its cache until the folder is opened, as Git would open it.
    if (file.endsWith('/')) fs.opendirSync(file).closeSync();
    return (followsLinks ? fs.statSync : fs.lstatSync)(file, { throwIfNoEntry: false });
  });
}

/** Whether it last changed before Git began, so that any later change gives it another time. */
function isSettled(stats: fs.Stats, clock: Clock): boolean {
  const since = stats.dev === clock.device ? clock.diskTime : clock.systemTime - COARSEST_MILLISECONDS;
  // A write sets the time as it begins, and may still be going on. Git too distrusts a file for the rest of that second.
  const writtenBefore = stats.isFile() ? since - (since % 1000) : since;
  return stats.ctimeMs < since && stats.mtimeMs < writtenBefore;
}

/** The entry itself, or else the nearest folder above it, whose time shows whether it was removed just now. */
function nearestEntry(file: string): fs.Stats {
  return statsOf(file, false) ?? nearestEntry(path.dirname(file));
}

type Trust = (file: string, stats: fs.Stats | undefined) => boolean;

function stamp(paths: string[], followsLinks: boolean, trusts: Trust): Stamp | undefined {
  const numbers = new Float64Array(NUMBERS_PER_PATH * paths.length);
  try {
    for (const [index, file] of paths.entries()) {
      const stats = statsOf(file, followsLinks);
      if (!trusts(file, stats)) return undefined;
      if (stats)
        numbers.set([stats.ctimeMs, stats.mtimeMs, stats.size, stats.ino, stats.dev], NUMBERS_PER_PATH * index);
    }
  } catch {
    // A path is closed to us. Git knows what to make of that.
    return undefined;
  }
  return { paths, followsLinks, digest: sha256(new Uint8Array(numbers.buffer)) };
}

export function stillHolds(earlier: Stamp | undefined): boolean {
  return earlier !== undefined && stamp(earlier.paths, earlier.followsLinks, () => true)?.digest === earlier.digest;
}

/** For paths in the project. How another file system mounted in it keeps its times is unknown. */
export function stampInProject(paths: string[], clock: Clock): Stamp | undefined {
  return stamp(paths, false, (file, stats) => {
    const entry = stats ?? nearestEntry(file);
    return entry.dev === clock.device && isSettled(entry, clock);
  });
}

/** For Git's own files and settings, which may be missing, behind links or on any disk. */
export function stampOutside(paths: string[], clock: Clock): Stamp | undefined {
  return stamp(paths, true, (file, target) => {
    const entry = nearestEntry(file);
    return isSettled(entry, clock) && (target ? isSettled(target, clock) : !entry.isSymbolicLink());
  });
}

/**
 * Notes which files the project has, after Git has read it. `forced` are those that count although they are
 * ignored, whether or not they are there. Both lists hold paths in the project.
 */
export function takeSurvey(
  root: string,
  ignored: ReadonlySet<string>,
  forced: readonly string[],
  clock: Clock,
): Survey | undefined {
  const folders = [''];
  const files: string[] = [];
  const others = new Set<string>();
  // These may lie in a folder that is not walked, where any step of the way can be swapped for a link.
  for (const file of forced) for (let step = file; step !== '.'; step = path.posix.dirname(step)) others.add(step);
  try {
    for (const folder of folders) {
      for (const entry of fs.readdirSync(`${root}/${folder}`, { withFileTypes: true })) {
        const name = folder + entry.name;
        // A name that is not UTF-8 cannot be looked up again.
        if (name.includes('\uFFFD')) return undefined;
        if (entry.name.toLowerCase() === '.gitignore' && !entry.isDirectory()) others.add(name);
        else if (entry.name === '.git' || ignored.has(name)) continue;
        else if (entry.isDirectory()) folders.push(`${name}/`);
        else if (files.length <= MOST_FILES) files.push(`${root}/${name}`);
      }
    }
  } catch {
    // A folder vanished or is closed to us.
    return undefined;
  }
  const layout = stampInProject(
    [...folders, ...others].map((name) => `${root}/${name}`),
    clock,
  );
  return layout && { layout, files: files.length > MOST_FILES ? undefined : files };
}
