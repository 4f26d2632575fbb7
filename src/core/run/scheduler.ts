import { setMaxListeners } from 'node:events';
import { describeError } from '../errors';
import { writeNew } from '../files';
import { LIMITS, megabytes } from '../limits';
import { plural } from '../text';
import { type Stage, worktreeOf } from '../workflow/graph';
import { withDescendants } from '../workflow/order';
import { BudgetReached } from './budget';
import { type Product, type Run, StageFailure } from './context';
import { afterExpansion, collect, type Expansion, expand } from './foreach';
import { outlineOf } from './outline';
import { previousAnswerFile, readResult } from './prompt';
import { begin, finish, isSkipped, keyOf, openGate, perform, plainProduct, reuse, skippedProduct } from './stage';

type Answer = { approved: boolean; note: string };

interface Entry {
  /** As declared; `stage` differs once a foreach is expanded. */
  readonly declared: Stage;
  stage: Stage;
  rank: number;
  status: 'pending' | 'ready' | 'active' | 'done' | 'failed' | 'stopped';
  unmet: number;
  dependents: Set<Entry>;
  expansion?: Expansion;
  abort?: AbortController;
  settled?: Promise<void>;
  /** Set while a gate waits for a person. */
  answer?(answer: Answer): void;
}

export type Ending =
  { status: 'succeeded' | 'failed' | 'cancelled' } | { status: 'paused'; reason: 'gate' | 'budget'; message: string };

class GateLeftOpen extends Error {}

/** Starts each stage as soon as all that it needs has succeeded, and ends when nothing more can happen. */
export class Scheduler {
  private readonly entries = new Map<string, Entry>();
  /** Sorted so that the next to start is last. */
  private ready: Entry[] = [];
  private working = 0;
  private slotsInUse = 0;
  private ranks = 0;
  private budgetMessage: string | undefined;
  private fatal: { error: unknown } | undefined;
  private wake: () => void = () => undefined;

  constructor(
    private readonly run: Run,
    private readonly signal: AbortSignal,
  ) {
    this.add(run.graph.stages.filter(({ id }) => run.decisions.get(id)?.action !== 'leave out'));
    run.journal.listen((event) => {
      if (event.event_type === 'gate_answered') this.entries.get(event.node_id)?.answer?.(event);
    });
    signal.addEventListener('abort', () => this.abortAll());
  }

