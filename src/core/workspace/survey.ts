import * as fs from 'node:fs';
import * as path from 'node:path';
import * as z from 'zod/mini';
import { unlessMissing } from '../files';
import { sha256 } from '../hash';

// Starting Git costs more than looking at a small project does, and most checkpoints find that nothing has changed.
// A survey tells that by the same times and sizes that Git itself goes by.

/** Git looks at more files than this sooner than Node does. */
const MOST_FILES = 2000;
/** Where times are whole seconds, they may be rounded to two. */
const COARSEST_MILLISECONDS = 2000;

const stamped = z.object({ paths: z.array(z.string()), digest: z.string() });
type Stamped = z.infer<typeof stamped>;

export const surveySchema = z.object({
  /** The folders and the rules. While they stay, no file has come or gone. */
  layout: stamped,
  /** The files, where they are few. */
  contents: z.optional(stamped),
});
export type Survey = z.infer<typeof surveySchema>;

/** For files that were changing just then. It never holds. */
const UNSETTLED: Stamped = { paths: [], digest: '' };

/** Undefined where one of them changed at `since` or later. The root counts always, so no survey fits another place. */
function digestOf(root: string, paths: readonly string[], since = Infinity): string | undefined {
  const numbers = new Float64Array(4 * (paths.length + 1));
  let at = 0;
  for (const file of [root, ...paths]) {
    const stats = unlessMissing(() => fs.lstatSync(file, { throwIfNoEntry: false }));
    const changed = stats ? Math.max(stats.ctimeMs, stats.mtimeMs) : 0;
    if (changed + (changed % 1000 ? 0 : COARSEST_MILLISECONDS) >= since) return undefined;
    if (stats) numbers.set([stats.ctimeMs, stats.mtimeMs, stats.size, stats.ino], at);
    at += 4;
  }
  return sha256(new Uint8Array(numbers.buffer));
}

export function stillHolds(root: string, part: Stamped | undefined): boolean {
  try {
    return part !== undefined && digestOf(root, part.paths) === part.digest;
  } catch {
    return false;
  }
}

/**
 * The time by the disk's own clock, which on a network is not ours. `probe` is a file that may be made and removed.
 * It is 0 where the disk does not note in a folder's time that a file came, so that no survey is made there.
 */
export function diskTime(probe: string): number {
  fs.writeFileSync(probe, '');
  const [file, folder] = [fs.statSync(probe), fs.statSync(path.dirname(probe))];
  fs.unlinkSync(probe);
  return file.mtimeMs - folder.mtimeMs < 10 && file.mtimeMs % 10 ? Math.min(file.mtimeMs, folder.mtimeMs) : 0;
}

/**
 * Notes how the project stands after Git has read it. Git began at `since`, and may have missed what changed later.
 * `rules` are the files besides the project's own `.gitignore`s that decide what is covered.
 */
export function takeSurvey(
  root: string,
  ignored: ReadonlySet<string>,
  rules: readonly string[],
  since: number,
): Survey | undefined {
  const [layout, files, folders] = [[...rules], [] as string[], ['']];
  const stamp = (paths: string[]): Stamped | undefined => {
    const digest = digestOf(root, paths, since);
    return digest === undefined ? undefined : { paths, digest };
  };
  try {
    for (const folder of folders) {
      for (const entry of fs.readdirSync(`${root}/${folder}`, { withFileTypes: true })) {
        const name = folder + entry.name;
        // A name that is not UTF-8 cannot be looked up again.
        if (name.includes('\uFFFD')) return undefined;
        if (entry.name === '.gitignore') layout.push(`${root}/${name}`);
        else if (entry.name === '.git' || ignored.has(name)) continue;
        else if (entry.isDirectory()) folders.push(`${name}/`);
        else if (files.length <= MOST_FILES) files.push(`${root}/${name}`);
      }
    }
    const whole = stamp([...layout, ...folders.slice(1).map((folder) => `${root}/${folder}`)]);
    if (files.length > MOST_FILES) return whole && { layout: whole };
    return whole && { layout: whole, contents: stamp(files) ?? UNSETTLED };
  } catch {
    // A folder vanished or is closed to us. Git knows what to make of that.
    return undefined;
  }
}
