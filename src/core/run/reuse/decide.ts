import { UserError } from '../../errors';
import type { RunRecord } from '../../records/record';
import { reopensReview } from '../../records/request';
import { readArtifact } from '../../records/results';
import { isFinished, isUnapproved } from '../../records/state';
import type { Graph, Stage } from '../../workflow/graph';
import { Topology, withDescendants } from '../../workflow/order';
import { afterExpansion, expand } from '../stages/foreach';
import { requireStage } from '../steering';
import type { CodeComparer } from './code-comparer';
import type { Basis, Decision, PastResult, PastStage, ReuseDecision, RunDecision } from './decision';
import { judge } from './judge';
import type { Keys } from './keys';
import type { ReusePolicy } from './rules';

export interface ReuseInput {
  graph: Graph;
  basis: Basis;
  keys: Keys;
  code: CodeComparer;
  /** The commit that worktrees start from. */
  base: string | undefined;
  /** The stage outside which nothing runs. */
  only: string | undefined;
}

/** Walks the graph in order, so that each stage is decided after those that it needs. */
class Decider {
  readonly decisions = new Map<string, Decision>();
  /** The declared stage that was steered or is to run alone, with those before it and those after it. */
  private readonly focus: { id: string; isBefore(id: string): boolean; after: Set<string> } | undefined;

  constructor(private readonly input: ReuseInput) {
    const { graph, basis, only } = input;
    const asked = basis.steering?.stage ?? only;
    if (asked === undefined) return;
    const [id, topology] = [requireStage(graph, asked), new Topology(graph.stages)];
    this.focus = { id, isBefore: (other) => topology.isAncestor(other, id), after: withDescendants(graph.stages, id) };
  }

  async decideAll(): Promise<void> {
    const { graph, basis, only } = this.input;
    for (const stage of graph.stages) {
      const { instances, whole } = this.instancesOf(stage);
      for (const instance of instances) this.set(instance, await this.decide(instance, stage.id), stage.needs);
      this.leaveOutOtherInstances(instances);
      const decision = await this.decide(whole, stage.id);
      const leftOut = only !== undefined && this.isLeftOut(stage, decision);
      this.set(whole, leftOut ? { action: 'leave out' } : decision);
      if (leftOut) for (const { id } of instances) this.decisions.delete(id);
    }
    if (basis.steering) this.checkSteered(basis.steering.stage);
  }

  /** The result that the stages after it are decided on. */
  private assumed(id: string): PastResult | undefined {
    const decision = this.decisions.get(id);
    return decision?.action === 'run' ? decision.expected : decision?.action === 'reuse' ? decision : undefined;
  }

  private isCertain(id: string): boolean {
    const decision = this.decisions.get(id);
    return decision?.action === 'reuse' && !decision.provisional;
  }

  private set({ id, needs }: Stage, decision: Decision, groupNeeds: readonly string[] = []): void {
    const isProvisional =
      decision.action === 'reuse' && ![...needs, ...groupNeeds].every((need) => this.isCertain(need));
    this.decisions.set(id, isProvisional ? { ...decision, provisional: true } : decision);
  }

  /** `declaredId` is the stage's own id, or its group's. */
  private async decide(stage: Stage, declaredId: string): Promise<Decision> {
    const { steering, force, sameRequest } = this.input.basis;
    if (force) return { action: 'run', reason: 'reuse is turned off' };
    if (stage.id === steering?.stage) {
      const past = sameRequest.flatMap((source) => pastOf(source, stage.id));
      const previous = past.find(({ stage: { attempt } }) => attempt);
      const goesOn = steering.action === 'retry' || reopensReview(steering);
      const found = goesOn ? await this.search(stage, declaredId) : undefined;
      const earlier = found?.action === 'run' ? found.earlier : undefined;
      return { action: 'run', reason: 'you asked for it', steering, previous, earlier };
    }
    const decision = await this.search(stage, declaredId);
    return decision.action === 'run' && this.staysFailed(stage, declaredId, decision)
      ? { action: 'stay failed' }
      : decision;
  }

  private async search(declared: Stage, declaredId: string): Promise<ReuseDecision | RunDecision> {
    const { basis, keys, code, base } = this.input;
    const rerun = declared.needs.find((id) => !this.assumed(id));
    if (rerun) {
      const failed = this.decisions.get(rerun)?.action === 'stay failed';
      return { action: 'run', reason: `it needs '${rerun}', which ${failed ? 'failed' : 'will run'}` };
    }
    const keyBasis = { resultOf: (id: string) => this.assumed(id)?.result, base };
    const key = keys.of(declared, keyBasis);
    const wanted = {
      declared,
      key,
      agents: () => keys.ofAgents(declared),
      included: () => keys.included(declared, keyBasis),
    };
    const needsKey =
      declared.mode === 'gate' || declared.mode === 'command' ? keys.ofNeeds(declared, keyBasis) : undefined;
    let first: RunDecision | undefined;
    let expected: PastResult | undefined;
    for (const past of basis.history.flatMap((source) => pastOf(source, declared.id))) {
      const { source, stage } = past;
      const { result } = stage;
      if (needsKey && result && (result.key === key || result.needs_key === needsKey)) expected ??= { ...past, result };
      // A stage that this run has begun is not answered by another.
      if (basis.inPlace && source !== basis.sameRequest[0] && basis.sameRequest[0]?.state.stages.get(stage.id)?.attempt)
        continue;
      const verdict = await judge(wanted, past, this.policyFor(past, declaredId), basis, code);
      if (verdict.action === 'reuse') return verdict;
      first ??= verdict;
      // An older result would not answer the notes that this stage was given since.
      if (!isFinished(stage) && stage.feedback.length && basis.sameRequest.includes(source)) return { ...first, key };
    }
    return { action: 'run', reason: 'it has not run before', ...first, key, expected };
  }

