import * as fs from 'node:fs';
import * as path from 'node:path';
import { describeError, UserError } from '../errors';
import { fileSize, listFolder, readRange, unlessMissing } from '../files';
import { shortHash } from '../hash';
import { type GitOptions, gitList, nulSeparated, runGit } from './git';
import { isReadableIndex, readIndex } from './index-file';
import { centreOn } from './outside';
import { folded, ignoresCase, spellingsIn } from './spelling';
import { copyStill } from './still-copy';
import { EMPTY_BLOB, EMPTY_TREE, type Store } from './store';

const CHECKSUM_BYTES = 20;
const STALE_INDEX_MILLISECONDS = 7 * 86_400_000;
/** How far the time that a disk gives a file may lag behind the clock. */
const TICK_MILLISECONDS = 50;

/** Trying again will not help. */
export class CannotStore extends UserError {}

export interface Update {
  changed: boolean;
  /** Git could read every file. */
  isComplete: boolean;
  /** Those that were read, by their paths in the project. */
  files: string[];
}

/** Which files a checkpoint holds. Both paths are from `top`, and empty or ending in a slash. */
export interface Coverage {
  /** The top of the user's repository, or else the project. */
  top: string;
  project: string;
  covered: string;
}

const asRaw = (name: string): string => Buffer.from(name).toString('latin1');
const asText = (raw: string): string => Buffer.from(raw, 'latin1').toString('utf8');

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
    private readonly coverage: Coverage,
  ) {
    this.file = store.newIndexPath();
    this.shared = path.join(store.folder, store.branchRun ? `of-${shortHash(store.root)}.index` : 'index');
    this.options = store.options(coverage.top, this.file);
    if (isReadableIndex(this.shared)) this.startFrom(this.shared);
  }

  /** Goes on from another index of the same files. */
  startFrom(index: string): void {
    unlessMissing(() => {
      // Git reads again each file that is not older than the index, which is how it sees an edit within the same second.
      const seconds = Math.floor(fs.statSync(index).mtimeMs / 1000);
      fs.copyFileSync(index, this.file, fs.constants.COPYFILE_FICLONE);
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
    const began = Date.now();
    const files: string[] = [];
    const seeded = new Set<string>();
    // Without an index, as after the store was deleted, Git cannot say which files went.
    for (let changed = !fs.existsSync(this.file); ; ) {
      const { report, isComplete } = await this.add(mayHaveNewFiles);
      changed ||= report !== '';
      for (const [, file = ''] of report.matchAll(/^add '(.*)'$/gm)) files.push(this.fromProject(file));
      const nested =
        !isComplete || report.includes("/'\n")
          ? (await this.nestedRepositories()).filter((folder) => !seeded.has(folder))
          : [];
      if (!nested.length) {
        if (changed) await this.dropOldSpellings();
        await this.distrustChangedSince(began);
        return { changed, isComplete, files };
      }
      // Git steps into a nested repository like any folder once the index has a file under it. The next pass removes the seed.
      for (const folder of nested) seeded.add(folder);
      const input = nested
        .map((folder) => `0 ${EMPTY_BLOB}\t${folder}\0` + `100644 ${EMPTY_BLOB}\t${folder}/.crewdeck-seed\0`)
        .join('');
      await runGit(['update-index', '-z', '--index-info'], { ...this.options, input });
    }
  }

  /** `report` has a line for each file that changed. */
  private async add(mayHaveNewFiles: boolean): Promise<{ report: string; isComplete: boolean }> {
    const flags = [mayHaveNewFiles ? '--all' : '--update', '--verbose', '--ignore-errors'];
    const args = this.inCovered(...this.packing, 'add', ...flags);
    const result = await runGit(args, { ...this.options, accept: [1, 128] }).catch(() => undefined);
    if (result) this.requireRoom(result.stderr);
    if (result && result.code !== 128) return { report: result.stdout.toString('utf8'), isComplete: result.code === 0 };
    // Git gives up, or is killed, when a file vanishes or shrinks under it. Beside a build, it may do so every time.
    const lists = await Promise.all([
      runGit(this.inCovered('diff-files', '-z', '--name-only'), this.options),
      runGit(this.inCovered('ls-files', '-z', '--others', '--exclude-standard'), this.options),
    ]);
    const names = lists.flatMap(({ stdout }) => stdout.toString('latin1').split('\0'));
    return { report: await this.addCopies(names.filter((name) => name && !name.endsWith('/'))), isComplete: false };
  }

  /** The first time, one pack is far quicker to write than a file for every object. */
  private get packing(): string[] {
    return fs.existsSync(this.file) || this.store.branchRun ? [] : ['-c', 'core.bigFileThreshold=1'];
  }

  private requireRoom(said: string): void {
    if (/No space left|Out of diskspace|quota exceeded/i.test(said))
      throw new CannotStore('The disk is full, so no checkpoint can be taken. Free some space and run again.');
    if (/insufficient permission|Read-only file system|Unable to create .*Permission denied/.test(said))
      throw new CannotStore(`No checkpoint can be taken, because ${this.store.folder} is read-only.`);
  }

  /** Takes in files from copies that hold still, and removes those that are gone. Names are Latin-1. */
  private async addCopies(names: readonly string[]): Promise<string> {
    const folder = this.store.newIndexPath();
    fs.mkdirSync(folder);
    this.unlock();
    try {
      const input = Buffer.from(nulSeparated(copyStill(this.coverage.top, folder, names.toSorted())), 'latin1');
      const args = [...this.packing, 'update-index', '--add', '--remove', '--replace', '--verbose', '-z', '--stdin'];
      const { stdout } = await runGit(args, { ...this.store.options(folder, this.file), input });
      // The index now has the times of the copies, and would have each file copied again. This may fail harmlessly.
      await runGit(['update-index', '-q', '--refresh'], this.options).catch(() => this.unlock());
      return stdout.toString('utf8');
    } catch (error) {
      this.requireRoom(describeError(error));
      throw error;
    } finally {
      fs.rmSync(folder, { recursive: true, force: true });
    }
  }

  /**
   * Only its ctime shows an edit that keeps a file's size and mtime, and Git compares whole seconds. So a file that
   * changed in the second in which Git read it is entered anew without times, and will be read again.
   */
  private async distrustChangedSince(time: number): Promise<void> {
    const since = Math.floor((time - TICK_MILLISECONDS) / 1000);
    // Git itself distrusts a file whose mtime is no older than the index.
    const written = Math.floor((unlessMissing(() => fs.statSync(this.file))?.mtimeMs ?? 0) / 1000);
    const entries = readIndex(this.file, (changed, modified) => changed >= since && modified < written);
    const input = Buffer.from(
      nulSeparated(entries.map(({ mode, blob, name }) => `${mode} ${blob}\t${name}`)),
      'latin1',
    );
    if (entries.length) await runGit(['update-index', '-z', '--index-info'], { ...this.options, input });
  }

  /** After a rename that changed only the case, Git finds the file under both names. */
  private async dropOldSpellings(): Promise<void> {
    if (!ignoresCase(this.store)) return;
    const names = readIndex(this.file, () => true).map(({ name }) => asText(name));
    const counts = new Map<string, number>();
    for (const key of names.map(folded)) counts.set(key, (counts.get(key) ?? 0) + 1);
    const spelling = spellingsIn(this.coverage.top);
    await this.drop(names.filter((name) => counts.get(folded(name)) !== 1 && spelling(name) !== name));
  }

  /** A path from the top, as one from the project's root. */
  fromProject(file: string): string {
    const { project } = this.coverage;
    return file.startsWith(project) ? file.slice(project.length) : path.posix.relative(`/${project}`, `/${file}`);
  }

  /** The ignored files that the index holds, and, by their paths in the covered folder, the other ignored files and folders. */
  async ignored(): Promise<{ held: string[]; others: string[] }> {
    const flags = ['-z', '-t', '--cached', '--others', '--ignored', '--exclude-standard', '--directory'];
    const entries = await gitList(this.inCovered('ls-files', ...flags), this.options);
    const listed = entries
      .filter((entry) => entry[0] === '?')
      .map((entry) => entry.slice(2 + this.coverage.covered.length));
    // Git also lists a folder that no rule names, if all in it is ignored. Then its contents follow it.
    const others = listed.filter((entry, at) => entry && !(entry.endsWith('/') && listed[at + 1]?.startsWith(entry)));
    return {
      held: entries.filter((entry) => entry[0] !== '?').map((entry) => entry.slice(2)),
      others: others.map((entry) => entry.replace(/\/$/, '')),
    };
  }

  /** Those of `files` that are on disk, spelled as they are there. */
  present(files: readonly string[]): string[] {
    const { top } = this.coverage;
    const found = files.filter(
      (file) => unlessMissing(() => fs.lstatSync(path.join(top, file)))?.isDirectory() === false,
    );
    return found.length && ignoresCase(this.store) ? found.map(spellingsIn(top)) : found;
  }

  async drop(files: readonly string[]): Promise<void> {
    const input = nulSeparated(files);
    if (input) await runGit(['update-index', '--force-remove', '-z', '--stdin'], { ...this.options, input });
  }

  /** Takes in files although they are ignored. False where Git could not read one. */
  async force(files: readonly string[]): Promise<boolean> {
    if (!files.length) return true;
    const began = Date.now();
    const args = ['update-index', '--add', '--remove', '--replace', '-z', '--stdin'];
    // Git refuses them all for one that it cannot read, or that now lies behind a link.
    const failed = await runGit(args, { ...this.options, input: nulSeparated(files) }).then(
      () => false,
      () => true,
    );
    if (failed) await this.addCopies(files.map(asRaw));
    await this.distrustChangedSince(began);
    return !failed;
  }

  async writeTree(): Promise<string> {
    const { project, covered } = this.coverage;
    const args = ['write-tree', ...(covered ? [`--prefix=${covered}`] : [])];
    const { code, stdout, stderr } = await runGit(args, { ...this.options, accept: [128] });
    const tree = stdout.toString('utf8').trim();
    if (!code) return project === covered ? tree : centreOn(this.store, tree, project);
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
      if (Date.now() - made > STALE_INDEX_MILLISECONDS)
        fs.rmSync(path.join(this.store.folder, name), { recursive: true, force: true });
    }
  }

  private inCovered(...command: string[]): string[] {
    return [
      '--literal-pathspecs',
      '-c',
      `core.excludesFile=${this.excludesFile}`,
      ...command,
      '--',
      this.coverage.covered || '.',
    ];
  }

  private async nestedRepositories(): Promise<string[]> {
    const entries = await gitList(
      this.inCovered('ls-files', '-z', '--stage', '--others', '--exclude-standard'),
      this.options,
    );
    return entries.flatMap((entry) => {
      if (entry.startsWith('160000 ')) return [entry.slice(entry.indexOf('\t') + 1)];
      return entry.endsWith('/') ? [entry.slice(0, -1)] : [];
    });
  }
}
