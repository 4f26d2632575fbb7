import { setMaxListeners } from 'node:events';
import { existsSync } from 'node:fs';
import { describeError, UserError } from '../errors';
import { LIMITS, megabytes } from '../limits';
import { listSome, plural } from '../text';
import { type ForeachStage, isAgentStage, type Stage } from '../workflow/graph';
import { Agenda, type Entry } from './agenda';
import { BudgetReached } from './budget';
import { type Product, type Run, StageFailure, type Work } from './context';
import { outlineOf } from './outline';
import { type SendBackRequest, sendBack, sendBackFor } from './send-back';
import { collect, expand } from './stages/foreach';
import { runGateStage } from './stages/gate';
import { readResult } from './stages/prompt';
import { begin, finish, isSkipped, plainProduct, reuse, runStage, skippedProduct } from './stages/stage';

export type Ending =
  { status: 'succeeded' | 'failed' | 'cancelled' } | { status: 'paused'; reason: 'gate' | 'budget'; message: string };

const GATE_LEFT_OPEN = new Error('The gate was left open.');
const SENT_BACK = new Error('The work was sent back.');

/** Starts each stage as soon as all that it needs has succeeded, and ends when nothing more can happen. */
export class Scheduler {
  private readonly agenda = new Agenda((stage) => this.takesSlot(stage));
  private readonly active = new Map<Entry, { abort: AbortController; settled: Promise<void> }>();
  private slotsInUse = 0;
  private requests: SendBackRequest[] = [];
  private budgetMessage: string | undefined;
  private fatal: { error: unknown } | undefined;
  private wake: () => void = () => undefined;

  constructor(
    private readonly run: Run,
    private readonly signal: AbortSignal,
  ) {
    const stages = run.graph.stages.filter(({ id }) => run.decisions.get(id)?.action !== 'leave out');
    for (const stage of stages) run.lines.add(stage);
    this.agenda.add(stages);
    run.gates.onWait = () => this.wake();
    signal.addEventListener('abort', () => this.stop(this.active.keys()));
  }

  async runToEnd(): Promise<Ending> {
    try {
      await this.runWhileThereIsWork();
    } catch (error) {
      this.fatal ??= { error };
    }
    const gates = [...this.active.keys()];
    await this.stop(gates, this.fatal ? undefined : GATE_LEFT_OPEN);
    if (this.fatal) throw this.fatal.error;
    if ([...this.agenda.entries.values()].every(({ status }) => status === 'done')) return { status: 'succeeded' };
    if (this.signal.aborted) return { status: 'cancelled' };
    if (this.budgetMessage) return { status: 'paused', reason: 'budget', message: this.budgetMessage };
    const names = gates.map(({ stage }) => `'${stage.id}'`);
    if (gates.length)
      return { status: 'paused', reason: 'gate', message: `Waiting for you at ${listSome(names, 10)}.` };
    this.recordBlocked();
    return { status: 'failed' };
  }

  /** A gate that waits is not work: when only gates are left, the run pauses. */
  private async runWhileThereIsWork(): Promise<void> {
    const isIdle = (): boolean => this.active.size === this.run.gates.waiting;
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
      if (!running.length) return sendBack(this.run, this.agenda, this.requests.splice(0), reach);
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
    return mode !== 'gate' && mode !== 'foreach' && this.run.decisions.get(id)?.action !== 'reuse';
  }

  private startReady(): void {
    const limit = this.run.agents.config.settings.max_concurrent_nodes ?? Infinity;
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
      const decision = run.decisions.get(stage.id);
      const skipped = (): boolean => !entry.expansion && isSkipped(run, stage, (id) => agenda.entries.get(id)?.stage);
      if (stage.mode === 'foreach' && !entry.expansion && !skipped()) return this.expand(entry, stage);
      if (decision?.action === 'reuse') reuse(run, stage.id, decision);
      else {
        const skips = skipped();
        // A stage that cannot make its first call is not begun, unless it has earlier calls to take up.
        if (!skips && isAgentStage(stage) && !(decision?.action === 'run' && decision.earlier)) run.spending.check();
        const work = begin(run, stage, signal);
        const product = skips ? skippedProduct(run, stage) : await this.produce(entry, work);
        finish(run, stage.id, { ...product, key: work.key });
      }
      return () => agenda.succeed(entry);
    } catch (error) {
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

  private async produce({ expansion }: Entry, work: Work): Promise<Product> {
    const { run, stage } = work;
    if (stage.mode === 'gate') return runGateStage({ ...work, stage });
    if (stage.mode !== 'foreach' || !expansion) return runStage(work);
    const json = collect(stage, expansion, (id) => run.results.get(id));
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
      additions: expansion.stages.map((stage) => outlineOf(stage, run.agents)),
    });
    for (const stage of expansion.stages) run.lines.add(stage);
    return () => this.agenda.expand(entry, expansion);
  }

  private recordStop({ id }: Stage, reason: unknown): void {
    if (reason === GATE_LEFT_OPEN) return;
    if (reason instanceof BudgetReached) this.budgetMessage ??= reason.message;
    const status = reason instanceof BudgetReached ? 'pending' : 'cancelled';
    this.run.journal.add({ event_type: 'node_stopped', node_id: id, status });
  }

  private recordFailure({ id }: Stage, error: unknown, refused: SendBackRequest | undefined): void {
    const { journal, agents, folder } = this.run;
    // No other stage could store its work either, so this ends the run.
    if (!existsSync(folder.journal)) throw new UserError(`Its records were deleted while '${id}' ran.`);
    const limit = refused ? ` (It was already sent back ${plural(refused.time - 1, 'time')}.)` : '';
    const cause = error instanceof StageFailure ? error.kind : 'other';
    journal.add({
      event_type: 'node_failed',
      node_id: id,
      error: agents.masker.mask(describeError(error)) + limit,
      cause,
    });
  }

  private recordBlocked(): void {
    const { entries } = this.agenda;
    for (const { stage, status } of entries.values()) {
      if (status !== 'pending') continue;
      const unmet = stage.needs.filter((id) => entries.get(id)?.status !== 'done');
      const error = `unsatisfied dependencies: ${listSome(unmet, 20)}`;
      this.run.journal.add({ event_type: 'node_blocked', node_id: stage.id, error });
    }
  }
}
