import type { RunRecord } from '../../records/record';
import { type Checkpoint, differences, isCode } from '../../workspace/checkpoints';
import type { Store } from '../../workspace/store';
import { changesOf } from '../changes/changes';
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
    const id = `${checkpoint.tree} ${checkpoint.head} ${checkpoint.staged}`;
    const changed =
      this.known.get(id) ??
      differences(this.store, checkpoint, this.now, this.sources).catch(() => ['files whose checkpoint is gone']);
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

  /** Taking back only some of a stage's files is a choice about its work, and leaves it done. */
  async wasUndone({ source, stage }: PastStage): Promise<boolean> {
    if (!stage.changeSets.some((id) => source.state.changeSets.get(id)?.undone?.length) || stage.result?.commits)
      return false;
    const files = await changesOf(source, stage.id).then(
      (changes) => changes.files,
      () => [],
    );
    return files.length > 0 && files.every(({ undone }) => undone);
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
