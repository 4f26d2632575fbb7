import { type ChangeLog, ChangeRecorder, type Moment } from './change-recorder';
import { type Checkpoint, type Checkpoints, differences, isCode } from './checkpoints';
import type { LostEdit } from './lost-edits';
import type { Change } from './store';
import { isAtOrBelow, pathsOf, type UserEdit } from './user-edits';
import type { Workspace } from './workspace';

/** Who else may be changing the project's files. */
export interface OtherWriters {
  /** All that the user has done in the editor so far, oldest first. */
  saves(): readonly UserEdit[];
  /** Waits for the saves that have begun, which a checkpoint may have seen already. */
  finishSaves?(): Promise<void>;
  /** Whether another run has been at work since that time. */
  ranSince(time: number): boolean;
  /** Whether our own output goes to this file, as with `crewdeck plan > plan.md`. */
  isOwnOutput?(file: string, wasEmpty: boolean): boolean;
}

/** The project's own folder, which hands out workspaces and takes a checkpoint as each is released. */
export class ProjectFolder {
  latest: Checkpoint | undefined;
  private readonly recorder: ChangeRecorder | undefined;
  private readonly lostEdits = new Map<string, LostEdit[]>();
  private editors = 0;
  /** Counts up whenever a workspace that may edit is opened or released. */
  private moves = 0;
  /** How many saves were announced before the latest checkpoint began, and so are surely in it. */
  private savesCovered = 0;
  /** How many more came until it was complete. */
  private savesMeanwhile = 0;
  private takes = 0;
  private latestTake = 0;

  constructor(
    readonly root: string,
    readonly checkpoints: Checkpoints | undefined,
    readonly others: OtherWriters,
    private readonly log?: ChangeLog,
  ) {
    this.recorder = checkpoints && log && new ChangeRecorder(checkpoints, log, () => others.saves());
  }

  /** The result says whether any of our own workspaces could edit since this call. */
  watchEditing(): () => boolean {
    const [wasOpen, moves] = [this.editors > 0, this.moves];
    return () => wasOpen || moves !== this.moves;
  }

  /** Those of `files` that the user has not touched in the editor, leaving aside the first `skipped` saves. */
  notSaved(files: readonly string[], skipped: number): string[] {
    const saved = new Set(this.others.saves().slice(skipped).flatMap(pathsOf));
    return files.filter((file) => !isAtOrBelow(file, saved));
  }

  /** `byUser` names what the user changed while no stage could. */
  record(checkpoint: Checkpoint, byUser: readonly string[]): void {
    const { log } = this;
    const { tree, head, staged } = this.latest ?? {};
    this.latest = checkpoint;
    if (!log || (checkpoint.tree === tree && checkpoint.head === head && checkpoint.staged === staged)) return;
    const saved = this.others.saves().slice(this.savesCovered).flatMap(pathsOf);
    log.checkpointTaken(checkpoint, [...byUser, ...saved.filter((file) => isCode(file, log.sources))]);
  }

  async checkpoint(): Promise<Checkpoint | undefined> {
    const { checkpoints, log } = this;
    if (!checkpoints) return undefined;
    const [before, couldEdit, announced] = [this.latest, this.watchEditing(), this.others.saves().length];
    const take = ++this.takes;
    const checkpoint = await checkpoints.take();
    await Promise.all([this.recorder?.stagedAt(checkpoint), this.others.finishSaves?.()]);
    const meanwhile = this.others.saves().length - announced;
    const byUser =
      log && before && !couldEdit()
        ? await differences(checkpoints.store, before, checkpoint, log.sources).catch(() => ['unknown files'])
        : [];
    if (take > this.latestTake) {
      this.record(checkpoint, byUser);
      [this.latestTake, this.savesCovered, this.savesMeanwhile] = [take, announced, meanwhile];
    }
    return checkpoint;
  }

  async changesSince(tree: string | undefined): Promise<Change[]> {
    const now = tree && (await this.checkpoint());
    return (tree && now && (await this.checkpoints?.store.changes(tree, now.tree))) || [];
  }

  /** Does a stage's work, and gives with its result the edits of other stages that it wiped out. */
  async during<T>(stage: string, work: () => Promise<T>): Promise<[T, LostEdit[]]> {
    const lost: LostEdit[] = [];
    this.lostEdits.set(stage, lost);
    if (this.latest) await this.recorder?.stagedAt(this.latest);
    return [await work().finally(() => this.lostEdits.delete(stage)), lost];
  }

  /** With `editor`, what changes until the release is that stage's work. Without one, it is the user's. */
  workspace(editor?: string): Workspace {
    const [start, savesBefore] = [this.moment(), this.savesCovered];
    const joined = editor !== undefined && start ? this.recorder?.join(editor, start) : undefined;
    if (editor !== undefined) this.move(1);
    return {
      kind: 'project',
      folder: this.root,
      changedFiles: async () => {
        const files = (await this.changesSince(start?.checkpoint.tree)).map(({ path }) => path);
        return this.notSaved(files, savesBefore);
      },
      // The files are the user's too, so a second try starts from where the first stopped.
      reset: async () => undefined,
      release: async ({ edited }) => {
        try {
          return (await this.checkpoint())?.tree;
        } finally {
          if (editor !== undefined) this.move(-1);
          const end = this.moment();
          if (joined && end)
            for (const lost of (await this.recorder?.leave(joined, end, edited)) ?? [])
              this.lostEdits.get(joined.stage)?.push(lost);
        }
      },
    };
  }

  private moment(): Moment | undefined {
    const { latest: checkpoint, savesCovered, savesMeanwhile } = this;
    return checkpoint && { checkpoint, editsBefore: savesCovered, editsAfter: savesCovered + savesMeanwhile };
  }

  private move(editors: number): void {
    this.moves++;
    this.editors += editors;
  }
}
