import { posixRelative } from '../../files';
import type { RunFolder } from '../../records/layout';
import type { RunRecord } from '../../records/record';
import { verifies } from '../../records/results';
import { isFinished } from '../../records/state';
import type { Graph } from '../../workflow/graph';
import type { CheckoutBase } from '../../workspace/checkout-base';
import { Checkpoints } from '../../workspace/checkpoints';
import { Store } from '../../workspace/store';
import type { OpenBranch } from '../branch/open';
import { placeOf, storeOf } from '../branch/place';
import { isAsKilled, recordKill } from '../changes/killed';
import type { Loaded } from '../load';
import { checkoutBaseFor } from '../worktrees';
import { CodeComparer } from './code-comparer';
import { decideReuse } from './decide';
import { type Basis, type Decision, reusedStages } from './decision';
import { Keys } from './keys';

/** What a run would do, worked out before anything is started. */
export interface Prepared extends Loaded {
  basis: Basis;
  /** When it began to look at the project. */
  at: number;
  keys: Keys;
  checkpoints: Checkpoints | undefined;
  code: CodeComparer;
  checkoutBase: CheckoutBase | undefined;
  branch: OpenBranch | undefined;
  decisions: Map<string, Decision>;
  /** What changed since the last run ended, where this one goes on from that. */
  changed: string[];
  /** `changed`, and its agents if those did: all that speaks against keeping its finished stages. */
  drift: string[];
  /** The decisions if the user agrees to keep finished stages although the code changed. Set only where that keeps more. */
  ifKept?: Map<string, Decision>;
}

/** `--only` holds through a pause, until its stage has finished. */
function onlyOf({ request: { only } }: Loaded, { steering, sameRequest: [last] }: Basis): string | undefined {
  const stage = only === undefined ? undefined : last?.state.stages.get(only);
  return steering || !stage || !isFinished(stage) ? only : undefined;
}

function haveAgentsChanged({ state }: RunRecord, { stages }: Graph, keys: Keys): boolean {
  return stages.some((stage) => {
    const agents = state.stages.get(stage.id)?.result?.agents;
    return agents !== undefined && agents !== keys.ofAgents(stage);
  });
}

/** Where the run works. A preview makes no checkout, and so has none for a new branch run. */
async function placeFor(
  { project, request }: Loaded,
  { sameRequest: [resumed] }: Basis,
  preview: boolean,
  folder: RunFolder | undefined,
): Promise<{ store?: Store; branch?: OpenBranch; base?: string }> {
  if (request.branch === undefined) return { store: new Store(project.root) };
  const { checkNewBranch, createBranchCheckout, reopenBranchCheckout } = await import('../branch/open');
  if (preview && resumed)
    return { store: placeOf(resumed)?.exists ? storeOf(resumed) : undefined, base: placeOf(resumed)?.base };
  if (!resumed && !folder) return { base: (await checkNewBranch(project, request)).start };
  const branch = await (resumed
    ? reopenBranchCheckout(resumed)
    : folder && createBranchCheckout(project, request, folder));
  return { store: branch?.store, branch, base: branch?.base };
}

/** A preview writes nothing. A new run on a branch needs its `folder` already. The caller closes the checkpoints. */
export async function prepare(loaded: Loaded, basis: Basis, preview: boolean, folder?: RunFolder): Promise<Prepared> {
  const { project, graph, request } = loaded;
  const { root } = project;
  const at = Date.now();
  const { store, branch, base } = await placeFor(loaded, basis, preview, folder);
  const keys = new Keys(project, Boolean(request.plan), !preview, branch?.root);
  const checkoutBase = await checkoutBaseFor(
    project,
    graph,
    basis.inPlace ? basis.sameRequest[0]?.state : undefined,
    base,
  );
  const opened = store ? await Checkpoints.open(store, preview) : 'its checkout is not there';
  const checkpoints = typeof opened === 'string' ? undefined : opened;
  const isFresh = branch !== undefined && !basis.inPlace && !request.withChanges;
  try {
    const now = await ((isFresh ? checkpoints?.takeOfFreshCheckout() : checkpoints?.take()) ?? String(opened));
    const [last] = basis.sameRequest;
    const sources = new Set(graph.sources.map(({ file }) => posixRelative(root, file)));
    if (last && checkpoints && !preview) await recordKill(last, checkpoints);
    const killed = last && checkpoints && (await isAsKilled(last, checkpoints, sources)) ? last : undefined;
    const code = new CodeComparer(checkpoints?.store ?? new Store(root), now, sources, killed);
    const only = onlyOf(loaded, basis);
    const input = { graph, basis, keys, code, base: checkoutBase?.start, only };
    const decisions = await decideReuse(input);
    const goesOn = last !== undefined && (basis.inPlace || last.state.status !== 'succeeded');
    const changed = goesOn && checkpoints ? await code.changedSince(last.state.checkpoints.at(-1)?.checkpoint) : [];
    const drift =
      goesOn && !basis.inPlace && haveAgentsChanged(last, graph, keys) ? [...changed, "an agent's set-up"] : changed;
    const prepared = {
      ...loaded,
      request: { ...request, only },
      basis,
      at,
      keys,
      checkpoints,
      code,
      checkoutBase,
      branch,
      decisions,
      changed,
      drift,
    };
    if (!drift.length || killed || basis.inPlace || basis.keepFinished || basis.steering) return prepared;
    const ifKept = await decideReuse({ ...input, basis: { ...basis, keepFinished: true } });
    return reusedStages(ifKept).length > reusedStages(decisions).length ? { ...prepared, ifKept } : prepared;
  } catch (error) {
    await checkpoints?.close();
    throw error;
  }
}

/** The finished run that already holds every result, if there is one. */
export function identicalRun({ decisions, basis }: Prepared): RunRecord | undefined {
  const reused = [...decisions.values()].filter((decision) => decision.action === 'reuse');
  if (reused.length < decisions.size || basis.inPlace) return undefined;
  const holdsAll = (record: RunRecord): boolean =>
    record.state.status === 'succeeded' &&
    record.state.stages.size === reused.length &&
    reused.every(({ source, stage, result }) => {
      if (result.unverified) return false;
      if (source === record) return true;
      const own = record.state.stages.get(stage.id)?.result;
      return own?.key === result.key && result.artifacts.every((artifact) => verifies(record.folder, artifact));
    });
  return [...new Set(reused.map(({ source }) => source))].find(holdsAll);
}