  private policyFor({ source, stage }: PastStage, declaredId: string): ReusePolicy {
    const { sameRequest, steering, inPlace, keepFinished } = this.input.basis;
    // A review goes on only while what it judged is unchanged.
    const isUnderReview = reopensReview(steering) && this.focus?.isBefore(declaredId);
    const hasResult = (record: RunRecord): boolean => record.state.stages.get(stage.id)?.result !== undefined;
    if (steering && !isUnderReview && source === sameRequest.find(hasResult)) return 'Steered';
    if (source !== sameRequest[0]) return 'Strict';
    if (inPlace) return 'Continue';
    if (keepFinished) return 'OnUsersWord';
    return source === this.input.code.killed ? 'AfterCrash' : 'Strict';
  }

  /** Steering one stage, or answering a gate, retries no other. A rejection stands until its run has ended. */
  private staysFailed({ id, needs }: Stage, declaredId: string, { earlier }: RunDecision): boolean {
    const { inPlace, sameRequest, steering, afterAnswer } = this.input.basis;
    const run = inPlace ? sameRequest[0]?.state : undefined;
    const stage = run?.stages.get(id);
    if (stage?.status !== 'failed' || needs.some((need) => !this.assumed(need))) return false;
    if (steering) return !this.focus?.isBefore(declaredId) && declaredId !== steering.stage;
    const hasEnded = run?.status !== 'paused' && run?.status !== 'interrupted';
    return earlier !== undefined && (Boolean(afterAnswer) || (stage.mode === 'gate' && !hasEnded));
  }

  private isLeftOut(stage: Stage, decision: Decision): boolean {
    const { focus, input } = this;
    if (!focus || stage.id === focus.id) return false;
    if (!focus.isBefore(stage.id))
      return Boolean(input.basis.inPlace) || focus.after.has(stage.id) || decision.action !== 'reuse';
    if (input.basis.steering && decision.action === 'run' && stage.mode !== 'input') {
      const blocker = stage.needs.find((id) => !this.assumed(id));
      throw new UserError(
        `'${focus.id}' cannot run alone: it needs '${stage.id}', and ${blocker ? `'${blocker}' has changed` : decision.reason}. Run from '${stage.id}' instead.`,
      );
    }
    return false;
  }

  /** Where one instance's stage is to run alone, no other instance does. */
  private leaveOutOtherInstances(instances: readonly Stage[]): void {
    const { only } = this.input;
    if (only === undefined || !instances.some(({ id }) => id === only)) return;
    const topology = new Topology(instances);
    for (const { id } of instances)
      if (this.decisions.get(id)?.action === 'run' && id !== only && !topology.isAncestor(id, only))
        this.decisions.set(id, { action: 'leave out' });
  }

  private instancesOf(stage: Stage): { instances: Stage[]; whole: Stage } {
    const { force, steering, sameRequest } = this.input.basis;
    const alone = { instances: [], whole: stage };
    const startsAfresh = force || (stage.id === steering?.stage && steering.action !== 'retry');
    if (stage.mode !== 'foreach' || startsAfresh || stage.needs.some((id) => !this.assumed(id))) return alone;
    try {
      const expansion = expand(stage, (id, kind) => {
        const producer = this.assumed(id);
        const artifact = producer?.result.artifacts.find((each) => each.kind === kind);
        return producer && artifact ? readArtifact(producer.source.folder, artifact) : '';
      });
      const wasSkipped = sameRequest[0]?.state.stages.get(stage.id)?.status === 'skipped';
      return wasSkipped ? alone : { instances: expansion.stages, whole: afterExpansion(stage, expansion) };
    } catch {
      // The run itself will report what is wrong with the items.
      return alone;
    }
  }

  private checkSteered(id: string): void {
    const decision = this.decisions.get(id);
    const group = this.focus?.id;
    if (decision?.action !== 'run')
      throw new UserError(
        `'${group}' has no stage '${id}' that could run again by itself. Run from '${group}' instead.`,
      );
    if (!reopensReview(decision.steering)) return;
    // The user judges the work that they saw, so a review is never begun afresh in its name.
    const { stage, source } = decision.previous ?? {};
    const isHeldBack = stage?.status === 'pending' && source?.state.steering?.stage === id;
    if (!stage || !(isUnapproved(stage) || isHeldBack))
      throw new UserError(`Stage '${id}' has no review that ended without approval in the last run.`);
    if (!decision.earlier)
      throw new UserError(
        `The review of '${id}' cannot go on: the stage or something that it needs has changed. Run it again.`,
      );
  }
}

function pastOf(source: RunRecord, id: string): PastStage[] {
  const stage = source.state.stages.get(id);
  return stage ? [{ source, stage }] : [];
}

/** Says for each stage whether it would run and why, for a run, a dry run and the lenses alike. */
export async function decideReuse(input: ReuseInput): Promise<Map<string, Decision>> {
  const decider = new Decider(input);
  await decider.decideAll();
  return decider.decisions;
}
