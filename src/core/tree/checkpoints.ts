import * as fs from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import * as path from 'node:path';
import { writeAtomic } from '../atomic';
import { UserError } from '../errors';
import { listFolder, readIfPresent, realPath, unlessMissing } from '../files';
import { HOME_FOLDER, RECORD_FOLDERS } from '../project';
import {
  findRepository,
  GitMissing,
  type GitOptions,
  git,
  gitList,
  nulSeparated,
  type Repository,
  runGit,
} from './git';
import { type RepositoryState, readRepositoryState, signatureOf } from './repository-state';
import { EMPTY_TREE, Store } from './store';

/** The project at one moment: its non-ignored files byte for byte, `HEAD`, and a digest of what is staged. */
export interface Checkpoint {
  tree: string;
  head: string;
  staged: string;
}

const RECORD_RULES = RECORD_FOLDERS.map((folder) => `**/${HOME_FOLDER}/${folder}/\n`).join('');
/** Outside Git there is seldom a .gitignore to keep installed packages out. */
const RULES_WITHOUT_GIT = 'node_modules/\n.venv/\n__pycache__/\n';
const EMPTY_BLOB = 'e69de29bb2d1d6434b8b29ae775ad8c2e48c5391';
const STALE_INDEX_MILLISECONDS = 7 * 86_400_000;

export class Checkpoints {
  private readonly index: string;
  private readonly options: GitOptions;
  private state: RepositoryState | undefined;
  private tree: string | undefined;
  private forcedMayBeMissing = false;
  private running: Promise<unknown> = Promise.resolve();
  private queued: Promise<Checkpoint> | undefined;

  private constructor(
    readonly store: Store,
    readonly repository: Repository | undefined,
    private readonly scratch: string | undefined,
  ) {
    this.index = store.newIndexPath();
    this.options = store.options(repository?.top, this.index);
    // Git replaces an index and never writes into it, but it does compare its time with the files'.
    const shared = path.join(store.folder, 'index');
    unlessMissing(() => {
      const { atime, mtime } = fs.statSync(shared);
      fs.copyFileSync(shared, this.index, fs.constants.COPYFILE_FICLONE);
      fs.utimesSync(this.index, atime, mtime);
    });
  }

  /** Undefined, with the reason, where the project cannot be checkpointed. A preview leaves nothing behind. */
  static async open(root: string, preview = false): Promise<Checkpoints | string> {
    if (root === realPath(homedir()) || root === path.dirname(root))
      return 'the project is a whole home folder or disk';
    if (preview && !new Store(root).exists) return 'none was taken yet';
    try {
      const repository = await findRepository(root);
      const scratch = preview ? fs.mkdtempSync(path.join(tmpdir(), 'crewdeck-preview-')) : undefined;
      const store = new Store(root, scratch);
      store.create();
      return new Checkpoints(store, repository, scratch);
    } catch (error) {
      if (error instanceof GitMissing) return 'Git is not installed';
      throw error;
    }
  }

  /** Callers that ask while one is being taken share the next. */
  take(): Promise<Checkpoint> {
    if (!this.queued) {
      this.queued = this.running.then(() => {
        this.queued = undefined;
        return this.capture();
      });
      this.running = this.queued.catch(() => undefined);
    }
    return this.queued;
  }

  /** Leaves the index for the next user, who then reads only the files that changed. */
  async close(): Promise<void> {
    await this.running;
    if (this.scratch) return fs.rmSync(this.scratch, { recursive: true, force: true });
    unlessMissing(() => fs.renameSync(this.index, path.join(this.store.folder, 'index')));
    for (const name of listFolder(this.store.folder)) {
      const made = Number(/^index-(\d+)-/.exec(name)?.[1]);
      if (Date.now() - made > STALE_INDEX_MILLISECONDS) fs.rmSync(path.join(this.store.folder, name), { force: true });
    }
  }

