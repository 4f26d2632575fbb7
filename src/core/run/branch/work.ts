import type { RunState } from '../../records/state';
import type { Change, Entry, Store } from '../../workspace/store';

const keyOf = (entry: Entry | undefined): string => `${entry?.mode} ${entry?.blob}`;

/** For each file that a set-up changed before anyone else did: how it was at first, and after each set-up. */
async function versionsBySetup(store: Store, state: RunState): Promise<Map<string, Map<string, Entry | undefined>>> {
  const versions = new Map<string, Map<string, Entry | undefined>>();
  const { setups = [] } = state.branchState ?? {};
  for (const { before, after } of setups) {
    const edited = new Set((await store.changes(setups[0]?.before ?? before, before)).map(({ path }) => path));
    for (const change of await store.changes(before, after)) {
      const known = versions.get(change.path) ?? new Map<string, Entry | undefined>();
      if (edited.has(change.path) && !known.has(keyOf(change.before))) continue;
      for (const entry of [change.before, change.after]) known.set(keyOf(entry), entry);
      versions.set(change.path, known);
    }
  }
  return versions;
}

/** The checkout's files before any set-up. */
export function firstTree({ branchState }: RunState): string | undefined {
  return branchState?.setups?.[0]?.before ?? branchState?.startTree;
}

/** A change, and other versions of its file that it can as well be said to start from. */
export interface WorkChange extends Change {
  otherStarts: (Entry | undefined)[];
}

/** Tells the run's work from what only a set-up made, which comes and goes with the checkout. */
export async function changesOnBranch(
  store: Store,
  state: RunState,
  from: string,
  to: string,
): Promise<{ work: WorkChange[]; bySetup: string[] }> {
  const [changes, versions] = await Promise.all([store.changes(from, to), versionsBySetup(store, state)]);
  const isBySetup = ({ path, before, after }: Change): boolean =>
    [before, after].every((entry) => versions.get(path)?.has(keyOf(entry)));
  return {
    work: changes
      .filter((change) => !isBySetup(change))
      .map((change) => ({ ...change, otherStarts: [...(versions.get(change.path)?.values() ?? [])] })),
    bySetup: changes.filter(isBySetup).map(({ path }) => path),
  };
}
