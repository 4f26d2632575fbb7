import type { Stage } from '../workflow/graph';
import { afterExpansion, type Expansion } from './stages/foreach';

export interface Entry {
  /** As declared; `stage` differs once a foreach is expanded. */
  readonly declared: Stage;
  stage: Stage;
  readonly rank: number;
  /** `stopped`, by a failure or otherwise, will not start again unless it is put back. */
  status: 'pending' | 'ready' | 'active' | 'done' | 'stopped';
  unmet: number;
  readonly dependents: Set<Entry>;
  /** Stages further back that it waits for too, since they are repeated for its sake. */
  readonly awaited: Set<string>;
  expansion?: Expansion;
}

/** A binary heap, lowest rank first. */
class RankQueue {
  private readonly heap: Entry[] = [];

  push(entry: Entry): void {
    let at = this.heap.length;
    for (let above = this.heap[(at - 1) >> 1]; above && above.rank > entry.rank; above = this.heap[(at - 1) >> 1]) {
      this.heap[at] = above;
      at = (at - 1) >> 1;
    }
    this.heap[at] = entry;
  }

  pop(): Entry | undefined {
    const [first] = this.heap;
    const last = this.heap.pop();
    if (!last || !this.heap.length) return first;
    const rankAt = (index: number): number => this.heap[index]?.rank ?? Infinity;
    let at = 0;
    for (;;) {
      const child = 2 * at + (rankAt(2 * at + 2) < rankAt(2 * at + 1) ? 2 : 1);
      const below = this.heap[child];
      if (!below || below.rank > last.rank) break;
      this.heap[at] = below;
      at = child;
    }
    this.heap[at] = last;
    return first;
  }
}

/** Which stages wait for which, and whose turn it is. It runs nothing. */
export class Agenda {
  readonly entries = new Map<string, Entry>();
  private readonly queues = { slotless: new RankQueue(), working: new RankQueue() };
  private ranks = 0;

  constructor(private readonly takesSlot: (stage: Stage) => boolean) {}

  /** Every stage comes after those it needs. */
  add(stages: readonly Stage[]): void {
    for (const stage of stages) {
      const entry: Entry = {
        declared: stage,
        stage,
        rank: this.ranks++,
        status: 'pending',
        unmet: 0,
        dependents: new Set(),
        awaited: new Set(),
      };
      this.entries.set(stage.id, entry);
      this.link(entry);
    }
  }

  /** Makes the next ready stage active. */
  next(hasSlot: boolean): Entry | undefined {
    for (;;) {
      const entry = this.queues.slotless.pop() ?? (hasSlot ? this.queues.working.pop() : undefined);
      // One that was put back may still be in its queue, and is passed over here.
      if (entry && entry.status !== 'ready') continue;
      if (entry) entry.status = 'active';
      return entry;
    }
  }

  succeed(entry: Entry): void {
    entry.status = 'done';
    for (const dependent of entry.dependents)
      if (dependent.status === 'pending' && --dependent.unmet === 0) this.enqueue(dependent);
  }

  /** Has finished stages run once more before `waiter`. What has finished after them stays so. */
  repeat(ids: readonly string[], waiter: Entry): void {
    const again = ids.flatMap((id) => this.entries.get(id) ?? []).filter(({ status }) => status === 'done');
    const unstarted = again
      .flatMap(({ dependents }) => [...dependents])
      .filter(({ status }) => status === 'pending' || status === 'ready');
    for (const id of ids) waiter.awaited.add(id);
    for (const entry of again) entry.status = 'stopped';
    // Their order holds also where finished stages lie between them.
    for (const entry of again.length > 1 ? again : [])
      for (const id of this.ancestorsOf(entry)) if (waiter.awaited.has(id)) entry.awaited.add(id);
    for (const entry of new Set([...again, ...unstarted, waiter])) this.link(entry);
  }

  expand(group: Entry, expansion: Expansion): void {
    this.add(expansion.stages);
    group.expansion = expansion;
    if (group.declared.mode === 'foreach') group.stage = afterExpansion(group.declared, expansion);
    this.link(group);
  }

  /**
   * These stages and all that used their results, in order. A foreach whose own needs are among them
   * is `dissolved`, with all its instances, since its items may change.
   */
  withDependents(ids: readonly string[]): { affected: Entry[]; dissolved: Entry[] } {
    const found = new Set(ids.flatMap((id) => this.entries.get(id) ?? []));
    const dissolved = new Set<Entry>();
    for (const entry of found) {
      for (const dependent of entry.dependents) {
        found.add(dependent);
        if (!dependent.expansion || dissolved.has(dependent) || !dependent.declared.needs.includes(entry.stage.id))
          continue;
        dissolved.add(dependent);
        for (const instance of this.instancesOf(dependent)) found.add(instance);
      }
    }
    return { affected: [...found].sort((a, b) => a.rank - b.rank), dissolved: [...dissolved] };
  }

  /** Has stopped stages wait for their turn again, and gives the ids of the instances that are no more. */
  putBack(affected: readonly Entry[], dissolved: readonly Entry[]): string[] {
    const removed = new Set(dissolved.flatMap((group) => this.instancesOf(group)));
    for (const instance of removed)
      for (const id of instance.stage.needs) this.entries.get(id)?.dependents.delete(instance);
    for (const { stage } of removed) this.entries.delete(stage.id);
    for (const group of dissolved) Object.assign(group, { stage: group.declared, expansion: undefined });
    for (const entry of affected) entry.status = 'stopped';
    for (const entry of affected) if (!removed.has(entry)) this.link(entry);
    return [...removed].map(({ stage }) => stage.id);
  }

  private ancestorsOf({ stage }: Entry): Set<string> {
    const found = new Set(stage.needs);
    for (const id of found) for (const need of this.entries.get(id)?.stage.needs ?? []) found.add(need);
    return found;
  }

  private instancesOf({ expansion }: Entry): Entry[] {
    return expansion?.stages.flatMap(({ id }) => this.entries.get(id) ?? []) ?? [];
  }

  /** Makes the entry wait for its needs, or ready if it has them all. */
  private link(entry: Entry): void {
    const needs = new Set([...entry.stage.needs, ...entry.awaited].flatMap((id) => this.entries.get(id) ?? []));
    for (const need of needs) need.dependents.add(entry);
    entry.status = 'pending';
    entry.unmet = [...needs].filter(({ status }) => status !== 'done').length;
    if (!entry.unmet) this.enqueue(entry);
  }

  private enqueue(entry: Entry): void {
    entry.status = 'ready';
    this.queues[this.takesSlot(entry.stage) ? 'working' : 'slotless'].push(entry);
  }
}