  private async capture(): Promise<Checkpoint> {
    const { repository, store } = this;
    const signature = repository ? signatureOf(repository) : '';
    const fresh = signature !== this.state?.signature;
    const state =
      fresh && repository
        ? await readRepositoryState(repository, store.root, signature)
        : (this.state ?? { signature, head: '', staged: '', forced: [], excludes: RULES_WITHOUT_GIT });
    this.state = state;
    const rulesChanged = fresh && this.writeRules(`${state.excludes}\n${RECORD_RULES}`);

    const report = await this.addAll();
    if (rulesChanged || report.includes(".gitignore'\n")) await this.dropIgnored();
    const forces = state.forced.length > 0 && (fresh || this.forcedMayBeMissing || report.includes(".gitignore'\n"));
    if (forces)
      await runGit(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], {
        ...this.options,
        input: nulSeparated(state.forced),
        accept: [128],
      });
    this.forcedMayBeMissing ||= state.forced.some((file) => !fs.existsSync(path.join(this.options.cwd, file)));
    if (!this.tree || report || rulesChanged || forces) {
      const prefix = repository?.prefix;
      this.tree =
        (await git(['write-tree', ...(prefix ? [`--prefix=${prefix}`] : [])], {
          ...this.options,
          accept: prefix ? [128] : [],
        })) || EMPTY_TREE;
    }
    return { tree: this.tree, head: state.head, staged: state.staged };
  }

  private writeRules(rules: string): boolean {
    const file = path.join(this.store.folder, 'info', 'exclude');
    if (this.scratch || readIfPresent(file) === rules) return false;
    writeAtomic(file, rules, false);
    return true;
  }

  /** Brings the index up to date, and gives Git's report of what changed. */
  private async addAll(): Promise<string> {
    // The first time, one pack is far quicker to write than a file for every object.
    const packed = fs.existsSync(this.index) ? [] : ['-c', 'core.bigFileThreshold=1'];
    const args = [
      '--literal-pathspecs',
      ...packed,
      'add',
      '--all',
      '--verbose',
      '--ignore-errors',
      '--',
      this.repository?.prefix || '.',
    ];
    const seeded = new Set<string>();
    for (let report = ''; ; ) {
      const { stdout, stderr, code } = await runGit(args, { ...this.options, accept: [1] });
      if (/No space left|quota exceeded/i.test(stderr))
        throw new UserError('The disk is full, so no checkpoint can be taken. Free some space and run again.');
      const added = stdout.toString('utf8');
      report += added;
      const nested =
        code || added.includes("/'\n") ? (await this.nestedRepositories()).filter((folder) => !seeded.has(folder)) : [];
      if (!nested.length) return report;
      // Git steps into a nested repository like any folder once the index has a file under it. The next pass removes the seed.
      for (const folder of nested) seeded.add(folder);
      const input = nested
        .map((folder) => `0 ${EMPTY_BLOB}\t${folder}\0` + `100644 ${EMPTY_BLOB}\t${folder}/.crewdeck-seed\0`)
        .join('');
      await runGit(['update-index', '-z', '--index-info'], { ...this.options, input });
    }
  }

  private async nestedRepositories(): Promise<string[]> {
    const entries = await gitList(
      [
        '--literal-pathspecs',
        'ls-files',
        '-z',
        '--stage',
        '--others',
        '--exclude-standard',
        '--',
        this.repository?.prefix || '.',
      ],
      this.options,
    );
    return entries.flatMap((entry) =>
      entry.startsWith('160000 ')
        ? [entry.slice(entry.indexOf('\t') + 1)]
        : entry.endsWith('/')
          ? [entry.slice(0, -1)]
          : [],
    );
  }

  /** Git keeps following a file that became ignored; a checkpoint must not. */
  private async dropIgnored(): Promise<void> {
    const ignored = await gitList(['ls-files', '-z', '--cached', '--ignored', '--exclude-standard'], this.options);
    if (ignored.length)
      await runGit(['update-index', '--force-remove', '-z', '--stdin'], {
        ...this.options,
        input: nulSeparated(ignored),
      });
    if (this.state && this.repository)
      this.state.forced = (await readRepositoryState(this.repository, this.store.root, this.state.signature)).forced;
  }
}

/** Whether two checkpoints hold the same code. `.crewplane/` and the files in `except` do not count. */
export async function differences(
  store: Store,
  before: Checkpoint,
  after: Checkpoint,
  except: ReadonlySet<string>,
): Promise<string[]> {
  const files = (await store.changes(before.tree, after.tree))
    .map((change) => change.path)
    .filter((file) => !file.startsWith(`${HOME_FOLDER}/`) && !except.has(file));
  return [
    ...(before.head === after.head ? [] : ['HEAD']),
    ...(before.staged === after.staged || before.head !== after.head ? [] : ['what is staged']),
    ...files,
  ];
}
