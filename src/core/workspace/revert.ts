import * as fs from 'node:fs';
import * as path from 'node:path';
import { describeError, UserError } from '../errors';
import { unlessMissing, writeNew } from '../files';
import { makeScratch } from '../process/scratch';
import { gitList, nulSeparated, runGit } from './git';
import { rememberedPermissions } from './permissions';
import type { Change, Entry, Store } from './store';

const LINK = '120000';
const EXECUTABLE = '100755';

interface Content {
  mode: string;
  bytes: Buffer;
  /** Git keeps only the executable bit. The others are those of the file that is replaced, or as last seen. */
  permissions?: number;
}

function isSame(a: Content | undefined, b: Content | undefined): boolean {
  return a && b ? (a.mode === LINK) === (b.mode === LINK) && a.bytes.equals(b.bytes) : a === b;
}

/** Undefined for a link, a binary file, a single line or mixed endings. */
function endingOf(content: Content | undefined): string | undefined {
  if (!content || content.mode === LINK || content.bytes.includes(0)) return undefined;
  const [only, ...others] = new Set(content.bytes.toString('latin1').match(/\r?\n/g));
  return others.length ? undefined : only;
}

/** Git may give the same file other line endings in another checkout. A change then follows those that the file has. */
function withEndingsOf(now: Content | undefined, from?: Content, to?: Content): (Content | undefined)[] {
  if (isSame(now, from) || isSame(now, to)) return [from, to];
  const [wanted, given] = [endingOf(now), endingOf(from)];
  if (!wanted || !given || wanted === given || (to && endingOf(to) !== given)) return [from, to];
  return [from, to].map(
    (side) =>
      side && { ...side, bytes: Buffer.from(side.bytes.toString('latin1').replaceAll(given, wanted), 'latin1') },
  );
}

async function inScratch<T>(use: (folder: string) => Promise<T>): Promise<T> {
  const { folder, remove } = makeScratch('undo');
  try {
    return await use(folder);
  } finally {
    await remove();
  }
}

/** Those of the project's `files` that its own .gitignore files ignore in that tree. */
export async function ignoredAt(store: Store, tree: string, files: readonly string[]): Promise<string[]> {
  const paths = files.filter((file) => !file.startsWith('../'));
  if (!paths.length) return [];
  const rules = (await store.list(tree, ':(glob)**/.gitignore')).filter((entry) => entry.mode !== LINK);
  const contents = await store.read(rules.map(({ blob }) => blob));
  return inScratch((folder) => {
    for (const rule of rules) writeNew(path.join(folder, rule.path), contents.get(rule.blob) ?? '');
    const input = nulSeparated(paths.map((file) => `./${file}`));
    return gitList(['check-ignore', '--no-index', '-z', '--stdin'], {
      ...store.options(folder),
      input,
      accept: [1],
    }).then((found) => found.map((file) => file.slice(2)));
  });
}

/** Takes changes back, all or nothing. They are first played on a picture of the files, and written only if all fit. */
export class Reversal {
  readonly conflicts = new Set<string>();
  readonly merged = new Set<string>();
  private readonly original = new Map<string, Content | undefined>();
  private readonly planned = new Map<string, Content | undefined>();

  constructor(private readonly store: Store) {}

  get paths(): string[] {
    return [...this.planned].flatMap(([file, content]) =>
      isSame(content, this.original.get(file)) && content?.mode === this.original.get(file)?.mode ? [] : [file],
    );
  }

  /** Plans to take each file from its `after` back to its `before`. Gives the files that a redo may take forward. */
  async add(changes: readonly Change[]): Promise<string[]> {
    const reversed: string[] = [];
    const remembered = rememberedPermissions(this.store);
    const blobs = await this.store.read(
      changes.flatMap(({ before, after }) => [before?.blob ?? [], after?.blob ?? []].flat()),
    );
    for (const { path: file, before, after } of changes) {
      const load = (entry: Entry | undefined): Content | undefined => {
        const bytes = entry && blobs.get(entry.blob);
        if (entry && !bytes) this.conflicts.add(file);
        return entry && bytes && { mode: entry.mode, bytes };
      };
      if (!this.original.has(file)) this.original.set(file, this.read(file));
      const now = this.planned.has(file) ? this.planned.get(file) : this.original.get(file);
      const [from, to] = withEndingsOf(now, load(after), load(before));
      const mode = now && from?.mode === to?.mode ? now.mode : to?.mode;
      const bytes = isSame(now, from) || isSame(now, to) ? to?.bytes : await this.merge(file, now, from, to);
      const permissions =
        now?.mode === mode ? now?.permissions : (remembered(file, mode === EXECUTABLE) ?? now?.permissions);
      this.planned.set(file, bytes && mode ? { mode, bytes, permissions } : undefined);
      // A file that is back without our help is the user's, and no redo may delete it.
      if (from || !now) reversed.push(file);
    }
    return reversed;
  }

