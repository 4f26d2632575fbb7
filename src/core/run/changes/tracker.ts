import type { ChangeSet } from '../../records/events';
import type { Journal } from '../../records/journal';
import { listSome } from '../../text';
import { type Checkpoint, type Checkpoints, differences, isCode } from '../../workspace/checkpoints';

/** One stage's time in the project's folder. */
export interface Editing {
  /** The tree when it, or the first stage that it overlaps with, began. */
  before: string | undefined;
  /** Undefined says that a call does not report its edits. */
  report(files: readonly string[] | undefined): void;
  end(): Promise<void>;
}

interface OpenSet {
  id: string;
  before: Checkpoint | undefined;
  recorded: boolean;
  saved: Set<string>;
  reported: Set<string> | undefined;
  members: number;
}

/** Checkpoints the project around stages, and keeps track of whose each change is. */
export class Tracker {
  /** Counts up whenever a stage that may edit starts or ends. */
  editingMoves = 0;
  private latest: Checkpoint | undefined;
  private open: OpenSet | undefined;
  private setsOpened = 0;
  /** How many of `saves` were announced before the latest checkpoint began, and so are surely in it. */
  private savesCovered = 0;
  private takes = 0;
  private latestTake = 0;
  private recording: Promise<void> = Promise.resolve();
  readonly saves: string[] = [];

  constructor(
    readonly checkpoints: Checkpoints | undefined,
    private readonly journal: Journal,
    private readonly sources: ReadonlySet<string>,
  ) {
    journal.listen((event) => {
      if (event.event_type !== 'files_saved') return;
      for (const path of event.paths) {
        this.saves.push(path);
        this.open?.saved.add(path);
      }
    });
  }

  get editors(): number {
    return this.open?.members ?? 0;
  }

  get last(): Checkpoint | undefined {
    return this.latest;
  }

  /** `byUser` names what the user changed while no stage could. */
  record(checkpoint: Checkpoint, byUser: readonly string[] = []): void {
    this.journal.poll();
    const { tree, head, staged } = this.latest ?? {};
    this.latest = checkpoint;
    if (checkpoint.tree === tree && checkpoint.head === head && checkpoint.staged === staged) return;
    const saved = [...byUser, ...this.saves.slice(this.savesCovered).filter((path) => isCode(path, this.sources))];
    this.journal.add({ event_type: 'checkpoint_taken', checkpoint, saved });
  }

  /** `unattended` is for a time in which no stage could edit: whatever changed then is the user's. */
  async take(unattended = false): Promise<Checkpoint | undefined> {
    const { checkpoints } = this;
    if (!checkpoints) return undefined;
    this.journal.poll();
    const [before, moves, announced, take] = [this.latest, this.editingMoves, this.saves.length, ++this.takes];
    const checkpoint = await checkpoints.take();
    const usersAlone = unattended && before && !this.open && moves === this.editingMoves;
    const byUser = usersAlone
      ? await differences(checkpoints.store, before, checkpoint, this.sources).catch(() => ['unknown files'])
      : [];
    if (take > this.latestTake) {
      this.record(checkpoint, byUser);
      [this.latestTake, this.savesCovered] = [take, announced];
    }
    return checkpoint;
  }

  beginEditing(stage: string): Editing {
    this.journal.poll();
    this.editingMoves++;
    this.open ??= {
      id: `${Date.now().toString(36)}-${++this.setsOpened}`,
      before: this.latest,
      recorded: false,
      saved: new Set(this.saves.slice(this.savesCovered)),
      reported: new Set(),
      members: 0,
    };
    const set = this.open;
    set.members++;
    return {
      before: set.before?.tree,
      report(files) {
        if (!files) set.reported = undefined;
        for (const file of files ?? []) set.reported?.add(file);
      },
      end: async () => {
        try {
          const after = await this.take();
          // One after another, so that the set's last entry in the journal is its latest state.
          this.recording = this.recording.catch(() => undefined).then(() => this.recordChanges(stage, set, after));
          await this.recording;
        } finally {
          this.editingMoves++;
          if (--set.members === 0) this.open = undefined;
        }
      },
    };
  }

  private async recordChanges(stage: string, set: OpenSet, after: Checkpoint | undefined): Promise<void> {
    if (!this.checkpoints || !set.before || !after || (after.tree === set.before.tree && !set.recorded)) return;
    const baseline = await this.checkpoints.baseline(set.before, after).catch(() => undefined);
    const warn = (message: string): void => this.journal.note('warning', 'not_undoable', message, stage);
    if (!baseline) return warn('The checkpoint from before this stage was deleted, so it has no diff or undo.');
    if (baseline.revealed.length)
      warn(`No longer ignored, and left out of the diff and the undo: ${listSome(baseline.revealed)}.`);
    this.journal.poll();
    set.recorded = true;
    const changes: ChangeSet = {
      id: set.id,
      before: baseline.tree,
      after: after.tree,
      saved: [...set.saved],
      reported: set.reported && [...set.reported],
    };
    this.journal.add({ event_type: 'changes_recorded', node_id: stage, changes });
  }
}
