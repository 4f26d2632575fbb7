import { Reversal } from './revert';
import type { Change, Store } from './store';

export const turned = ({ path, before, after }: Change): Change => ({ path, before: after, after: before });

/** Plans to make changes from elsewhere in the store's folder, merged three ways with what is there. */
export async function planTransfer(store: Store, changes: readonly Change[]): Promise<Reversal> {
  const plan = new Reversal(store);
  await plan.add(changes.map(turned));
  plan.checkPlaces();
  return plan;
}

/** Makes the store's folder, which is as the tree `from`, like the tree `to`. */
export async function becomeLike(store: Store, from: string, to: string): Promise<void> {
  (await planTransfer(store, await store.changes(from, to))).write();
}
