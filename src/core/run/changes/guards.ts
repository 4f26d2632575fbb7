import { existsSync } from 'node:fs';
import { UserError } from '../../errors';
import type { RunRecord } from '../../records/record';
import { listSome } from '../../text';
import { Checkpoints } from '../../workspace/checkpoints';
import type { Store } from '../../workspace/store';

// What undo, redo and apply make sure of before they write.

export function requireSaved(files: readonly string[], unsaved: readonly string[] | undefined, verb: string): void {
  const open = files.filter((file) => unsaved?.includes(file));
  if (open.length)
    throw new UserError(
      `Nothing was ${verb}, because these files have unsaved edits: ${listSome(open, 50)}. Save or revert them first.`,
    );
}

export async function withCheckpoints<T>(store: Store, use: (checkpoints: Checkpoints) => Promise<T>): Promise<T> {
  const checkpoints = await Checkpoints.open(store);
  if (typeof checkpoints === 'string') throw new UserError(`No checkpoint can be taken first, because ${checkpoints}.`);
  return use(checkpoints).finally(() => checkpoints.close());
}

/** Otherwise "nothing to undo" would say that the run changed nothing. */
export function requireCheckpoints({ state, folder }: RunRecord): void {
  const hasWorked = [...state.stages.values()].some(({ calls, mock }) => calls.length && !mock);
  if (!existsSync(folder.journal) || (hasWorked && !state.checkpoints.length))
    throw new UserError(`Run ${state.id} has no checkpoints, so whatever it changed cannot be undone.`);
}

export function requireEnded({ state }: RunRecord): void {
  if (state.status === 'running') throw new UserError(`Run ${state.id} is still running. Stop it, or wait for it.`);
}
