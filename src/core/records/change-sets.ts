import type { RunState, StageState } from './state';

/** A foreach stands for its instances too. */
export function changeSetIdsOf(run: RunState, { changeSets, instances = [] }: StageState): string[] {
  return [...new Set([...changeSets, ...instances.flatMap((id) => run.stages.get(id)?.changeSets ?? [])])];
}
