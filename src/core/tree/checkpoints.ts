import * as fs from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import * as path from 'node:path';
import { realPath } from '../files';
import { HOME_FOLDER, RECORD_FOLDERS } from '../project';
import { findRepository, GitMissing, type Repository } from './git';
import { rememberPermissions } from './permissions';
import { type RepositoryState, readRepositoryState, signatureOf } from './repository-state';
import { Store } from './store';
import { CannotStore, TreeIndex } from './tree-index';

/** The project at one moment: its non-ignored files byte for byte, `HEAD`, and a digest of what is staged. */
export interface Checkpoint {
  tree: string;
  head: string;
  staged: string;
}

const RECORD_RULES = RECORD_FOLDERS.map((folder) => `**/${HOME_FOLDER}/${folder}/\n`).join('');
/** Outside Git there is seldom a .gitignore to keep installed packages out. */
const RULES_WITHOUT_GIT = 'node_modules/\n.venv/\n__pycache__/\n';
const TRIES = 8;

export class Checkpoints {
  private readonly index: TreeIndex;
  private state: RepositoryState | undefined;
  private tree: string | undefined;
  /** The tracked-but-ignored files that the index holds. */
  private forced = new Set<string>();
  private ignored: ReadonlySet<string> = new Set();
  private readonly ignoredAt = new WeakMap<Checkpoint, ReadonlySet<string>>();
  private running: Promise<unknown> = Promise.resolve();
  private queued: Promise<Checkpoint> | undefined;

  private constructor(
    readonly store: Store,
    readonly repository: Repository | undefined,
    private readonly scratch: string | undefined,
  ) {
    this.index = new TreeIndex(store, repository?.top ?? store.root, repository?.prefix ?? '');
  }

  /** Gives the reason instead where the project cannot be checkpointed. A preview leaves nothing behind. */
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
        return this.captureOrRetry();
      });
      this.running = this.queued.catch(() => undefined);
    }
    return this.queued;
  }

  /**
   * The tree to compare `after` with. A file that was there all along but ignored would seem to have
   * been added, and an undo would delete it, so this tree has it too.
   */
  async baseline(before: Checkpoint, after: Checkpoint): Promise<{ tree: string; revealed: string[] }> {
    const ignored = this.ignoredAt.get(before);
    const wasIgnored = (file: string): boolean =>
      file !== '.' && Boolean(ignored?.has(file) || wasIgnored(path.posix.dirname(file)));
    const revealed = (await this.store.changes(before.tree, after.tree)).flatMap((change) =>
      change.after && !change.before && wasIgnored(change.path) ? [{ path: change.path, ...change.after }] : [],
    );
    return { tree: await this.store.treeOf(revealed, before.tree), revealed: revealed.map((entry) => entry.path) };
  }

  /** Leaves the index for the next user, who then reads only the files that changed. */
  async close(): Promise<void> {
    await this.running;
    if (this.scratch) fs.rmSync(this.scratch, { recursive: true, force: true });
    else this.index.share();
  }

  /** Git gives up when a file vanishes while it reads, as happens beside a stage at work. */
  private async captureOrRetry(): Promise<Checkpoint> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.capture();
      } catch (error) {
        [this.state, this.tree] = [undefined, undefined];
        if (error instanceof CannotStore || tries === TRIES) throw error;
        this.store.create();
        // By then the fault is more likely an index that is corrupt, or that names objects which are gone.
        this.index.recover(tries === TRIES / 2);
      }
    }
  }

  private async capture(): Promise<Checkpoint> {
    const { repository, store, index } = this;
    const signature = repository ? signatureOf(repository) : '';
    const readState = async (): Promise<RepositoryState> =>
      repository
        ? readRepositoryState(repository, store.root, signature)
        : { signature, head: '', staged: '', forced: [], excludes: RULES_WITHOUT_GIT };
    const known = this.state?.signature === signature ? this.state : undefined;
    let state = known ?? (await readState());
    if (!known && !this.scratch) store.setFile('info/exclude', `${state.excludes}\n${RECORD_RULES}`);

    const [update, early] = await allSettled(index.update(), known ? undefined : index.ignored());
    const ignored = early ?? (update.changed ? await index.ignored() : undefined);
    if (known && ignored?.held.some((file) => !this.forced.has(file))) state = await readState();
    if (ignored) [this.forced, this.ignored] = [new Set(ignored.held), ignored.others];
    // Git keeps following a file that became ignored; a checkpoint does so only if the repository does.
    const forced = new Set(state.forced.filter((file) => index.isFile(file)));
    const dropped = [...this.forced].filter((file) => !forced.has(file));
    const added = [...forced].filter((file) => !this.forced.has(file));
    await index.drop(dropped);
    await index.force(added);
    if (dropped.length) this.ignored = (await index.ignored()).others;
    if (!this.scratch) rememberPermissions(store, update.files);
    if (!this.tree || update.changed || dropped.length || added.length) this.tree = await index.writeTree();

    [this.state, this.forced] = [state, forced];
    const checkpoint = { tree: this.tree, head: state.head, staged: state.staged };
    this.ignoredAt.set(checkpoint, this.ignored);
    return checkpoint;
  }
}

/** Like `Promise.all`, but a failure waits for the other, so that a retry does not run beside it. */
async function allSettled<A, B>(first: A, second: B): Promise<[Awaited<A>, Awaited<B>]> {
  await Promise.allSettled([first, second]);
  return [await first, await second];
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
