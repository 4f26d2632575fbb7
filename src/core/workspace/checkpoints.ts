import * as fs from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import * as path from 'node:path';
import { posixRelative, realPath, unlessMissing } from '../files';
import { HOME_FOLDER, RECORD_FOLDERS, shieldRecords } from '../project';
import { wait } from '../wait';
import { findRepository, GitUnusable, type Repository, RepositoryRefused, requireGit } from './git';
import { MADE_BY_TOOLS } from './ignored-work';
import { type Latest, loadLatest, saveLatest } from './latest';
import { LEAST_BYTES_TO_PACK, packIfWorthIt } from './packing';
import { rememberPermissions } from './permissions';
import { listForced, readRepositoryState } from './repository-state';
import { EMPTY_TREE, Store } from './store';
import { type Presence, signIn } from './store-users';
import { type Clock, readClock, stampInProject, stampOutside, stillHolds, takeSurvey } from './survey';
import { CannotStore, type Coverage, TreeIndex, type Update } from './tree-index';
import { isCheckedOutVerbatim } from './verbatim';

/** The project's repository at one moment: its non-ignored files byte for byte, `HEAD`, and a digest of what is staged. */
export interface Checkpoint {
  tree: string;
  head: string;
  staged: string;
}

const RECORD_RULES = RECORD_FOLDERS.map((folder) => `**/${HOME_FOLDER}/${folder}/\n`).join('');
/** Ignored names that builds, editors and Crewdeck itself make and remove as they go. */
const PASSING = /(~|\.(te?mp|sw.|pid|lock|log))$|(^|\/)(\.?te?mp\d*|\.#.*|\.crewplane\/.*)$/;
const WRITTEN_BY_HAND = /(^|\/)(\.env|\.npmrc)|\.local\b|secret|credential|\.(pem|key|tfvars)$/;
const TRIES = 8;
/** A long run packs the store on its way, and not only at its end. */
const MOST_UNPACKED_BYTES = 16 * LEAST_BYTES_TO_PACK;

function isHomeOrDisk(folder: string): boolean {
  const real = realPath(folder);
  return real === realPath(homedir()) || real === path.dirname(real);
}

/** The whole repository, unless that is one of a user's dotfiles, around all else that they own. */
function coverageOf(root: string, repository: Repository | undefined): Coverage {
  const { top = root, prefix = '' } = repository ?? {};
  return { top, project: prefix, covered: isHomeOrDisk(top) ? prefix : '' };
}

export class Checkpoints {
  private readonly index: TreeIndex;
  private readonly coverage: Coverage;
  private presence: Presence | undefined;
  /** Of the files that were stored since packing was last considered. */
  private storedBytes = 0;
  private latest: Latest | undefined;
  private hasAskedGit = false;
  /** The store may have been made anew, without the earlier checkpoints. */
  private hasRecovered = false;
  private readonly knownAt = new WeakMap<Checkpoint, Latest>();
  private readonly ignoredStamps = new WeakMap<Checkpoint, Map<string, string | undefined>>();
  private running: Promise<unknown> = Promise.resolve();
  private queued: Promise<Checkpoint> | undefined;

  private constructor(
    readonly store: Store,
    readonly repository: Repository | undefined,
    private readonly scratch: string | undefined,
    /** For the user, where checkpoints cover less than they should. */
    readonly warning: string | undefined,
  ) {
    this.coverage = coverageOf(store.root, repository);
    this.index = new TreeIndex(store, this.coverage);
  }

  /** Gives the reason instead where the project cannot be checkpointed. A preview leaves nothing behind. */
  static async open(given: Store, preview = false): Promise<Checkpoints | string> {
    const { root, exists, branchRun } = given;
    if (isHomeOrDisk(root)) return 'the project is a whole home folder or disk';
    if (preview && !exists) return 'none was taken yet';
    let repository: Repository | undefined;
    let warning: string | undefined;
    try {
      [repository] = await Promise.all([findRepository(root), exists || requireGit(root)]);
    } catch (error) {
      if (error instanceof GitUnusable) return error.reason;
      if (!(error instanceof RepositoryRefused)) throw error;
      warning = `Checkpoints treat the project as a folder outside Git. ${error.message}`;
    }
    const scratch = preview ? fs.mkdtempSync(path.join(tmpdir(), 'crewdeck-preview-')) : undefined;
    const store = new Store(root, branchRun, scratch);
    if (!preview) store.create();
    const presence = preview ? undefined : signIn(store, 'writer');
    while (presence?.sees('pruner')) await wait(0.05);
    const checkpoints = new Checkpoints(store, repository, scratch, warning);
    checkpoints.presence = presence;
    checkpoints.latest = loadLatest(store, repository, checkpoints.index.checksum);
    return checkpoints;
  }

  /** For a checkout that Git has just made. Mostly no file need be read, and the first call can start at once. */
  async takeOfFreshCheckout(): Promise<Checkpoint> {
    const { repository, index } = this;
    if (repository?.head.length !== EMPTY_TREE.length || !(await isCheckedOutVerbatim(repository))) return this.take();
    index.startFrom(path.join(repository.gitDir, 'index'));
    return { tree: await index.writeTree(), head: repository.head, staged: '' };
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
      this.running = this.queued.then(() => this.packAfter(MOST_UNPACKED_BYTES)).catch(() => undefined);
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
    const project = this.coverage.project.slice(this.coverage.covered.length);
    const isOrIsIn = (file: string): boolean =>
      file !== '.' && (ignored.has(file) || isOrIsIn(path.posix.dirname(file)));
    const wasIgnored = (file: string): boolean => isOrIsIn(path.posix.join(project, file));
    const revealed = (await this.store.changes(before.tree, after.tree)).flatMap((change) =>
      change.after && !change.before && wasIgnored(change.path) ? [{ path: change.path, ...change.after }] : [],
    );
    return { tree: await this.store.treeOf(revealed, before.tree), revealed: revealed.map((entry) => entry.path) };
  }

  /** The ignored files and folders that were there at `before` and are gone, or were written by hand and have changed. */
  lostIgnored(before: Checkpoint, after: Checkpoint): string[] {
    const [then = [], now] = [this.knownAt.get(before)?.ignored, this.knownAt.get(after)?.ignored];
    const still = new Set(now);
    const isLost = (name: string): boolean => {
      if (MADE_BY_TOOLS.test(name) || PASSING.test(name)) return false;
      const stamp = this.ignoredStamps.get(before)?.get(name);
      if (stamp !== undefined)
        return stamp !== this.ignoredStamps.get(after)?.get(name) && stamp !== this.stampOf(name);
      return !still.has(name) && this.stampOf(name) === undefined;
    };
    return then.filter(isLost).map((name) => posixRelative(realPath(this.store.root), this.pathOf(name)));
  }

  private pathOf(ignored: string): string {
    return path.resolve(this.coverage.top, this.coverage.covered, ignored);
  }

  private stampOf(ignored: string): string | undefined {
    const stats = unlessMissing(() => fs.lstatSync(this.pathOf(ignored)));
    return stats && (stats.isFile() ? `${stats.size} ${stats.mtimeMs}` : '');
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
      await this.packAfter(0);
      if (!this.store.branchRun) shieldRecords(this.store.root);
    }
    this.presence?.leave();
  }

  private async packAfter(bytes: number): Promise<void> {
    if (this.storedBytes <= bytes || this.store.branchRun) return;
    this.storedBytes = 0;
    // A store that could not be packed is only larger.
    await packIfWorthIt(this.store).catch(() => undefined);
  }

  /** Mends the store, which may have been damaged or deleted since the last one. */
  private async captureOrRetry(): Promise<Checkpoint> {
    for (let tries = 1; ; tries++) {
      if (this.store.branchRun && !fs.existsSync(path.join(this.coverage.top, '.git')))
        throw new CannotStore(`The checkout ${this.coverage.top} was deleted. Resume the run to make it again.`);
      try {
        this.latest = await this.capture(this.latest);
        const { tree, state } = this.latest;
        const checkpoint = { tree, head: state.head, staged: state.staged };
        this.knownAt.set(checkpoint, this.latest);
        const byHand = this.latest.ignored.filter((name) => WRITTEN_BY_HAND.test(name));
        this.ignoredStamps.set(checkpoint, new Map(byHand.map((name) => [name, this.stampOf(name)])));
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
    if (this.scratch) return update;
    const found = update.files.flatMap((file) => {
      const stats = unlessMissing(() => fs.lstatSync(path.join(this.store.root, file)));
      return stats?.isFile() ? [{ file, mode: stats.mode, size: stats.size }] : [];
    });
    rememberPermissions(this.store, found);
    for (const { size } of found) this.storedBytes += size;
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
    const { repository, store, index, coverage } = this;
    const covered = path.resolve(coverage.top, coverage.covered);
    // Checked again now that the clock is read, since the new stamp vouches only for the time from then on.
    const state =
      earlier && stillHolds(earlier.stateStamp) ? earlier.state : await readRepositoryState(repository, store, covered);
    if (!this.scratch) store.setFile('info/exclude', `${state.excludes}\n${RECORD_RULES}`);
    index.excludesFile = state.excludesFile;

    const asked = [this.update(true), index.ignored(), listForced(repository, covered)] as const;
    // A failure waits for the others, so that a retry does not run beside them.
    await Promise.allSettled(asked);
    const [{ changed, isComplete }, { held, others }, tracked] = await Promise.all(asked);
    // Git keeps following a file that became ignored; a checkpoint does so only if the repository does.
    const [forced, holds] = [new Set(index.present(tracked)), new Set(held)];
    const dropped = held.filter((file) => !forced.has(file));
    const added = [...forced].filter((file) => !holds.has(file));
    await index.drop(dropped);
    const hasForced = await index.force(added);
    const ignored = dropped.length ? (await index.ignored()).others : others;
    const tree = earlier && !changed && !dropped.length && !added.length ? earlier.tree : await index.writeTree();

    const latest = { tree, state, forced: [...forced], ignored };
    // A file that Git could not read may become readable without a change to its folder.
    if (!clock || !isComplete || !hasForced) return latest;
    const trackedInCovered = tracked.map((file) => file.slice(coverage.covered.length));
    const survey = takeSurvey(covered, new Set(ignored), trackedInCovered, clock);
    return { ...latest, stateStamp: stampOutside(state.sources, clock), survey };
  }
}

/** `.crewplane/`, that of another project in the repository, and a workflow's own `sources` are not code. */
export function isCode(file: string, sources: ReadonlySet<string>): boolean {
  const isCrewplanes = file.startsWith('../') ? file.includes(`/${HOME_FOLDER}/`) : file.startsWith(`${HOME_FOLDER}/`);
  return !isCrewplanes && !sources.has(file);
}

/** The files in which the code of two checkpoints differs. Staging and committing change none. */
export async function differences(
  store: Store,
  before: Checkpoint,
  after: Checkpoint,
  sources: ReadonlySet<string>,
): Promise<string[]> {
  const changes = await store.changes(before.tree, after.tree);
  return changes.map((change) => change.path).filter((file) => isCode(file, sources));
}
