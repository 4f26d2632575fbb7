import { listSome } from '../text';
import { type ChangeSet, newChangeSetId } from './change-set';
import type { Checkpoint, Checkpoints } from './checkpoints';
import { type Editor, type LostEdit, LostEdits } from './lost-edits';
import { readStaged, stagedBetween } from './staging';
import type { Change } from './store';
import { afterMoves, type EditsBetween, isAtOrBelow, pathsOf, type UserEdit, withUserEdits } from './user-edits';

/** Hears of checkpoints, and of whose each change is. */
export interface ChangeLog {
  /** The workflow's own files, which are not code. */
  sources: ReadonlySet<string>;
  /** Whether a stage is meant to go on from another's work. */
  follows(stage: string, earlier: string): boolean;
  /** The stages whose changes are not all recorded yet. */
  editorsChanged(stages: readonly string[]): void;
  checkpointTaken(checkpoint: Checkpoint, byUser: string[]): void;
  changesRecorded(stages: readonly string[], changes: ChangeSet): void;
  warn(stage: string, message: string): void;
}

/** A checkpoint, and how many of the user's edits had been made when it was begun and when it was complete. */
export interface Moment {
  checkpoint: Checkpoint;
  editsBefore: number;
  editsAfter: number;
}

/** A change set whose editors have not all said yet what they edited. */
interface Unreported {
  set: ChangeSet;
  editors: readonly Editor[];
  /** Set where there are several editors. */
  files: ReadonlySet<string> | undefined;
  waitingFor: number;
}

const stagesOf = (editors: readonly Editor[]): string[] => [...new Set(editors.map(({ stage }) => stage))];

function reportsOf(editors: readonly Editor[], files: Unreported['files']): Pick<ChangeSet, 'reported' | 'reportedBy'> {
  const reports = new Map<string, string[]>();
  for (const { stage, reported } of editors) {
    if (!reported) return {};
    reports.set(stage, [...(reports.get(stage) ?? []), ...[...reported].filter((file) => files?.has(file) ?? true)]);
  }
  return {
    reported: [...new Set([...reports.values()].flat())],
    reportedBy: reports.size > 1 ? Object.fromEntries(reports) : undefined,
  };
}

