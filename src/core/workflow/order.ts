export interface Linked {
  id: string;
  needs: readonly string[];
}

/** The shape of a graph: an order to run it in, its cycles, and who comes before whom. */
export class Topology<T extends Linked> {
  /** By depth, then as declared. Stages in or behind a cycle are left out. */
  readonly order: T[];
  readonly depth = new Map<string, number>();
  readonly byId: Map<string, T>;
  private ancestry: Map<string, { bit: number; above: Uint32Array }> | undefined;

  constructor(private readonly stages: readonly T[]) {
    this.byId = new Map(stages.map((stage) => [stage.id, stage]));
    const dependents = dependentsOf(stages);
    const waiting = new Map(stages.map((stage) => [stage, stage.needs.filter((id) => this.byId.has(id)).length]));
    const ready = stages.filter((stage) => !waiting.get(stage));
    for (const stage of ready) {
      this.depth.set(
        stage.id,
        stage.needs.reduce((deepest, id) => Math.max(deepest, (this.depth.get(id) ?? -1) + 1), 0),
      );
      for (const dependent of dependents.get(stage.id) ?? []) {
        const left = (waiting.get(dependent) ?? 0) - 1;
        waiting.set(dependent, left);
        if (left === 0) ready.push(dependent);
      }
    }
    const depthOf = (stage: T): number => this.depth.get(stage.id) ?? 0;
    this.order = stages.filter((stage) => this.depth.has(stage.id)).sort((a, b) => depthOf(a) - depthOf(b));
  }

  /** Each cycle as a list of stages in which every one needs the next, and the last the first. */
  cycles(): T[][] {
    const cycles: T[][] = [];
    const visited = new Set<T>();
    for (const start of this.stages) {
      const trail: T[] = [];
      let stage = this.depth.has(start.id) ? undefined : start;
      while (stage && !visited.has(stage)) {
        visited.add(stage);
        trail.push(stage);
        stage = this.byId.get(stage.needs.find((id) => this.byId.has(id) && !this.depth.has(id)) ?? '');
      }
      if (stage && trail.includes(stage)) cycles.push(trail.slice(trail.indexOf(stage)));
    }
    return cycles;
  }

  isAncestor(ancestor: string, of: string): boolean {
    // Most questions are about a direct need, and spare the table.
    if (this.byId.get(of)?.needs.slice(0, 16).includes(ancestor)) return true;
    this.ancestry ??= this.computeAncestry();
    const bit = this.ancestry.get(ancestor)?.bit;
    return bit !== undefined && ((this.ancestry.get(of)?.above[bit >>> 5] ?? 0) & (1 << (bit & 31))) !== 0;
  }

  /** One bit per pair: 10,000 stages take 6 MB, and each question is a lookup. */
  private computeAncestry(): Map<string, { bit: number; above: Uint32Array }> {
    const ancestry = new Map<string, { bit: number; above: Uint32Array }>();
    this.order.forEach((stage, bit) => {
      const above = new Uint32Array((bit >>> 5) + 1);
      for (const id of stage.needs) {
        const need = ancestry.get(id);
        if (!need) continue;
        for (let word = 0; word < need.above.length; word++) above[word] = (above[word] ?? 0) | (need.above[word] ?? 0);
        above[need.bit >>> 5] = (above[need.bit >>> 5] ?? 0) | (1 << (need.bit & 31));
      }
      ancestry.set(stage.id, { bit, above });
    });
    return ancestry;
  }
}

function dependentsOf<T extends Linked>(stages: Iterable<T>): Map<string, T[]> {
  const dependents = new Map<string, T[]>();
  for (const stage of stages) {
    for (const id of stage.needs) {
      const list = dependents.get(id);
      if (list) list.push(stage);
      else dependents.set(id, [stage]);
    }
  }
  return dependents;
}

/** For many questions about one graph. Each answer is `from` and every stage that comes after it. */
export function descendantsIn(stages: Iterable<Linked>): (from: string | readonly string[]) => Set<string> {
  const dependents = dependentsOf(stages);
  return (from) => {
    const found = new Set([from].flat());
    for (const reached of found) for (const dependent of dependents.get(reached) ?? []) found.add(dependent.id);
    return found;
  };
}

/** `from` and every stage that comes after it. */
export function withDescendants(stages: Iterable<Linked>, from: string | readonly string[]): Set<string> {
  return descendantsIn(stages)(from);
}
