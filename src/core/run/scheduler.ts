import { setMaxListeners } from 'node:events';
import { existsSync } from 'node:fs';
import { failureFrom, UserError } from '../errors';
import { LIMITS, megabytes } from '../limits';
import { listSome, plural } from '../text';
import { type ForeachStage, isAgentStage, type Stage } from '../workflow/graph';
import { Agenda, type Entry } from './agenda';
import { Approvals, RepeatFirst } from './approvals/approvals';
import { Attempts } from './attempts';
import { BudgetReached } from './budget';
import { MergeConflict, type Product, type Run, StageFailure, type Work } from './context';
import type { EditingTurn } from './editing-turn';
import { cancelledBy, pausedAtGates, type RunEnd } from './end';
import { Gates } from './gates';
import { outlineOf } from './outline';
import type { Prepared } from './reuse/prepare';
import { type SendBackRequest, sendBack, sendBackFor } from './send-back';
import { collect, expand } from './stages/foreach';
import { runGateStage } from './stages/gate';
import { readResult } from './stages/prompt';
import { isSkipped, plainProduct, reuse, runStage, skippedProduct } from './stages/stage';

const GATE_LEFT_OPEN = new Error('The gate was left open.');
const SENT_BACK = new Error('The work was sent back.');

/** Starts each stage as soon as all that it needs has succeeded, and ends when nothing more can happen. */
export class Scheduler {
  private readonly agenda = new Agenda((stage) => this.takesSlot(stage));
  private readonly active = new Map<Entry, { abort: AbortController; settled: Promise<void> }>();
  private slotsInUse = 0;
  private requests: SendBackRequest[] = [];
  private spent: BudgetReached | undefined;
  /** An instance of a foreach lay outside `--only`. */
  private hasLeftOut = false;
  private fatal: { error: unknown } | undefined;
  private wake: () => void = () => undefined;

  private readonly gates: Gates;
  private readonly attempts: Attempts;
  private readonly approvals: Approvals;

  constructor(
    private readonly run: Run,
    prepared: Prepared,
    private readonly turn: EditingTurn,
    private readonly signal: AbortSignal,
  ) {
    const { graph, decisions } = prepared;
    this.attempts = new Attempts(run, prepared);
    this.approvals = new Approvals(run, prepared);
    this.gates = new Gates(run.journal, () => this.wake());
    this.agenda.add(graph.stages.filter(({ id }) => decisions.get(id)?.action !== 'leave out'));
    signal.addEventListener('abort', () => this.stop(this.active.keys()));
  }

  async runToEnd(): Promise<RunEnd> {
    try {
      await this.runWhileThereIsWork();
    } catch (error) {
      this.fatal ??= { error };
    }
    const gates = [...this.active.keys()];
    await this.stop(gates, this.fatal ? undefined : GATE_LEFT_OPEN);
    if (this.fatal) throw this.fatal.error;
    if ([...this.agenda.entries.values()].every(({ status }) => status === 'done')) return { status: 'succeeded' };
    if (this.signal.aborted) return cancelledBy(this.signal);
    if (this.spent)
      return { status: 'paused', pause: { reason: 'budget', budget: this.spent.budget, message: this.spent.message } };
    if (gates.length) return pausedAtGates(this.run.journal.state);
    if (this.hasLeftOut && ![...this.run.journal.state.stages.values()].some(({ status }) => status === 'failed'))
      return { status: 'succeeded' };
    this.recordBlocked();
    return { status: 'failed' };
  }

