import type { Commits, StageResult } from '../records/events';
import { type Stage, worktreeOf } from '../workflow/graph';

/** The stages of each worktree form a line, along which its commits are handed on. */
export class WorktreeLines {
  private readonly before = new Map<string, string | undefined>();
  private readonly ends = new Map<string, string>();

  constructor(private readonly results: ReadonlyMap<string, StageResult>) {}

  /** In the order that the stages run. */
  add(stage: Stage): void {
    const worktree = worktreeOf(stage);
    if (worktree?.kind !== 'worktree' || this.before.has(stage.id)) return;
    this.before.set(stage.id, this.ends.get(worktree.name));
    this.ends.set(worktree.name, stage.id);
  }

  /** Undefined at the start of a line. A skipped stage has no commit, and is passed over. */
  commitBefore(stage: string): string | undefined {
    for (let id = this.before.get(stage); id !== undefined; id = this.before.get(id)) {
      const commit = this.results.get(id)?.commits?.after;
      if (commit) return commit;
    }
    return undefined;
  }

  /** For stages that will run again, in order: the first of each line goes on from the last commit of them all. */
  workOf(stages: readonly Stage[]): { stage: string; commits: Commits }[] {
    const lines = new Map<string, { stage: string; commits: Commits }>();
    for (const stage of stages) {
      const [name, commits] = [worktreeOf(stage)?.name, this.results.get(stage.id)?.commits];
      if (name === undefined || !commits) continue;
      const first = lines.get(name) ?? { stage: stage.id, commits };
      lines.set(name, { stage: first.stage, commits: { before: first.commits.before, after: commits.after } });
    }
    return [...lines.values()];
  }
}