/** Cuts time wherever an editor comes or goes, and records what changed in each stretch as the work of those in it. */
export class ChangeRecorder {
  private readonly atWork = new Set<Editor>();
  private readonly unreported = new Map<Editor, Unreported[]>();
  private readonly staged = new Map<string, Promise<Change[] | undefined>>();
  private readonly editsBefore = new WeakMap<Editor, number>();
  private start: Moment | undefined;
  /** Set from when two editors overlap until none is left. */
  private lostEdits: LostEdits | undefined;
  private clock = 0;
  private recording: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly checkpoints: Checkpoints,
    private readonly log: ChangeLog,
    private readonly userEdits: () => readonly UserEdit[],
  ) {}

  /** A checkpoint has only a digest of what is staged, so this must be awaited while the index is still the same. */
  stagedAt({ head, staged }: Checkpoint): Promise<Change[] | undefined> {
    const key = `${head} ${staged}`;
    const read = this.staged.get(key) ?? (staged ? readStaged(this.checkpoints.store.root) : Promise.resolve([]));
    const known = read.catch(() => undefined);
    this.staged.set(key, known);
    return known;
  }

  join(stage: string, now: Moment): Editor {
    if (this.atWork.size) this.lostEdits ??= new LostEdits(this.checkpoints.store, this.log.follows);
    this.cut(now);
    const editor = { stage, from: ++this.clock };
    this.atWork.add(editor);
    this.editsBefore.set(editor, now.editsBefore);
    this.log.editorsChanged(stagesOf([...this.atWork]));
    return editor;
  }

  /** Gives the edits of others that it wiped out. */
  async leave(editor: Editor, now: Moment, edited: readonly string[] | undefined): Promise<LostEdit[]> {
    const { lostEdits } = this;
    editor.until = ++this.clock;
    editor.reported = edited && new Set(afterMoves(edited, this.userEdits().slice(this.editsBefore.get(editor))));
    this.cut(now, editor);
    this.atWork.delete(editor);
    if (!this.atWork.size) this.lostEdits = undefined;
    await this.recording;
    this.log.editorsChanged(stagesOf([...this.atWork]));
    for (const entry of this.unreported.get(editor) ?? []) {
      const reports = --entry.waitingFor ? {} : reportsOf(entry.editors, entry.files);
      if (reports.reported) this.log.changesRecorded([editor.stage], { ...entry.set, ...reports });
    }
    this.unreported.delete(editor);
    return lostEdits?.blame(editor) ?? [];
  }

  private cut(now: Moment, leaving?: Editor): void {
    const { start, lostEdits } = this;
    this.start = now;
    if (!start || !this.atWork.size || start.checkpoint === now.checkpoint) return;
    const [id, editors, edits] = [newChangeSetId(), [...this.atWork], this.userEdits()];
    const byUser = {
      duringFirst: edits.slice(start.editsBefore, start.editsAfter),
      between: edits.slice(start.editsAfter, now.editsBefore),
      duringSecond: edits.slice(Math.max(start.editsAfter, now.editsBefore), now.editsAfter),
    };
    const record = async (): Promise<void> => {
      const set = await this.changesBetween(start.checkpoint, now.checkpoint, byUser, editors);
      if (!set) return;
      const changes = lostEdits && (await this.checkpoints.store.changes(set.before, set.after));
      if (changes) await lostEdits.add(changes, editors);
      const paths = editors.length > 1 ? [...(changes ?? []), ...(set.staged ?? [])] : undefined;
      const files = paths && new Set(paths.map(({ path }) => path));
      const waiting = editors.filter((editor) => editor !== leaving);
      const entry = { set: { id, ...set }, editors, files, waitingFor: waiting.length };
      this.log.changesRecorded(stagesOf(editors), { ...entry.set, ...(!waiting.length && reportsOf(editors, files)) });
      for (const editor of waiting) {
        if (!this.unreported.has(editor)) this.unreported.set(editor, []);
        this.unreported.get(editor)?.push(entry);
      }
    };
    // One after another, since each builds on what the last found. Whoever leaves next hears of a failure.
    this.recording = this.recording.catch(() => undefined).then(record);
    this.recording.catch(() => undefined);
  }

  private async changesBetween(
    before: Checkpoint,
    after: Checkpoint,
    byUser: EditsBetween,
    editors: readonly Editor[],
  ): Promise<Omit<ChangeSet, 'id'> | undefined> {
    const { checkpoints } = this;
    const warn = (message: string): void => {
      for (const stage of stagesOf(editors)) this.log.warn(stage, message);
    };
    const [earlier, later] = await Promise.all([this.stagedAt(before), this.stagedAt(after)]);
    const staged = earlier && later ? stagedBetween(earlier, later) : [];
    const touchedByUser = new Set(Object.values(byUser).flat().flatMap(pathsOf));
    const movedFrom = before.head === after.head ? undefined : before.head;
    const gone = checkpoints.lostIgnored(before, after).filter((file) => !isAtOrBelow(file, touchedByUser));
    const isSame = before.tree === after.tree && !staged.length && movedFrom === undefined && !gone.length;
    if (isSame && !byUser.between.length) return undefined;
    const baseline = await checkpoints.baseline(before, after).catch(() => undefined);
    if (!baseline) return void warn('The checkpoint from before this stage was deleted, so it has no diff or undo.');
    if (baseline.revealed.length)
      warn(`No longer ignored, and left out of the diff and the undo: ${listSome(baseline.revealed)}.`);
    const trees = { before: baseline.tree, after: after.tree };
    const { tree, saved } = await withUserEdits(checkpoints.store, trees, byUser);
    if (isSame && tree === after.tree) return undefined;
    return {
      before: tree,
      after: after.tree,
      saved,
      staged: staged.length ? staged : undefined,
      movedFrom,
      lostIgnored: gone.length ? gone : undefined,
    };
  }
}