  async runToEnd(): Promise<Ending> {
    for (this.startReady(); ; this.startReady()) {
      if (!this.working) this.run.journal.poll();
      if (!this.working) break;
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
    const entries = [...this.entries.values()];
    const gates = entries.filter((entry) => entry.answer);
    for (const gate of gates) gate.abort?.abort(new GateLeftOpen());
    await Promise.all(gates.map((gate) => gate.settled));
    if (this.fatal) throw this.fatal.error;
    if (entries.every(({ status }) => status === 'done')) return { status: 'succeeded' };
    if (this.signal.aborted) return { status: 'cancelled' };
    if (this.budgetMessage) return { status: 'paused', reason: 'budget', message: this.budgetMessage };
    if (gates.length)
      return {
        status: 'paused',
        reason: 'gate',
        message: `Waiting for you at ${gates.map(({ stage }) => `'${stage.id}'`).join(', ')}.`,
      };
    for (const { stage, status } of entries) {
      const unmet = stage.needs.filter((id) => this.entries.get(id)?.status !== 'done').slice(0, 20);
      if (status === 'pending')
        this.run.journal.add({
          event_type: 'node_blocked',
          node_id: stage.id,
          error: `unsatisfied dependencies: ${unmet.join(', ')}`,
        });
    }
    return { status: 'failed' };
  }

  private add(stages: readonly Stage[]): void {
    const added = stages.map(
      (stage): Entry => ({
        declared: stage,
        stage,
        rank: this.ranks++,
        status: 'pending',
        unmet: 0,
        dependents: new Set(),
      }),
    );
    for (const entry of added) {
      const { id } = entry.stage;
      const worktree = worktreeOf(entry.stage)?.name;
      this.entries.set(id, entry);
      if (worktree) this.run.lines.set(worktree, [...new Set([...(this.run.lines.get(worktree) ?? []), id])]);
    }
    for (const entry of added.toReversed()) this.link(entry);
  }

  /** Makes the entry wait for its needs, or ready if it has them all. */
  private link(entry: Entry): void {
    const needs = entry.stage.needs.flatMap((id) => this.entries.get(id) ?? []);
    for (const need of needs) need.dependents.add(entry);
    Object.assign(entry, { status: 'pending', unmet: needs.filter(({ status }) => status !== 'done').length });
    if (!entry.unmet) this.enqueue(entry);
  }

  private enqueue(entry: Entry): void {
    entry.status = 'ready';
    this.ready.splice(this.ready.findLastIndex(({ rank }) => rank > entry.rank) + 1, 0, entry);
  }

  private startReady(): void {
    const limit = this.run.agents.config.settings.max_concurrent_nodes ?? Infinity;
    while (this.ready.length && this.slotsInUse < limit && !this.signal.aborted && !this.fatal) {
      const entry = this.ready.pop();
      if (!entry) return;
      const slots = entry.stage.mode === 'gate' || entry.stage.mode === 'foreach' ? 0 : 1;
      entry.status = 'active';
      entry.abort = new AbortController();
      setMaxListeners(0, entry.abort.signal);
      this.working++;
      this.slotsInUse += slots;
      entry.settled = this.attempt(entry, entry.abort.signal)
        .catch((error: unknown) => {
          // Not even the journal can be written, so there is no point in letting agents go on.
          this.fatal ??= { error };
          this.abortAll();
        })
        .finally(() => {
          this.working--;
          this.slotsInUse -= slots;
          this.wake();
        });
    }
  }

  private abortAll(): void {
    for (const { abort } of this.entries.values()) abort?.abort();
  }

  private async attempt(entry: Entry, signal: AbortSignal): Promise<void> {
    const { run } = this;
    const { id } = entry.stage;
    try {
      const decision = run.decisions.get(id);
      const skipped = (): boolean =>
        !entry.expansion && isSkipped(run, entry.stage, (need) => this.entries.get(need)?.stage);
      if (entry.stage.mode === 'foreach' && !entry.expansion && !skipped()) return this.expand(entry);
      if (decision?.action === 'reuse') reuse(run, id, decision);
      else {
        const key = keyOf(run, entry.stage);
        const work = begin(run, entry.stage, key, signal);
        const product = skipped() ? skippedProduct(run, entry.stage) : await this.produce(entry, work, key);
        if (signal.reason instanceof StageFailure) throw signal.reason;
        finish(run, id, { ...product, key });
      }
      entry.status = 'done';
      for (const dependent of entry.dependents)
        if (dependent.status === 'pending' && --dependent.unmet === 0) this.enqueue(dependent);
    } catch (error) {
      await this.recordFailure(entry, signal.aborted ? signal.reason : error, signal.aborted);
    }
  }

  private async produce(entry: Entry, work: ReturnType<typeof begin>, key: string): Promise<Product> {
    const { run, stage } = work;
    if (stage.mode === 'foreach' && entry.expansion) {
      const json = collect(stage, entry.expansion, (id) => run.results.get(id));
      if (Buffer.byteLength(json) > LIMITS.collectionBytes)
        throw new StageFailure(`The list of results is above the limit of ${megabytes(LIMITS.collectionBytes)}.`);
      return plainProduct(run, stage, json);
    }
    if (stage.mode !== 'gate') return perform(work);

    await openGate(work, stage);
    const decision = run.decisions.get(stage.id);
    const earlier = decision?.action === 'run' ? decision.earlier?.stage : undefined;
    const given = earlier?.key === key && earlier.status === 'waiting' ? earlier.gate?.answer : undefined;
    if (given) run.journal.add({ event_type: 'gate_answered', node_id: stage.id, ...given });
    const { approved, note } = given ?? (await this.waitForAnswer(entry, work.signal));
    await run.tracker.take(true);
    if (approved) return plainProduct(run, stage, note);
    throw new StageFailure(
      note ? `Rejected: ${note}` : 'Rejected.',
      'other',
      note || 'The person rejected this without a note.',
    );
  }

  /** A gate that waits is not work: when only gates are left, the run pauses. */
  private waitForAnswer(entry: Entry, signal: AbortSignal): Promise<Answer> {
    signal.throwIfAborted();
    this.working--;
    this.wake();
    return new Promise((resolve, reject) => {
      const resume = (): boolean => {
        if (!entry.answer) return false;
        entry.answer = undefined;
        this.working++;
        return true;
      };
      entry.answer = (answer) => resume() && resolve(answer);
      signal.addEventListener('abort', () => resume() && reject(signal.reason));
    });
  }

  private expand(entry: Entry): void {
    const { run } = this;
    const group = entry.stage;
    if (group.mode !== 'foreach') return;
    entry.expansion = expand(group, (id, kind) => readResult(run, id, kind));
    const { items, stages } = entry.expansion;
    run.journal.add({
      event_type: 'topology_expanded',
      group_id: group.id,
      item_count: items.length,
      group_dependencies: group.needs,
      additions: stages.map((stage) => outlineOf(stage, run.agents)),
    });
    this.add(stages);
    entry.stage = afterExpansion(group, entry.expansion);
    this.link(entry);
  }

  private async recordFailure(entry: Entry, error: unknown, aborted: boolean): Promise<void> {
    const { run } = this;
    const { stage } = entry;
    entry.status = 'stopped';
    if (error instanceof GateLeftOpen) return;
    if (error instanceof BudgetReached) this.budgetMessage ??= error.message;
    if (aborted || error instanceof BudgetReached)
      return run.journal.add({
        event_type: 'node_stopped',
        node_id: stage.id,
        status: aborted ? 'cancelled' : 'pending',
      });

    const failure = error instanceof StageFailure ? error : undefined;
    const sendBack = 'sendBack' in stage && failure?.sendBack !== undefined ? stage.sendBack : undefined;
    const times = sendBack ? (run.journal.state.stages.get(stage.id)?.timesSentBack ?? 0) : 0;
    if (sendBack && times < sendBack.max)
      return this.sendBack(entry, sendBack.to, failure?.sendBack ?? '', `${times + 1} of ${sendBack.max}`);
    entry.status = 'failed';
    const message = describeError(error) + (sendBack ? ` (It was already sent back ${plural(times, 'time')}.)` : '');
    run.journal.add({
      event_type: 'node_failed',
      node_id: stage.id,
      error: run.agents.masker.mask(message),
      cause: failure?.kind ?? 'other',
    });
  }

  /** Everything that used the old result is stopped and will run again. */
  private async sendBack(from: Entry, to: string, feedback: string, count: string): Promise<void> {
    const { run } = this;
    const ids = withDescendants(
      [...this.entries.values()].map(({ stage }) => stage),
      to,
    );
    const affected = [...ids].flatMap((id) => this.entries.get(id) ?? []).sort((a, b) => a.rank - b.rank);
    const previous = readResult(run, to, 'output');
    const line = run.lines.get(worktreeOf(this.entries.get(to)?.stage ?? from.stage)?.name ?? '') ?? [];
    const tip = line.flatMap((id) => run.results.get(id)?.commits?.after ?? []).at(-1);
    const others = affected.filter((entry) => entry !== from && entry.status === 'active');
    this.ready = this.ready.filter(({ stage }) => !ids.has(stage.id));
    for (const entry of affected) if (entry.status !== 'active') entry.status = 'stopped';
    for (const { abort } of others) abort?.abort(new StageFailure('Sent back'));
    await Promise.all(others.map(({ settled }) => settled));

    const removed = affected.flatMap(({ expansion }) => expansion?.stages.map(({ id }) => id) ?? []);
    for (const entry of affected) {
      run.results.delete(entry.stage.id);
      run.decisions.delete(entry.stage.id);
      Object.assign(entry, { status: 'stopped', stage: entry.declared, expansion: undefined });
    }
    for (const id of removed) {
      this.entries.delete(id);
      run.decisions.delete(id);
    }
    if (tip) run.sentBackCommits.set(to, tip);
    const text = run.agents.masker.mask(feedback);
    writeNew(previousAnswerFile(run, to), previous);
    run.feedback.set(to, [...(run.feedback.get(to) ?? []), text]);
    run.journal.add({ event_type: 'feedback_given', node_id: to, text });
    run.journal.add({
      event_type: 'node_sent_back',
      node_id: from.stage.id,
      to,
      reset: [...ids].filter((id) => this.entries.has(id)),
      removed,
    });
    run.journal.note('info', 'sent_back', `'${from.stage.id}' sent the work back to '${to}' (${count}).`);
    for (const entry of affected) if (this.entries.has(entry.stage.id)) this.link(entry);
  }
}