  /** A gate that waits is not work: when only gates are left, the run pauses. */
  private async runWhileThereIsWork(): Promise<void> {
    const isIdle = (): boolean => this.active.size === this.gates.waiting;
    for (;;) {
      if (this.requests.length) await this.sendWorkBack();
      this.startReady();
      if (isIdle()) this.run.journal.poll();
      if (isIdle() && !this.requests.length) return;
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
  }

  /** Nothing starts meanwhile, so stages that fail together send their work back together. */
  private async sendWorkBack(): Promise<void> {
    for (;;) {
      const reach = this.agenda.withDependents(this.requests.map(({ to }) => to));
      const running = reach.affected.filter((entry) => this.active.has(entry));
      if (!running.length) {
        for (const { stage } of reach.affected) {
          this.attempts.startAfresh(stage.id);
          this.approvals.forget(stage.id);
        }
        return sendBack(this.run, this.agenda, this.requests.splice(0), reach);
      }
      await this.stop(running, SENT_BACK);
    }
  }

  private async stop(entries: Iterable<Entry>, reason?: Error): Promise<void> {
    const attempts = [...entries].flatMap((entry) => this.active.get(entry) ?? []);
    for (const { abort } of attempts) abort.abort(reason);
    await Promise.all(attempts.map(({ settled }) => settled));
  }

  /** Reused stages wait for no slot, so a run holds them all before it can be cut short. */
  private takesSlot({ id, mode }: Stage): boolean {
    const decision = this.attempts.decisions.get(id);
    return mode !== 'gate' && mode !== 'foreach' && (decision?.action !== 'reuse' || Boolean(decision.provisional));
  }

  private startReady(): void {
    const limit = this.run.project.config.settings.max_concurrent_nodes ?? Infinity;
    while (!this.signal.aborted && !this.fatal) {
      const entry = this.agenda.next(this.slotsInUse < limit);
      if (!entry) return;
      const slots = this.takesSlot(entry.stage) ? 1 : 0;
      const abort = new AbortController();
      setMaxListeners(0, abort.signal);
      this.slotsInUse += slots;
      // It starts once it is listed as active, and is off the list before it can be ready again.
      const settled = Promise.resolve()
        .then(() => this.attempt(entry, abort.signal))
        .catch((error: unknown) => {
          // Not even the journal can be written, so there is no point in letting agents go on.
          this.fatal ??= { error };
          void this.stop(this.active.keys());
        })
        .then((afterwards) => {
          this.active.delete(entry);
          this.slotsInUse -= slots;
          afterwards?.();
          this.wake();
        });
      this.active.set(entry, { abort, settled });
    }
  }

  /** Gives what the agenda must learn of it. */
  private async attempt(entry: Entry, signal: AbortSignal): Promise<() => void> {
    const { run, agenda } = this;
    const { stage } = entry;
    try {
      const action = this.attempts.decisions.get(stage.id)?.action;
      this.hasLeftOut ||= action === 'leave out';
      if (action === 'stay failed' || action === 'leave out') return () => Object.assign(entry, { status: 'stopped' });
      const skipped = (): boolean => !entry.expansion && isSkipped(run, stage);
      if (stage.mode === 'foreach' && !entry.expansion && !skipped()) return this.expand(entry, stage);
      const reusable = action === 'reuse' && (await this.attempts.reusable(stage));
      if (reusable) reuse(run, stage.id, reusable);
      else if (skipped()) this.attempts.finish(this.attempts.begin(stage, signal), skippedProduct(run, stage));
      else await this.carryOut(entry, signal);
      return () => agenda.succeed(entry);
    } catch (error) {
      if (error instanceof RepeatFirst && !signal.aborted) return () => this.repeatFirst(error, entry);
      const request = signal.aborted ? undefined : sendBackFor(run, stage, error);
      const sendsBack = request && request.time <= request.max;
      if (signal.aborted || error instanceof BudgetReached)
        this.recordStop(stage, signal.aborted ? signal.reason : error);
      else if (!sendsBack) this.recordFailure(stage, error, request);
      return () => {
        entry.status = 'stopped';
        if (sendsBack) this.requests.push(request);
      };
    }
  }

  /** Work that conflicts is done once more on the merged code, but for a command that took an approval. */
  private async carryOut(entry: Entry, signal: AbortSignal, conflict?: MergeConflict): Promise<void> {
    const { stage } = entry;
    const work = await this.beginWhenAllowed(stage, signal);
    if (conflict)
      this.run.journal.note(
        'info',
        'repeated',
        `Running again on the merged code, after a conflict in: ${conflict.files}.`,
        stage.id,
      );
    try {
      this.attempts.finish(work, await this.produce(entry, work));
    } catch (error) {
      if (!(error instanceof MergeConflict) || conflict || this.approvals.held.isHeld(stage.id)) throw error;
      this.attempts.startAfresh(stage.id);
      await this.carryOut(entry, signal, error);
    }
  }

  private async beginWhenAllowed(stage: Stage, signal: AbortSignal): Promise<Work> {
    const { attempts, approvals } = this;
    const decision = attempts.decisions.get(stage.id);
    const earlier = decision?.action === 'run' ? decision.earlier : undefined;
    // A stage that cannot make its first call is not begun, unless it has earlier calls to replay.
    if (isAgentStage(stage) && !earlier) this.run.spending.check();
    await this.turn.waitFor(stage, signal);
    if (stage.mode === 'command') await approvals.requireApproval(stage);
    return attempts.begin(stage, signal, stage.mode === 'gate' ? await approvals.readyGate(stage, earlier) : undefined);
  }

  private repeatFirst({ reasons }: RepeatFirst, waiter: Entry): void {
    for (const [id, reason] of reasons) {
      if (this.agenda.entries.get(id)?.status !== 'done') continue;
      this.attempts.repeat(id, reason);
      this.approvals.forget(id);
    }
    this.agenda.repeat([...reasons.keys()], waiter);
  }

  private async produce({ expansion }: Entry, work: Work): Promise<Product> {
    const { run, stage } = work;
    if (stage.mode === 'gate') return runGateStage({ ...work, stage }, this.gates, this.approvals);
    if (stage.mode !== 'foreach' || !expansion) return runStage(work);
    const json = collect(stage, expansion, (id) => run.journal.stage(id)?.result);
    if (Buffer.byteLength(json) > LIMITS.collectionBytes)
      throw new StageFailure(`The list of results is above the limit of ${megabytes(LIMITS.collectionBytes)}.`);
    return plainProduct(run, stage, json);
  }

  private expand(entry: Entry, group: ForeachStage): () => void {
    const { run } = this;
    const expansion = expand(group, (id, kind) => readResult(run, id, kind));
    run.journal.add({
      event_type: 'topology_expanded',
      group_id: group.id,
      item_count: expansion.items.length,
      group_dependencies: group.needs,
      additions: expansion.stages.map((stage) => outlineOf(stage, run.project.agents)),
    });
    return () => this.agenda.expand(entry, expansion);
  }

  private recordStop({ id }: Stage, reason: unknown): void {
    if (reason === GATE_LEFT_OPEN) return;
    if (reason instanceof BudgetReached) this.spent ??= reason;
    const status = reason instanceof BudgetReached ? 'pending' : 'cancelled';
    this.run.journal.add({ event_type: 'node_stopped', node_id: id, status });
  }

  private recordFailure({ id }: Stage, error: unknown, refused: SendBackRequest | undefined): void {
    const { journal, project } = this.run;
    // No other stage could store its work either, so this ends the run.
    if (!existsSync(journal.folder.journal)) throw new UserError(`Its records were deleted while '${id}' ran.`);
    const limit = refused ? ` (It was already sent back ${plural(refused.time - 1, 'time')}.)` : '';
    const { code, message } = failureFrom(error);
    journal.add({
      event_type: 'node_failed',
      node_id: id,
      error: project.masker.mask(message) + limit,
      code,
    });
  }

  private recordBlocked(): void {
    const { entries } = this.agenda;
    for (const { stage, status, awaited } of entries.values()) {
      // Work that was done stays so, although a gate or command before it has now failed.
      if (status !== 'pending' || this.run.journal.stage(stage.id)?.status === 'succeeded') continue;
      const unmet = [...new Set([...stage.needs, ...awaited])].filter((id) => entries.get(id)?.status !== 'done');
      const error = `unsatisfied dependencies: ${listSome(unmet, 20)}`;
      this.run.journal.add({ event_type: 'node_blocked', node_id: stage.id, error });
    }
  }
}
