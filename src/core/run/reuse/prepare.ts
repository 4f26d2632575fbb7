import { posixRelative } from '../../files';
import type { RunRecord } from '../../records/history';
import { verifies } from '../../records/results';
import { isFinished } from '../../records/state';
import { withTemplates, worktreeOf } from '../../workflow/graph';
import { Checkpoints } from '../../workspace/checkpoints';
import { Store } from '../../workspace/store';
import { Worktrees } from '../../workspace/worktrees';
import { earlierRuns, hasInputsOf, type Loaded } from '../load';
import type { RunRequest } from '../request';
import { checkReviewGoesOn } from '../steering';
import { CodeComparer } from './code-comparer';
import { type Decision, decideReuse, type ReuseInput } from './decide';
import type { Keys } from './keys';

/** What a run would do, worked out before anything is started. */
export interface Prepared {
  checkpoints: Checkpoints | undefined;
  code: CodeComparer;
  worktrees: Worktrees | undefined;
  decisions: Map<string, Decision>;
  history: RunRecord[];
  last: RunRecord | undefined;
  trust: ReuseInput['trust'];
  /** What changed since the last run ended, where that run is unfinished. */
  changed: string[];
  /** The decisions if the user agrees to resume although the code changed. Set only where that would keep more. */
  ifResumed?: Map<string, Decision>;
}

/** The stage that must run again, with all after it. A stage that a paused run has yet to do needs no new run. */
function startOf({ from, steering }: RunRequest, last: RunRecord | undefined): string | undefined {
  if (from || !steering || steering.review) return from;
  const stage = last?.state.status === 'paused' ? last.state.stages.get(steering.stage) : undefined;
  return stage && !isFinished(stage) ? undefined : steering.stage;
}

function trustIn(last: RunRecord | undefined, loaded: Loaded, code: CodeComparer): ReuseInput['trust'] {
  if (!last) return undefined;
  const { request, graph } = loaded;
  const { status, checkpoints, stages } = last.state;
  if (status === 'paused' && !startOf(request, last) && !request.only && hasInputsOf(last, loaded)) return 'continuing';
  if (graph.repeat) return undefined;
  if (request.resume || request.steering) return 'asked';
  const headUnmoved = typeof code.now !== 'string' && checkpoints.at(-1)?.checkpoint.head === code.now.head;
  return status === 'interrupted' && headUnmoved && [...stages.values()].some((stage) => stage.status === 'cancelled')
    ? 'killed'
    : undefined;
}

export async function openWorktrees({
  graph,
  agents,
}: Pick<Loaded, 'graph' | 'agents'>): Promise<Worktrees | undefined> {
  const stages = withTemplates(graph.stages).filter(worktreeOf);
  if (!stages.length) return undefined;
  const worktrees = await Worktrees.open(
    agents.root,
    agents.config.settings.workspace,
    graph.sources.map(({ file }) => posixRelative(agents.root, file)),
  );
  const started = new Set<string>();
  for (const stage of stages) {
    const { name = '', kind } = worktreeOf(stage) ?? {};
    const parts =
      'prompt' in stage && !started.has(name)
        ? stage.prompt.flatMap((segment) => (segment.role === 'reviewer' ? [] : segment.parts))
        : [];
    for (const part of parts) if (part.kind === 'committed-file') await worktrees.readFile(worktrees.base, part.path);
    if (kind === 'worktree') started.add(name);
  }
  return worktrees;
}

/** A preview writes nothing. The caller closes the checkpoints. */
export async function prepare(loaded: Loaded, keys: Keys, preview: boolean): Promise<Prepared> {
  const { request, graph } = loaded;
  const { root } = request;
  const worktrees = await openWorktrees(loaded);
  const opened = await Checkpoints.open(root, preview);
  const checkpoints = typeof opened === 'string' ? undefined : opened;
  try {
    const now = checkpoints?.take() ?? String(opened);
    const earlier = request.force ? [] : earlierRuns(loaded);
    const sources = new Set(graph.sources.map(({ file }) => posixRelative(root, file)));
    const code = new CodeComparer(checkpoints?.store ?? new Store(root), await now, sources);
    const trust = trustIn(earlier[0], loaded, code);
    const continuing = trust === 'continuing';
    // A paused run chose what to reuse when it started.
    const history = continuing ? earlier.slice(0, 1) : graph.repeat ? [] : earlier;
    const [last] = history;
    const { steering } = request;
    const from = request.only ? undefined : startOf(request, last);
    const input = {
      graph,
      keys,
      history,
      code,
      worktrees,
      force: !continuing && Boolean(request.force || graph.repeat),
      trust,
      from,
      only: request.only,
      within: continuing && last?.manifest.only ? last.state.stages : undefined,
      reopened: steering?.review && steering.stage,
    };
    const decisions = await decideReuse(input);
    if (steering?.review) checkReviewGoesOn(steering, last, decisions);
    const unfinished = last !== undefined && last.state.status !== 'succeeded';
    const changed = unfinished && checkpoints ? await code.changedSince(last.state.checkpoints.at(-1)?.checkpoint) : [];
    const prepared = { checkpoints, code, worktrees, decisions, history, last, trust, changed };
    if (trust || !changed.length || from || request.only) return prepared;
    const ifResumed = await decideReuse({ ...input, trust: 'asked' });
    return reusedStages(ifResumed).length > reusedStages(decisions).length ? { ...prepared, ifResumed } : prepared;
  } catch (error) {
    await checkpoints?.close();
    throw error;
  }
}

export function reusedStages(decisions: ReadonlyMap<string, Decision>): string[] {
  return [...decisions].flatMap(([id, { action }]) => (action === 'reuse' ? [id] : []));
}

/** The finished run that already holds every result, if there is one. */
export function identicalRun({ decisions, last }: Prepared): RunRecord | undefined {
  const reused = [...decisions.values()].filter((decision) => decision.action === 'reuse');
  if (reused.length < decisions.size || last?.state.status === 'paused') return undefined;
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
