import type { StageResult } from '../records/events';
import { retireArtifacts } from '../records/results';
import { isFinished } from '../records/state';
import { type Stage, worktreeOf } from '../workflow/graph';
import { tipOf } from './approvals/checks';
import type { Product, Run, Work } from './context';
import type { Decision, ReuseDecision } from './reuse/decision';
import { identityOf, type KeyBasis } from './reuse/keys';
import type { Prepared } from './reuse/prepare';
import { finish, startingCommits } from './stages/stage';

function hasSameAnswer(a: Product, b: Product): boolean {
  const answer = ({ artifacts, skipped }: Product): string => String([skipped, artifacts.map(({ sha256 }) => sha256)]);
  return answer(a) === answer(b);
}

/** Begins and finishes the attempts at stages in the journal, and says which results the stages after them can keep. */
export class Attempts {
  /** What was decided before the start. A stage that is sent back or repeated loses its entry, and runs. */
  readonly decisions: Map<string, Decision>;
  /** The finished gates and checks that are to run once more, with the reason. */
  private readonly repeats = new Map<string, string>();

  constructor(
    private readonly run: Run,
    private readonly prepared: Prepared,
  ) {
    this.decisions = new Map(prepared.decisions);
  }

  repeat(id: string, reason: string): void {
    this.decisions.delete(id);
    this.repeats.set(id, reason);
  }

  startAfresh(id: string): void {
    this.decisions.delete(id);
    this.repeats.delete(id);
  }

  /** Undefined where the stage must run, since a gate or command before it did not do as it had before. */
  async reusable(stage: Stage): Promise<ReuseDecision | undefined> {
    const { journal } = this.run;
    const decision = this.decisions.get(stage.id);
    if (decision?.action !== 'reuse') return undefined;
    if (!decision.provisional) return decision;
    const { now } = this.prepared.code;
    const isOwn = decision.source.folder.key === journal.folder.key;
    const isCodeSame = isOwn || (typeof now !== 'string' && !(await this.run.codeChangedSince(now)).length);
    return isCodeSame && decision.key === this.keyOf(stage) ? decision : undefined;
  }

  keyOf(stage: Stage): string {
    return this.prepared.keys.of(stage, this.basis());
  }

  /** `whyReopened` is for a gate whose open question no longer stands. */
  begin(stage: Stage, signal: AbortSignal, whyReopened?: string): Work {
    const { run } = this;
    const { journal } = run;
    const { id } = stage;
    const [key, before, decided] = [this.keyOf(stage), journal.stage(id), this.decisions.get(id)];
    const standing = decided?.action === 'run' && (decided.key ?? key) === key ? decided : undefined;
    // Its earlier calls cannot be replayed without the edits that they made.
    const decision = standing && before?.isSetAside ? { ...standing, earlier: undefined } : standing;
    const repeatReason = whyReopened ?? this.repeats.get(id);
    const repeated = this.repeats.delete(id) || (before?.repeated && before.key === key && !decision?.steering);
    if (before?.result && !repeated && isFinished(before)) retireArtifacts(journal.folder, id, before.result.artifacts);
    // A gate that stayed open through a pause is still the same question.
    if (before?.status !== 'waiting' || before.key !== key || before.outdated || whyReopened) {
      const included = this.prepared.keys.included(stage, this.basis());
      journal.add({ event_type: 'node_started', node_id: id, key, included, repeated: repeated || undefined });
      const doing = stage.mode === 'gate' ? 'Asking' : 'Running';
      if (repeatReason) journal.note('info', 'repeated', `${doing} again: ${repeatReason}`, id);
    }
    // Before its agents start, since they may rewrite their own instructions.
    this.prepared.keys.ofAgents(stage);
    const worktree = repeated ? worktreeOf(stage)?.name : undefined;
    const tip = worktree === undefined ? undefined : tipOf(run, worktree);
    return {
      run,
      stage,
      key,
      signal,
      folder: journal.folder.stage(id, journal.stage(id)?.attempt),
      decision,
      repeatReason,
      tree: run.projectFolder.latest?.tree,
      commits: tip ? { before: tip, after: tip } : startingCommits(run, stage),
    };
  }

  finish(work: Work, product: Product): void {
    const { run, stage, key } = work;
    const mayRunAgain = stage.mode === 'gate' || stage.mode === 'command';
    const own = mayRunAgain
      ? { ...product, key, needs_key: this.prepared.keys.ofNeeds(stage, this.basis()) }
      : undefined;
    finish(
      run,
      stage.id,
      own ? this.standingForEarlier(work, own) : { ...product, key, agents: this.prepared.keys.ofAgents(stage) },
    );
  }

  /** A result that changes nothing for the stages after it takes the earlier one's place in their keys. */
  private standingForEarlier({ run, stage, decision, tree }: Work, result: StageResult): StageResult {
    const state = run.journal.stage(stage.id);
    const standing = state?.repeated ? state.result : undefined;
    if (standing) return { ...result, commits: standing.commits, same_as: identityOf(standing) };
    const { commits, key } = result;
    // Later stages of a worktree must start from the new commit.
    if (commits && commits.before !== commits.after) return { ...result, same_as: [key, [commits.after]] };
    const expected = decision?.expected?.result;
    const changedNoFile = stage.mode === 'gate' || tree === run.projectFolder.latest?.tree;
    return expected && changedNoFile && hasSameAnswer(expected, result)
      ? { ...result, same_as: identityOf(expected) }
      : result;
  }

  private basis(): KeyBasis {
    const { journal, checkoutBase } = this.run;
    return { resultOf: (id) => journal.stage(id)?.result, base: checkoutBase?.start };
  }
}