  /** To be called once all changes are added: a file may need the place of a folder that goes, or the reverse. */
  checkPlaces(): void {
    const goes = (file: string): boolean => this.planned.has(file) && !this.planned.get(file);
    for (const file of this.paths.filter((each) => this.planned.get(each))) {
      const obstacle = this.obstacleAbove(file);
      if (obstacle ? !goes(obstacle) : !this.filesBelow(file).every(goes)) this.conflicts.add(file);
    }
  }

  changedOnDisk(): string[] {
    return this.paths.filter((file) => !isSame(this.read(file), this.original.get(file)));
  }

  write(): void {
    const { paths } = this;
    const put = (contents: Map<string, Content | undefined>): void => {
      for (const file of paths) if (!contents.get(file)) this.remove(file);
      for (const file of paths) this.place(file, contents.get(file));
      for (const file of paths) if (!contents.get(file)) this.removeEmptyFolders(file);
    };
    try {
      put(this.planned);
    } catch (error) {
      put(this.original);
      throw new UserError(`No file was changed, because one could not be written: ${describeError(error)}`);
    }
  }

  private stat(file: string): fs.Stats | undefined {
    return unlessMissing(() => fs.lstatSync(path.join(this.store.root, file)));
  }

  /** Links are not followed. */
  private filesBelow(folder: string): string[] {
    if (!this.stat(folder)?.isDirectory()) return [];
    return fs
      .readdirSync(path.join(this.store.root, folder), { withFileTypes: true })
      .flatMap((entry) =>
        entry.isDirectory() ? this.filesBelow(`${folder}/${entry.name}`) : `${folder}/${entry.name}`,
      );
  }

  /** A link or file where the path needs a folder. Writing through a link could land anywhere. */
  private obstacleAbove(file: string): string | undefined {
    const parts = file.split('/');
    return parts
      .slice(1)
      .map((_, index) => parts.slice(0, index + 1).join('/'))
      .find((folder) => this.stat(folder)?.isDirectory() === false);
  }

  private read(file: string): Content | undefined {
    const stats = this.obstacleAbove(file) ? undefined : this.stat(file);
    const full = path.join(this.store.root, file);
    if (stats?.isSymbolicLink()) return { mode: LINK, bytes: fs.readlinkSync(full, 'buffer') };
    return stats?.isFile()
      ? {
          mode: stats.mode & 0o100 ? EXECUTABLE : '100644',
          bytes: fs.readFileSync(full),
          permissions: stats.mode & 0o7777,
        }
      : undefined;
  }

  private async merge(file: string, ...sides: (Content | undefined)[]): Promise<Buffer | undefined> {
    const texts = sides.flatMap((side) => (side && side.mode !== LINK && !side.bytes.includes(0) ? [side.bytes] : []));
    const result =
      texts.length === 3 &&
      (await inScratch((folder) => {
        for (const [index, bytes] of texts.entries()) fs.writeFileSync(path.join(folder, String(index)), bytes);
        return runGit(['merge-file', '--stdout', '--quiet', '0', '1', '2'], this.store.options(folder)).catch(
          () => undefined,
        );
      }));
    (result ? this.merged : this.conflicts).add(file);
    return result ? result.stdout : undefined;
  }

  private remove(file: string): void {
    if (this.obstacleAbove(file) || this.stat(file)?.isDirectory() !== false) return;
    fs.unlinkSync(path.join(this.store.root, file));
  }

  /** Git has no empty folders, so one that is emptied is taken to have come with its files. */
  private removeEmptyFolders(file: string): void {
    const folder = path.posix.dirname(file);
    if (folder === '.' || this.obstacleAbove(file)) return;
    try {
      fs.rmdirSync(path.join(this.store.root, folder));
    } catch {
      return;
    }
    this.removeEmptyFolders(folder);
  }

  private place(file: string, content: Content | undefined): void {
    const present = this.read(file);
    if (!content || (isSame(content, present) && content.mode === present?.mode)) return;
    const full = path.join(this.store.root, file);
    const draft = path.join(path.dirname(full), `.crewdeck-${process.pid}.tmp`);
    fs.mkdirSync(path.dirname(full), { recursive: true });
    try {
      if (content.mode === LINK) fs.symlinkSync(content.bytes, draft);
      else {
        fs.writeFileSync(draft, content.bytes, { mode: content.permissions });
        const base = content.permissions ?? fs.statSync(draft).mode & 0o777;
        fs.chmodSync(
          draft,
          content.mode !== EXECUTABLE ? base & ~0o111 : base & 0o100 ? base : base | ((base & 0o444) >> 2),
        );
      }
      // `checkPlaces` made sure that only empty folders are left in it.
      if (this.stat(file)?.isDirectory()) fs.rmSync(full, { recursive: true });
      fs.renameSync(draft, full);
    } finally {
      fs.rmSync(draft, { force: true });
    }
  }
}
