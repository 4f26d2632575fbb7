import { changedDuringCall } from '../../agents/failure';
import { isGuarded } from '../../agents/registry';
import type { Agent, Failure } from '../../agents/types';
import { type Copy, cannotCopy, makeCopy } from '../../workspace/copy';
import { watchProject } from '../../workspace/meanwhile';
import type { Work } from '../context';

export interface ReadOnlyGuard {
  makeCopy(): Promise<Copy>;
  /** Why the call must fail, if the real project changed under an agent that only a copy held back. */
  violation(): Promise<Failure | undefined>;
}

export async function guardReadOnly({ run: { tracker } }: Work, agent: Agent): Promise<ReadOnlyGuard | undefined> {
  if (isGuarded(agent)) return undefined;
  const [moves, saves, editors] = [tracker.editingMoves, tracker.saves.length, tracker.editors];
  const before = await tracker.take();
  const store = tracker.checkpoints?.store;
  if (!before || !store) throw cannotCopy(agent.name, 'this project has no checkpoints');
  const changesSince = watchProject(store, before);
  return {
    makeCopy: () => makeCopy(store, before.tree),
    async violation() {
      const { paths } = await changesSince((await tracker.take()) ?? before);
      const saved = new Set(tracker.saves.slice(saves));
      const unexplained = editors || moves !== tracker.editingMoves ? [] : paths.filter((file) => !saved.has(file));
      return unexplained.length ? changedDuringCall(unexplained) : undefined;
    },
  };
}
