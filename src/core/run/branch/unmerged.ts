import { existsSync } from 'node:fs';
import * as path from 'node:path';
import type { RunRecord } from '../../records/record';
import { reduce } from '../../records/reducer';
import { newChangeSetId } from '../../workspace/change-set';
import { checkoutsIn } from '../../workspace/checkout-note';
import { Store } from '../../workspace/store';
import { withCheckpoints } from '../changes/guards';
import { placeOf } from './place';

type Seen = Pick<RunRecord, 'state' | 'folder'>;

/** The run with what a kill left in the checkouts of its pool, to look at. Only a resume merges and records that. */
export async function withUnmergedStages({ state, folder }: Seen): Promise<Seen> {
  const place = state.status === 'running' ? undefined : placeOf({ state, folder });
  let seen = state;
  for (const { top, note } of place ? checkoutsIn(path.dirname(place.top)) : []) {
    if (!note.unmerged || !existsSync(path.join(top, '.git'))) continue;
    const store = new Store(path.resolve(top, `./${place?.prefix}`), folder);
    const { tree } = await withCheckpoints(store, (checkpoints) => checkpoints.take());
    const changes = { id: newChangeSetId(), before: note.unmerged.tree, after: tree, saved: [] };
    const timestamp = new Date().toISOString();
    seen = reduce(seen, [{ event_type: 'changes_recorded', node_id: note.stage, changes, timestamp }]);
  }
  return { state: seen, folder };
}
