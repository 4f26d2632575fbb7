import * as fs from 'node:fs';
import * as path from 'node:path';
import { UserError } from '../errors';
import { fileSize, listFolder, readRange, unlessMissing } from '../files';
import { type GitOptions, gitList, nulSeparated, runGit } from './git';
import { EMPTY_BLOB, EMPTY_TREE, type Store } from './store';

const CHECKSUM_BYTES = 20;
const STALE_INDEX_MILLISECONDS = 7 * 86_400_000;

/** Trying again will not help. */
export class CannotStore extends UserError {}

export interface Update {
  changed: boolean;
  /** Git could read every file. */
  isComplete: boolean;
  /** Those that were read, by their paths in the project. */
  files: string[];
}

/**
 * A Git index of the project's files, which is what makes a checkpoint cheap. Its paths start at
 * `top`, the top of the user's repository, so that the ignore rules above the project apply.
 */
export class TreeIndex {
  /** The user's ignore file. The store's own settings may name another than the repository's do. */
  excludesFile = '';
  private readonly file: string;
  private readonly shared: string;
  private readonly options: GitOptions;

  constructor(
    private readonly store: Store,
    private readonly top: string,
    private readonly prefix: string,
  ) {
    this.file = store.newIndexPath();
    this.shared = path.join(store.folder, 'index');
    this.options = store.options(top, this.file);
    unlessMissing(() => {
      // Git reads again each file that is not older than the index, which is how it sees an edit within the same second.
      const seconds = Math.floor(fs.statSync(this.shared).mtimeMs / 1000);
      fs.copyFileSync(this.shared, this.file, fs.constants.COPYFILE_FICLONE);
      fs.utimesSync(this.file, seconds, seconds);
    });
  }

  /** Git ends an index with a checksum of it. */
  get checksum(): string {
    const size = fileSize(this.file) ?? 0;
    return size < CHECKSUM_BYTES ? '' : readRange(this.file, size - CHECKSUM_BYTES, size).toString('hex');
  }

  /** Takes in what changed on disk, without looking for new files if the caller knows that there are none. */
  async update(mayHaveNewFiles: boolean): Promise<Update> {
    // The first time, one pack is far quicker to write than a file for every object.
    const packed = fs.existsSync(this.file) ? [] : ['-c', 'core.bigFileThreshold=1'];
    const args = this.inProject(
      ...packed,
      'add',
      mayHaveNewFiles ? '--all' : '--update',
      '--verbose',
      '--ignore-errors',
    );
    const seeded = new Set<string>();
    for (let report = ''; ; ) {
      const { stdout, stderr, code } = await runGit(args, { ...this.options, accept: [1, 128] });
      if (/No space left|Out of diskspace|quota exceeded/i.test(stderr))
        throw new CannotStore('The disk is full, so no checkpoint can be taken. Free some space and run again.');
      if (/insufficient permission|Read-only file system|Unable to create .*Permission denied/.test(stderr))
        throw new CannotStore(`No checkpoint can be taken, because ${this.store.folder} is read-only.`);
      if (code === 128) throw new UserError(`No checkpoint can be taken: ${stderr.trim().split('\n').at(-1)}`);
      const added = stdout.toString('utf8');
      report += added;
      const nested =
        code || added.includes("/'\n") ? (await this.nestedRepositories()).filter((folder) => !seeded.has(folder)) : [];
      if (!nested.length) {
        const files = Array.from(report.matchAll(/^add '(.*)'$/gm), ([, file = '']) => file.slice(this.prefix.length));
        return { changed: report !== '', isComplete: code === 0, files };
      }
      // Git steps into a nested repository like any folder once the index has a file under it. The next pass removes the seed.
      for (const folder of nested) seeded.add(folder);
      const input = nested
        .map((folder) => `0 ${EMPTY_BLOB}\t${folder}\0` + `100644 ${EMPTY_BLOB}\t${folder}/.crewdeck-seed\0`)
        .join('');
      await runGit(['update-index', '-z', '--index-info'], { ...this.options, input });
    }
  }

