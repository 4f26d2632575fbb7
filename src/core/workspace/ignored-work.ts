import * as fs from 'node:fs';
import * as path from 'node:path';
import { listFolder, unlessMissing, writeNew } from '../files';
import { listSome, plural } from '../text';
import { inCheckout } from './checkout-git';
import { gitList } from './git';

/** What tools make again by themselves, and nobody writes by hand. */
export const MADE_BY_TOOLS =
  /(^|\/)(\.git|\.crewplane|node_modules|\.?venv|\.tox|__pycache__|\.\w*cache|\.gradle|\.next|\.turbo|\.DS_Store|[^/]*\.(pyc|tsbuildinfo))$/;
/** More than this under one name is the output of a build. */
const MOST = { files: 100, bytes: 10 << 20 };
const MOST_HANDED_ON = { files: 5000, bytes: 200 << 20 };
const MOST_NAMED = 5;

/** Files that were written in a checkout under one ignored name, and so are in no commit. Paths are from its top. */
export interface IgnoredWork {
  /** An ignored file, a folder with a slash at its end, or a pattern such as `*.o`. */
  name: string;
  files: string[];
  isSmall: boolean;
}

function* writtenSince(top: string, names: readonly string[], time: number): Generator<{ file: string; size: number }> {
  for (const name of names.filter((each) => !MADE_BY_TOOLS.test(each))) {
    const stats = unlessMissing(() => fs.lstatSync(path.join(top, name)));
    if (stats?.isFile() && stats.ctimeMs > time) yield { file: name, size: stats.size };
    if (!stats?.isDirectory()) continue;
    const inside = listFolder(path.join(top, name)).map((each) => `${name}/${each}`);
    yield* writtenSince(top, inside, time);
  }
}

/** Each folder by itself, and files by their extension, since a compiler may leave one beside every source. */
function grouped(names: readonly string[]): Map<string, string[]> {
  const groups = new Map<string, string[]>();
  for (const name of names) {
    const extension = name.endsWith('/') ? '' : path.posix.extname(name);
    const key = extension ? `*${extension}` : name;
    const members = groups.get(key) ?? [];
    groups.set(key, members);
    members.push(name.replace(/\/$/, ''));
  }
  return groups;
}

/** `reported` are the files that the agent says it edited, which count wherever they lie. */
export async function findIgnoredWork(
  top: string,
  since: number,
  reported: readonly string[] = [],
  most = MOST,
): Promise<IgnoredWork[]> {
  const flags = ['-z', '--others', '--ignored', '--exclude-standard', '--directory'];
  const listed = await gitList(['ls-files', ...flags], inCheckout(top));
  // Git also lists a folder that no rule names, if all in it is ignored. Then its contents follow it.
  const names = listed.filter((name, at) => !(name.endsWith('/') && listed[at + 1]?.startsWith(name)));
  const isIgnored = (file: string): boolean =>
    names.some((name) => (name.endsWith('/') ? file.startsWith(name) : file === name));
  const own = new Set(
    reported.filter((file) => isIgnored(file) && unlessMissing(() => fs.lstatSync(path.join(top, file)))?.isFile()),
  );
  const others = [...grouped(names)].flatMap(([name, members]) => {
    const files: string[] = [];
    let bytes = 0;
    for (const { file, size } of writtenSince(top, members, since)) {
      if (own.has(file)) continue;
      files.push(file);
      bytes += size;
      if (files.length > most.files || bytes > most.bytes) return [{ name, files, isSmall: false }];
    }
    return files.length ? [{ name, files, isSmall: true }] : [];
  });
  return [...Array.from(own, (name) => ({ name, files: [name], isSmall: true })), ...others];
}

/** Later stages may need what a build wrote, although no commit holds it. Gives the names of what is too large. */
export async function copyIgnoredWork(from: string, to: string, since: number): Promise<string[]> {
  const work = await findIgnoredWork(from, since, [], MOST_HANDED_ON);
  for (const file of work.flatMap(({ files, isSmall }) => (isSmall ? files : [])))
    fs.cpSync(path.join(from, file), path.join(to, file), {
      preserveTimestamps: true,
      mode: fs.constants.COPYFILE_FICLONE,
    });
  return work.flatMap(({ name, isSmall }) => (isSmall ? [] : name));
}

function describe({ name, files, isSmall }: IgnoredWork): string[] {
  if (!isSmall) return [`${name} (too large to copy)`];
  return files.length > MOST_NAMED ? [`${name} (${plural(files.length, 'file')})`] : files;
}

/** Copies the work to `folder`, since the checkout will go, and gives a sentence that names it. */
export function rescueIgnoredWork(
  top: string,
  work: readonly IgnoredWork[],
  folder: string,
  mask: (text: string) => string,
): string {
  const files = work.flatMap((each) => (each.isSmall ? each.files : []));
  for (const file of files) {
    const bytes = fs.readFileSync(path.join(top, file));
    const text = bytes.toString('utf8');
    const masked = mask(text);
    writeNew(path.join(folder, file), masked === text ? bytes : masked);
  }
  const copies = files.length ? ` Copies are in ${folder}` : '';
  return `Ignored by Git, and so in no commit: ${listSome(work.flatMap(describe), 10)}.${copies}`;
}
