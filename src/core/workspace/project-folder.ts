import { listSome } from '../text';
import { type Checkpoint, type Checkpoints, differences, isCode } from './checkpoints';
import type { Change } from './store';
import type { Workspace } from './workspace';

/** What changed in the project while one call, or several that overlapped, could edit it. */
export interface ChangeSet {
  id: string;
  before: string;
  after: string;
  /** Saved in the editor meanwhile, and so the user's. */
  saved: string[];
  /** The files that the agents say they edited. Absent unless all of them say. */
  reported?: string[];
  undone?: string[];
}

/** Who else may be changing the project's files. */
export interface OtherWriters {
  /** Every file that the user has saved so far, oldest first. */
  saves(): readonly string[];
  /** Whether another run has been at work since that time. */
  ranSince(time: number): boolean;
  /** Whether our own output goes to this file, as with `crewdeck plan > plan.md`. */
  isOwnOutput?(file: string, wasEmpty: boolean): boolean;
}

/** Hears of checkpoints, and of whose each change is. */
export interface ChangeLog {
  /** The workflow's own files, which are not code. */
  sources: ReadonlySet<string>;
  checkpointTaken(checkpoint: Checkpoint, byUser: string[]): void;
  changesRecorded(stage: string, changes: ChangeSet): void;
  warn(stage: string, message: string): void;
}

interface OpenSet {
  id: string;
  before: Checkpoint | undefined;
  recorded: boolean;
  /** How many of the saves are in `before`. */
  savesBefore: number;
  reported: Set<string> | undefined;
  members: number;
}

/** The project's own folder, which hands out workspaces and takes a checkpoint as each is released. */
export class ProjectFolder {
  latest: Checkpoint | undefined;
  private open: OpenSet | undefined;
  private setsOpened = 0;
  /** Counts up whenever a workspace that may edit is opened or released. */
  private moves = 0;
  /** How many saves were announced before the latest checkpoint began, and so are surely in it. */
  private savesCovered = 0;
  private takes = 0;
  private latestTake = 0;
  private recording: Promise<void> = Promise.resolve();

  constructor(
    readonly root: string,
    readonly checkpoints: Checkpoints | undefined,
    readonly others: OtherWriters,
    private readonly log?: ChangeLog,
  ) {}

  /** The result says whether any of our own workspaces could edit since this call. */
  watchEditing(): () => boolean {
    const [wasOpen, moves] = [this.open !== undefined, this.moves];
    return () => wasOpen || moves !== this.moves;
  }

  /** `byUser` names what the user changed while no stage could. */
  record(checkpoint: Checkpoint, byUser: readonly string[]): void {
    const { log } = this;
    const { tree, head, staged } = this.latest ?? {};
    this.latest = checkpoint;
    if (!log || (checkpoint.tree === tree && checkpoint.head === head && checkpoint.staged === staged)) return;
    const saved = this.others.saves().slice(this.savesCovered);
    log.checkpointTaken(checkpoint, [...byUser, ...saved.filter((file) => isCode(file, log.sources))]);
  }

  async checkpoint(): Promise<Checkpoint | undefined> {
    const { checkpoints, log } = this;
    if (!checkpoints) return undefined;
    const [before, couldEdit, announced] = [this.latest, this.watchEditing(), this.others.saves().length];
    const take = ++this.takes;
    const checkpoint = await checkpoints.take();
    const byUser =
      log && before && !couldEdit()
        ? await differences(checkpoints.store, before, checkpoint, log.sources).catch(() => ['unknown files'])
        : [];
    if (take > this.latestTake) {
      this.record(checkpoint, byUser);
      [this.latestTake, this.savesCovered] = [take, announced];
    }
    return checkpoint;
  }

  async changesSince(tree: string | undefined): Promise<Change[]> {
    const now = tree && (await this.checkpoint());
    return (tree && now && (await this.checkpoints?.store.changes(tree, now.tree))) || [];
  }

  /** With `editor`, what changes until the release is that stage's work. Without one, it is the user's. */
  workspace(editor?: string): Workspace {
    const [base, savesBefore] = [this.latest?.tree, this.savesCovered];
    const set = editor === undefined ? undefined : this.joinSet();
    return {
      kind: 'project',
      folder: this.root,
      changedFiles: async () => {
        const changes = await this.changesSince(base);
        const saved = new Set(this.others.saves().slice(savesBefore));
        return changes.map(({ path }) => path).filter((file) => !saved.has(file));
      },
      // The files are the user's too, so a second try starts from where the first stopped.
      reset: async () => undefined,
      release: async ({ edited }) => {
        if (!set || editor === undefined) return (await this.checkpoint())?.tree;
        if (!edited) set.reported = undefined;
        for (const file of edited ?? []) set.reported?.add(file);
        try {
          const after = await this.checkpoint();
          // One after another, so that the set's last entry in the log is its latest state.
          this.recording = this.recording.catch(() => undefined).then(() => this.recordChanges(editor, set, after));
          await this.recording;
          return after?.tree;
        } finally {
          this.moves++;
          if (--set.members === 0) this.open = undefined;
        }
      },
    };
  }

  private joinSet(): OpenSet {
    this.moves++;
    this.open ??= {
      id: `${Date.now().toString(36)}-${++this.setsOpened}`,
      before: this.latest,
      recorded: false,
      savesBefore: this.savesCovered,
      reported: new Set(),
      members: 0,
    };
    this.open.members++;
    return this.open;
  }

  private async recordChanges(stage: string, set: OpenSet, after: Checkpoint | undefined): Promise<void> {
    const { checkpoints, log } = this;
    if (!checkpoints || !log || !set.before || !after || (after.tree === set.before.tree && !set.recorded)) return;
    const baseline = await checkpoints.baseline(set.before, after).catch(() => undefined);
    if (!baseline)
      return log.warn(stage, 'The checkpoint from before this stage was deleted, so it has no diff or undo.');
    if (baseline.revealed.length)
      log.warn(stage, `No longer ignored, and left out of the diff and the undo: ${listSome(baseline.revealed)}.`);
    set.recorded = true;
    log.changesRecorded(stage, {
      id: set.id,
      before: baseline.tree,
      after: after.tree,
      saved: [...new Set(this.others.saves().slice(set.savesBefore))],
      reported: set.reported && [...set.reported],
    });
  }
}