  /** The ignored files that the index holds, and, by their paths in the project, the other ignored files and folders. */
  async ignored(): Promise<{ held: string[]; others: string[] }> {
    const flags = ['-z', '-t', '--cached', '--others', '--ignored', '--exclude-standard', '--directory'];
    const entries = await gitList(this.inProject('ls-files', ...flags), this.options);
    const listed = entries.filter((entry) => entry[0] === '?').map((entry) => entry.slice(2 + this.prefix.length));
    // Git also lists a folder that no rule names, if all in it is ignored. Then its contents follow it.
    const others = listed.filter((entry, at) => entry && !(entry.endsWith('/') && listed[at + 1]?.startsWith(entry)));
    return {
      held: entries.filter((entry) => entry[0] !== '?').map((entry) => entry.slice(2)),
      others: others.map((entry) => entry.replace(/\/$/, '')),
    };
  }

  isFile(file: string): boolean {
    return unlessMissing(() => fs.lstatSync(path.join(this.top, file)))?.isDirectory() === false;
  }

  async drop(files: readonly string[]): Promise<void> {
    const input = nulSeparated(files);
    if (input) await runGit(['update-index', '--force-remove', '-z', '--stdin'], { ...this.options, input });
  }

  /** Takes in files although they are ignored. False where Git could not read one. */
  async force(files: readonly string[]): Promise<boolean> {
    // For one that now lies behind a link, Git would refuse them all.
    const input = nulSeparated(files.filter((file) => this.isRealFolder(path.posix.dirname(file))));
    const args = ['update-index', '--add', '--remove', '--replace', '-z', '--stdin'];
    return !input || (await runGit(args, { ...this.options, input, accept: [128] })).code === 0;
  }

  async writeTree(): Promise<string> {
    const args = ['write-tree', ...(this.prefix ? [`--prefix=${this.prefix}`] : [])];
    const { code, stdout, stderr } = await runGit(args, { ...this.options, accept: [128] });
    if (!code) return stdout.toString('utf8').trim();
    if (/prefix .* not found/s.test(stderr)) return EMPTY_TREE;
    throw new UserError(`No checkpoint can be taken: ${stderr.trim().split('\n')[0]}`);
  }

  /** After Git died on it. */
  unlock(): void {
    fs.rmSync(`${this.file}.lock`, { force: true });
  }

  discard(): void {
    unlessMissing(() => fs.unlinkSync(this.file));
  }

  /** Leaves the index for the next user, and removes those that killed processes left long ago. */
  share(): void {
    unlessMissing(() => fs.renameSync(this.file, this.shared));
    for (const name of listFolder(this.store.folder)) {
      const made = Number(/^index-(\d+)-/.exec(name)?.[1]);
      if (Date.now() - made > STALE_INDEX_MILLISECONDS) fs.rmSync(path.join(this.store.folder, name), { force: true });
    }
  }

  private isRealFolder(folder: string): boolean {
    if (folder === '.') return true;
    const stats = unlessMissing(() => fs.lstatSync(path.join(this.top, folder)));
    return stats?.isDirectory() === true && this.isRealFolder(path.posix.dirname(folder));
  }

  private inProject(...command: string[]): string[] {
    return [
      '--literal-pathspecs',
      '-c',
      `core.excludesFile=${this.excludesFile}`,
      ...command,
      '--',
      this.prefix || '.',
    ];
  }

  private async nestedRepositories(): Promise<string[]> {
    const entries = await gitList(
      this.inProject('ls-files', '-z', '--stage', '--others', '--exclude-standard'),
      this.options,
    );
    return entries.flatMap((entry) => {
      if (entry.startsWith('160000 ')) return [entry.slice(entry.indexOf('\t') + 1)];
      return entry.endsWith('/') ? [entry.slice(0, -1)] : [];
    });
  }
}
