import type { RunRecord } from './record';
import { readArtifact, verifies } from './results';

export type ReadInputs = Map<string, { text: string; includedFrom: string }>;

/** What the run's input stages read from files, by the stages' ids. */
export function inputsReadBy({ state, folder }: RunRecord): ReadInputs {
  const read: ReadInputs = new Map();
  for (const { id, mode, included, result } of state.stages.values()) {
    const [includedFrom] = mode === 'input' ? Object.keys(included?.files ?? {}) : [];
    const [artifact] = result?.artifacts ?? [];
    if (includedFrom && artifact && !result?.edited_by_user && !result?.skipped && verifies(folder, artifact))
      read.set(id, { text: readArtifact(folder, artifact), includedFrom });
  }
  return read;
}
