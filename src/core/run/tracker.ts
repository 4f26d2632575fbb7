import { HOME_FOLDER } from '../project';
import type { ChangeSet } from '../records/events';
import type { Journal } from '../records/journal';
import type { Checkpoint, Checkpoints } from '../tree/checkpoints';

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
  before: string;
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
  private newSaves: string[] = [];
  readonly saves: string[] = [];

  constructor(
    readonly checkpoints: Checkpoints | undefined,
    private readonly journal: Journal,
    private readonly sources: ReadonlySet<string>,
  ) {
    journal.listen((event) => {
      if (event.event_type !== 'files_saved') return;
      this.newSaves.push(...event.paths);
      this.saves.push(...event.paths);
      for (const path of event.paths) this.open?.saved.add(path);
    });
  }

  get editors(): number {
    return this.open?.members ?? 0;
  }

  get last(): Checkpoint | undefined {
    return this.latest;
  }

  /** `byUser` names what the user changed while the run was paused. */
  record(checkpoint: Checkpoint, byUser: readonly string[] = []): void {
    this.journal.poll();
    const saved = [
      ...byUser,
      ...this.newSaves.filter((path) => !path.startsWith(`${HOME_FOLDER}/`) && !this.sources.has(path)),
    ];
    const { tree, head, staged } = this.latest ?? {};
    const changed = checkpoint.tree !== tree || checkpoint.head !== head || checkpoint.staged !== staged;
    this.latest = checkpoint;
    // A save that changed nothing may be one that this checkpoint came too early for, so it stays noted.
    if (!changed) return;
    this.newSaves = [];
    this.journal.add({ event_type: 'checkpoint_taken', checkpoint, saved });
  }

  /** `unattended` is for a time in which no stage could edit: whatever changed then is the user's. */
  async take(unattended = false): Promise<Checkpoint | undefined> {
    const [before, moves] = [this.latest, this.editingMoves];
    const checkpoint = await this.checkpoints?.take();
    if (!checkpoint) return undefined;
    const usersAlone = unattended && before && before === this.latest && !this.open && moves === this.editingMoves;
    const changes = usersAlone ? ((await this.checkpoints?.store.changes(before.tree, checkpoint.tree)) ?? []) : [];
    this.newSaves.push(...changes.map(({ path }) => path));
    if (usersAlone && before.head !== checkpoint.head) this.newSaves.push('HEAD');
    this.record(checkpoint);
    return checkpoint;
  }

  beginEditing(stage: string): Editing {
    this.journal.poll();
    this.editingMoves++;
    this.open ??= {
      id: `${Date.now().toString(36)}-${++this.setsOpened}`,
      before: this.latest?.tree ?? '',
      saved: new Set(this.newSaves),
      reported: new Set(),
      members: 0,
    };
    const set = this.open;
    set.members++;
    return {
      before: set.before || undefined,
      report(files) {
        if (!files) set.reported = undefined;
        for (const file of files ?? []) set.reported?.add(file);
      },
      end: async () => {
        try {
          const after = (await this.take())?.tree;
          if (!after || after === set.before) return;
          const changes: ChangeSet = {
            id: set.id,
            before: set.before,
            after,
            saved: [...set.saved],
            reported: set.reported && [...set.reported],
          };
          this.journal.add({ event_type: 'changes_recorded', node_id: stage, changes });
        } finally {
          this.editingMoves++;
          if (--set.members === 0) this.open = undefined;
        }
      },
    };
  }
}
