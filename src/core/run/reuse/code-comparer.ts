import type { RunRecord } from '../../records/record';
import { type Checkpoint, differences, isCode } from '../../workspace/checkpoints';
import type { Store } from '../../workspace/store';
import { type ChangedFile, changesOf } from '../changes/changes';
import type { PastStage } from './decision';

/** Compares the project as it is now with the checkpoints of earlier runs. */
export class CodeComparer {
  private readonly known = new Map<string, Promise<string[]>>();
  private readonly edits = new Map<RunRecord, Promise<Set<string>>>();

  /**
   * `now` is a reason where there is no checkpoint. `sources` are the workflow's own files, which are not code.
   * `killed` is a run that died in a stage, whose work is all that changed since its last checkpoint.
   */
  constructor(
    private readonly store: Store,
    readonly now: Checkpoint | string,
    readonly sources: ReadonlySet<string>,
    readonly killed: RunRecord | undefined,
  ) {}

  changedSince(checkpoint: Checkpoint | undefined): Promise<string[]> {
    if (typeof this.now === 'string' || !checkpoint) return Promise.resolve(['files that no checkpoint covers']);
    return this.between(checkpoint, this.now);
  }

  between(before: Checkpoint, after: Checkpoint): Promise<string[]> {
    const id = [before, after].map(({ tree, head, staged }) => `${tree} ${head} ${staged}`).join();
    const changed =
      this.known.get(id) ??
      differences(this.store, before, after, this.sources).catch(() => ['files whose checkpoint is gone']);
    this.known.set(id, changed);
    return changed;
  }

  /** The code that a run's stages changed. */
  editedBy(source: RunRecord): Promise<Set<string>> {
    const find = async (): Promise<Set<string>> => {
      const recorded = await changesOf(source).then(
        ({ files }) => files.filter(({ undone }) => !undone),
        () => [],
      );
      const rest = source === this.killed ? await this.changedSince(source.state.checkpoints.at(-1)?.checkpoint) : [];
      return new Set([...recorded.map(({ path }) => path), ...rest].filter((file) => isCode(file, this.sources)));
    };
    const edited = this.edits.get(source) ?? find();
    this.edits.set(source, edited);
    return edited;
  }

  /** The files that a run or stage changed, each with whether its change is still there: not undone, by us or by hand. */
  async editsOf(source: RunRecord, stage?: string): Promise<(ChangedFile & { stands: boolean })[]> {
    const { now, store } = this;
    const last = source.state.checkpoints.at(-1)?.checkpoint;
    const { files = [] } = await changesOf(source, stage).catch(() => ({ files: undefined }));
    const since = last && typeof now !== 'string' ? await store.changes(last.tree, now.tree).catch(() => []) : [];
    const later = new Map(since.map(({ path, after }) => [path, after?.blob]));
    const isGone = ({ path, before, undone }: ChangedFile): boolean =>
      undone || (later.has(path) && later.get(path) === before?.blob);
    // An undo leaves the files that may be the user's, and they must not make the rest count as still done.
    const isAnyGone = files.some(isGone);
    return files.map((file) => ({ ...file, stands: !isGone(file) && !(isAnyGone && file.mayBeYours) }));
  }

  /** Taking back only some of a stage's files is a choice about its work, and leaves it done. */
  async wasUndone({ source, stage }: PastStage): Promise<boolean> {
    const { changeSets, checkpoints } = source.state;
    if (!stage.changeSets.length || stage.result?.commits) return false;
    const isMarked = stage.changeSets.some((id) => changeSets.get(id)?.undone?.length);
    if (!isMarked && !(await this.changedSince(checkpoints.at(-1)?.checkpoint)).length) return false;
    const edits = await this.editsOf(source, stage.id);
    return edits.length > 0 && !edits.some(({ stands }) => stands);
  }

  /** Empty where the code is as that run left it after this stage or a later one, with no save by the user in between. */
  async changedSinceStage({ source, stage }: PastStage): Promise<string[]> {
    const { checkpoints } = source.state;
    if (source === this.killed && checkpoints.at(-1)?.saves === stage.savesAtStart) return [];
    let nearestChange: string[] | undefined;
    for (let index = checkpoints.length - 1; index >= Math.max(0, stage.checkpointAtEnd ?? 0); index--) {
      if (checkpoints[index]?.saves !== stage.savesAtStart) continue;
      const changed = await this.changedSince(checkpoints[index]?.checkpoint);
      if (!changed.length) return changed;
      nearestChange ??= changed;
    }
    return (
      nearestChange ?? (checkpoints.length ? ['files that you saved during that run'] : this.changedSince(undefined))
    );
  }
}
