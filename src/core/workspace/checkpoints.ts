import * as fs from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import * as path from 'node:path';
import { realPath } from '../files';
import { HOME_FOLDER, RECORD_FOLDERS } from '../project';
import { findRepository, GitMissing, type Repository } from './git';
import { type Latest, loadLatest, saveLatest } from './latest';
import { rememberPermissions } from './permissions';
import { listForced, readRepositoryState } from './repository-state';
import { Store } from './store';
import { type Clock, readClock, stampInProject, stampOutside, stillHolds, takeSurvey } from './survey';
import { CannotStore, TreeIndex, type Update } from './tree-index';

/** The project at one moment: its non-ignored files byte for byte, `HEAD`, and a digest of what is staged. */
export interface Checkpoint {
  tree: string;
  head: string;
  staged: string;
}

const RECORD_RULES = RECORD_FOLDERS.map((folder) => `**/${HOME_FOLDER}/${folder}/\n`).join('');
const TRIES = 8;

export class Checkpoints {
  private readonly index: TreeIndex;
  private latest: Latest | undefined;
  private hasAskedGit = false;
  /** The store may have been made anew, without the earlier checkpoints. */
  private hasRecovered = false;
  private readonly knownAt = new WeakMap<Checkpoint, Latest>();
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
      const checkpoints = new Checkpoints(store, repository, scratch);
      checkpoints.latest = loadLatest(store, repository, checkpoints.index.checksum);
      return checkpoints;
    } catch (error) {
      if (error instanceof GitMissing) return 'Git is not installed';
      throw error;
    }
  }

  /** Callers that ask while one is being taken share the next. */
  take(): Promise<Checkpoint> {
    if (!this.queued) {
      this.queued = this.running.then(async () => {
        // Stages that end together share one look at the files.
        await new Promise(setImmediate);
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
    const [then, now] = [this.knownAt.get(before), this.knownAt.get(after)];
    const [ignored, stillIgnored] = [new Set(then?.ignored), new Set(now?.ignored)];
    const sameRules =
      String(then?.forced) === String(now?.forced) && then?.ignored.every((file) => stillIgnored.has(file));
    if (sameRules && !this.hasRecovered) return { tree: before.tree, revealed: [] };
    const wasIgnored = (file: string): boolean =>
      file !== '.' && (ignored.has(file) || wasIgnored(path.posix.dirname(file)));
    const revealed = (await this.store.changes(before.tree, after.tree)).flatMap((change) =>
      change.after && !change.before && wasIgnored(change.path) ? [{ path: change.path, ...change.after }] : [],
    );
    return { tree: await this.store.treeOf(revealed, before.tree), revealed: revealed.map((entry) => entry.path) };
  }

  /** Leaves the index for the next user, who then reads only the files that changed. */
  async close(): Promise<void> {
    await this.running;
    if (this.scratch) fs.rmSync(this.scratch, { recursive: true, force: true });
    else if (!this.hasAskedGit) this.index.discard();
    else {
      const { latest, repository, index } = this;
      if (latest && this.store.exists) saveLatest(this.store, repository, index.checksum, latest);
      index.share();
    }
  }

  /** Git gives up when a file vanishes while it reads, as happens beside a stage at work. */
  private async captureOrRetry(): Promise<Checkpoint> {
    for (let tries = 1; ; tries++) {
      try {
        this.latest = await this.capture(this.latest);
        const { tree, state } = this.latest;
        const checkpoint = { tree, head: state.head, staged: state.staged };
        this.knownAt.set(checkpoint, this.latest);
        return checkpoint;
      } catch (error) {
        [this.latest, this.hasRecovered] = [undefined, true];
        if (error instanceof CannotStore || tries === TRIES) throw error;
        this.store.create();
        this.index.unlock();
        // By then the fault is more likely an index that is corrupt, or that names objects which are gone.
        if (tries === TRIES / 2) this.index.discard();
      }
    }
  }

  private async capture(earlier: Latest | undefined): Promise<Latest> {
    const hasSameFiles = earlier && stillHolds(earlier.stateStamp) && stillHolds(earlier.survey?.layout);
    if (hasSameFiles && stillHolds(earlier.filesStamp)) return earlier;

    this.hasAskedGit = true;
    const clock = this.scratch ? undefined : readClock(this.store.newIndexPath());
    return hasSameFiles ? this.takeInEdits(earlier, clock) : this.takeInAll(earlier, clock);
  }

  private async update(mayHaveNewFiles: boolean): Promise<Update> {
    const update = await this.index.update(mayHaveNewFiles);
    if (!this.scratch) rememberPermissions(this.store, update.files);
    return update;
  }

  private async takeInEdits(earlier: Latest, clock: Clock | undefined): Promise<Latest> {
    // Before Git reads them: one long write can make a file grow afterwards without giving it a later time.
    const filesStamp = clock && earlier.survey?.files && stampInProject(earlier.survey.files, clock);
    const { changed, isComplete } = await this.update(false);
    const tree = changed ? await this.index.writeTree() : earlier.tree;
    return { ...earlier, tree, filesStamp, survey: isComplete ? earlier.survey : undefined };
  }

  private async takeInAll(earlier: Latest | undefined, clock: Clock | undefined): Promise<Latest> {
    const { repository, store, index } = this;
    // Checked again now that the clock is read, since the new stamp vouches only for the time from then on.
    const state =
      earlier && stillHolds(earlier.stateStamp) ? earlier.state : await readRepositoryState(repository, store);
    if (!this.scratch) store.setFile('info/exclude', `${state.excludes}\n${RECORD_RULES}`);
    index.excludesFile = state.excludesFile;

    const asked = [this.update(true), index.ignored(), listForced(repository, store.root)] as const;
    // A failure waits for the others, so that a retry does not run beside them.
    await Promise.allSettled(asked);
    const [{ changed, isComplete }, { held, others }, tracked] = await Promise.all(asked);
    // Git keeps following a file that became ignored; a checkpoint does so only if the repository does.
    const [forced, holds] = [new Set(tracked.filter((file) => index.isFile(file))), new Set(held)];
    const dropped = held.filter((file) => !forced.has(file));
    const added = [...forced].filter((file) => !holds.has(file));
    await index.drop(dropped);
    const hasForced = await index.force(added);
    const ignored = dropped.length ? (await index.ignored()).others : others;
    const tree = earlier && !changed && !dropped.length && !added.length ? earlier.tree : await index.writeTree();

    const latest = { tree, state, forced: [...forced], ignored };
    // A file that Git could not read may become readable without a change to its folder.
    if (!clock || !isComplete || !hasForced) return latest;
    const trackedInProject = tracked.map((file) => file.slice(repository?.prefix.length));
    const survey = takeSurvey(store.root, new Set(ignored), trackedInProject, clock);
    return { ...latest, stateStamp: stampOutside(state.sources, clock), survey };
  }
}

/** `.crewplane/` and a workflow's own `sources` are not code. */
export function isCode(file: string, sources: ReadonlySet<string>): boolean {
  return !file.startsWith(`${HOME_FOLDER}/`) && !sources.has(file);
}

/** In what the code of two checkpoints differs. */
export async function differences(
  store: Store,
  before: Checkpoint,
  after: Checkpoint,
  sources: ReadonlySet<string>,
): Promise<string[]> {
  const files = (await store.changes(before.tree, after.tree))
    .map((change) => change.path)
    .filter((file) => isCode(file, sources));
  return [
    ...(before.head === after.head ? [] : ['HEAD']),
    ...(before.staged === after.staged || before.head !== after.head ? [] : ['what is staged']),
    ...files,
  ];
}
