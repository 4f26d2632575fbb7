import { existsSync } from 'node:fs';
import * as path from 'node:path';
import { UserError } from '../../errors';
import type { BranchFacts } from '../../records/events';
import type { RunFolder } from '../../records/layout';
import type { RunState } from '../../records/state';
import { BRANCH_CHECKOUTS } from '../../workspace/checkout-base';
import { Store } from '../../workspace/store';

export interface StoredRun {
  folder: RunFolder;
  state: Pick<RunState, 'facts'>;
}

/** A branch run's own checkout. */
export interface BranchPlace extends BranchFacts {
  /** Where the project lies in it. */
  root: string;
  exists: boolean;
}

export function placeOf({ folder, state }: StoredRun): BranchPlace | undefined {
  const { branch } = state.facts;
  if (!branch) return undefined;
  const top = path.resolve(branch.top);
  const [kind, , key] = top.split(path.sep).slice(-4);
  // Records can come with a repository, and must not be able to name any folder to write to or remove.
  if (kind !== BRANCH_CHECKOUTS || key !== folder.key || branch.prefix.split(/[/\\]/).includes('..'))
    throw new UserError(`The record of ${folder.key} names a checkout that is not its own: ${top}`);
  return { ...branch, top, root: path.resolve(top, `./${branch.prefix}`), exists: existsSync(path.join(top, '.git')) };
}

/** Where a run's checkpoints are, and the folder that they are of. Without its checkout, they can still be read. */
export function storeOf(run: StoredRun): Store {
  const place = placeOf(run);
  return place ? new Store(place.exists ? place.root : run.folder.root, run.folder) : new Store(run.folder.root);
}
