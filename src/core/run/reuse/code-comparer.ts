import type { RunRecord } from '../../records/history';
import type { StageState } from '../../records/state';
import { type Checkpoint, differences, isCode } from '../../workspace/checkpoints';
import type { Store } from '../../workspace/store';
import { changesOf } from '../changes/changes';

/** Compares the project as it is now with the checkpoints of earlier runs. */
export class CodeComparer {
  private readonly known = new Map<string, Promise<string[]>>();
  private readonly edits = new Map<RunRecord, Promise<Set<string>>>();

  /** `now` is a reason where there is no checkpoint. `sources` are the workflow's own files, which are not code. */
  constructor(
    private readonly store: Store,
    readonly now: Checkpoint | string,
    readonly sources: ReadonlySet<string>,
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

  /** The code that a run's stages changed. What a killed stage changed is all since the last checkpoint. */
  editedBy(source: RunRecord, wasKilled: boolean): Promise<Set<string>> {
    const find = async (): Promise<Set<string>> => {
      const recorded = await changesOf(source).then(
        ({ files }) => files.filter(({ undone }) => !undone),
        () => [],
      );
      const rest = wasKilled ? await this.changedSince(source.state.checkpoints.at(-1)?.checkpoint) : [];
      return new Set([...recorded.map(({ path }) => path), ...rest].filter((file) => isCode(file, this.sources)));
    };
    const edited = this.edits.get(source) ?? find();
    this.edits.set(source, edited);
    return edited;
  }

  /** Empty where the code is as that run left it after this stage or a later one, with no save by the user in between. */
  async changedSinceStage(source: RunRecord, stage: StageState): Promise<string[]> {
    const { checkpoints } = source.state;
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
