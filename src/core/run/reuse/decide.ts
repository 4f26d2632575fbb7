import { UserError } from '../../errors';
import type { StageResult } from '../../records/events';
import type { RunRecord } from '../../records/history';
import { readArtifact, verifies } from '../../records/results';
import { isFinished, type StageState } from '../../records/state';
import { didYouMean, listSome } from '../../text';
import type { Graph, Stage } from '../../workflow/graph';
import { Topology, withDescendants } from '../../workflow/order';
import type { Worktrees } from '../../workspace/worktrees';
import { afterExpansion, expand } from '../stages/foreach';
import type { CodeComparer } from './code-comparer';
import type { Keys } from './keys';

export type Decision =
  | { action: 'reuse'; source: RunRecord; stage: StageState; result: StageResult }
  /** `earlier` is the same stage, unfinished, in the run that this one goes on from. */
  | { action: 'run'; reason: string; earlier?: { source: RunRecord; stage: StageState } }
  | { action: 'leave out' };

export interface ReuseInput {
  graph: Graph;
  keys: Keys;
  /** Earlier runs of this workflow, newest first. */
  history: RunRecord[];
  code: CodeComparer;
  worktrees: Worktrees | undefined;
  force: boolean;
  /** Why the newest run's results stand whatever the code is now. */
  trust: 'continuing' | 'killed' | 'asked' | undefined;
  from?: string;
  only?: string;
  /** The stages that a run with `only` took in, for when it goes on after a pause. */
  within?: { has(id: string): boolean };
  /** A stage whose review goes on, also where it had succeeded without approval. */
  reopened?: string;
}

/** The declared stage that `id` names. */
export function requireStage({ stages }: Graph, id: string): string {
  // An instance of a foreach exists only in a run, so its group stands for it.
  const found =
    stages.find((stage) => stage.id === id) ??
    stages.find((stage) => stage.mode === 'foreach' && id.startsWith(`${stage.id}.i`));
  if (found) return found.id;
  const ids = stages.map((stage) => stage.id);
  throw new UserError(`This workflow has no stage '${id}'. ${didYouMean(id, ids, `It has: ${listSome(ids, 10)}.`)}`);
}

function whyUnfinished({ status, gate, feedback, attempt }: StageState): string {
  if (status === 'waiting') return gate?.answer ? 'it has been answered' : 'it is waiting for you';
  if (status === 'succeeded') return 'its review goes on';
  if (status === 'failed') return 'it failed last time';
  if (feedback.length) return 'it has feedback to address';
  return attempt ? 'it did not finish last time' : 'it did not start last time';
}

/** Says for each stage whether it would run and why, for a run, a dry run and the lenses alike. */
export async function decideReuse(input: ReuseInput): Promise<Map<string, Decision>> {
  const { graph, history, keys, worktrees } = input;
  const decisions = new Map<string, Decision>();
  const asked = input.only ?? input.from;
  const chosen = asked === undefined ? undefined : requireStage(graph, asked);
  const affected = chosen === undefined ? new Set<string>() : withDescendants(graph.stages, chosen);
  const topology = input.only ? new Topology(graph.stages) : undefined;
  const reused = (id: string): (Decision & { action: 'reuse' }) | undefined => {
    const decision = decisions.get(id);
    return decision?.action === 'reuse' ? decision : undefined;
  };

  async function decide(stage: Stage): Promise<Decision> {
    if (input.force) return { action: 'run', reason: 'reuse is turned off' };
    if (stage.id === asked || stage.id === chosen) return { action: 'run', reason: 'you asked for it' };
    const rerun = stage.needs.find((id) => !reused(id));
    if (rerun) return { action: 'run', reason: `it needs '${rerun}', which will run` };
    const key = keys.of(stage, (id) => reused(id)?.result, worktrees?.base);
    let first: (Decision & { action: 'run' }) | undefined;
    for (const source of history) {
      const earlier = source.state.stages.get(stage.id);
      const verdict = earlier && (await judge(stage, key, source, earlier));
      if (verdict?.action === 'reuse') return verdict;
      first ??= verdict;
      // An older result would not answer the notes that this stage was given since.
      if (earlier && !isFinished(earlier) && earlier.feedback.length) break;
    }
    return first ?? { action: 'run', reason: 'it has not run before' };
  }

  /** Undefined where anything but its included files is different too. */
  function changedIncludes(stage: Stage, { included: then }: StageState): string[] | undefined {
    const now = then && keys.included(stage, (id) => reused(id)?.result, worktrees?.base);
    return now && now.key === then.key
      ? Object.keys(now.files).filter((file) => now.files[file] !== then.files[file])
      : undefined;
  }

  async function judge(
    stage: Stage,
    keyNow: string,
    source: RunRecord,
    earlier: StageState,
  ): Promise<Decision & { action: 'run' | 'reuse' }> {
    const isLatest = source === history[0];
    const onWord = chosen !== undefined || (isLatest && input.trust === 'asked');
    const trusted = onWord || (isLatest && input.trust !== undefined);
    const continues = chosen !== undefined || (isLatest && source.state.status !== 'succeeded');
    const { result } = earlier;
    const changedFiles = earlier.key === keyNow ? undefined : changedIncludes(stage, earlier);
    // A run may edit a file that one of its prompts includes. Going on with it must not start it over for that.
    const edited =
      changedFiles &&
      (continues || onWord) &&
      stage.mode !== 'gate' &&
      (await input.code.editedBy(source, isLatest && input.trust === 'killed'));
    const key = edited && changedFiles.every((file) => edited.has(file)) ? earlier.key : keyNow;
    if (!result || !isFinished(earlier) || stage.id === input.reopened) {
      const goesOn =
        isLatest &&
        earlier.key === key &&
        (trusted || !(await input.code.changedSince(source.state.checkpoints.at(-1)?.checkpoint)).length);
      return {
        action: 'run',
        reason: whyUnfinished(earlier),
        earlier: goesOn ? { source, stage: earlier } : undefined,
      };
    }
    const run = (reason: string): Decision & { action: 'run' } => ({ action: 'run', reason });
    // An approval holds only for the answers that it was given on, whatever the user says of the rest.
    const mayDiffer =
      chosen === undefined
        ? trusted && result.kept_for === key
        : stage.mode !== 'gate' &&
          stage.mode !== 'input' &&
          source === history.find(({ state }) => state.stages.has(stage.id));
    if (result.key !== key && !mayDiffer) {
      if (changedFiles?.length) return run(`it includes ${listSome(changedFiles, 3)}, which changed`);
      return run(stage.mode === 'input' ? 'its text changed' : 'its prompt, agents or inputs changed');
    }
    if (stage.mode === 'command' && !result.skipped && !continues) return run('commands run every time');
    if (!result.artifacts.every((artifact) => verifies(source.folder, artifact)))
      return run('its saved result was changed or removed');
    if (result.commits && !(await worktrees?.hasCommit(result.commits.after))) return run('its commit is gone');
    const needsCheck = !trusted || onWord;
    const changed = !needsCheck
      ? []
      : result.unverified
        ? ['the code that it saw']
        : await input.code.changedSinceStage(source, earlier);
    if (changed.length && !trusted)
      return run(
        typeof input.code.now === 'string'
          ? `the code cannot be compared: ${input.code.now}`
          : `the code changed: ${listSome(changed, 3)}`,
      );
    const unverified =
      changed.length > 0 ||
      result.key !== key ||
      result.unverified ||
      (!needsCheck && earlier.savesAtStart !== source.state.checkpoints.at(-1)?.saves);
    const marks = { unverified: unverified || undefined, kept_for: result.key === key ? undefined : key };
    return { action: 'reuse', source, stage: earlier, result: { ...result, ...marks } };
  }

  function instancesOf(stage: Stage): { instances: Stage[]; whole: Stage } {
    const alone = { instances: [], whole: stage };
    if (
      stage.mode !== 'foreach' ||
      input.force ||
      (stage.id === chosen && asked === chosen) ||
      stage.needs.some((id) => !reused(id))
    )
      return alone;
    try {
      const expansion = expand(stage, (id, kind) => {
        const producer = reused(id);
        const artifact = producer?.result.artifacts.find((each) => each.kind === kind);
        return producer && artifact ? readArtifact(producer.source.folder, artifact) : '';
      });
      const wasSkipped = history[0]?.state.stages.get(stage.id)?.status === 'skipped';
      return wasSkipped ? alone : { instances: expansion.stages, whole: afterExpansion(stage, expansion) };
    } catch {
      // The run itself will report what is wrong with the items.
      return alone;
    }
  }

  for (const stage of graph.stages) {
    const { instances, whole } = instancesOf(stage);
    for (const instance of instances) decisions.set(instance.id, await decide(instance));
    const decision = await decide(whole);
    const isNeeded = !topology || stage.id === chosen || topology.isAncestor(stage.id, chosen ?? '');
    if (topology && isNeeded && stage.id !== chosen && decision.action === 'run' && stage.mode !== 'input') {
      const [blocker] = stage.needs.filter((id) => !reused(id));
      throw new UserError(
        `'${chosen}' cannot run alone: it needs '${stage.id}', and ${blocker ? `'${blocker}' has changed` : decision.reason}. Run from '${stage.id}' instead.`,
      );
    }
    const leftOut = input.within
      ? !input.within.has(stage.id)
      : !isNeeded && (affected.has(stage.id) || decision.action === 'run');
    decisions.set(stage.id, leftOut ? { action: 'leave out' } : decision);
    if (leftOut) for (const { id } of instances) decisions.delete(id);
  }
  if (asked !== undefined && !decisions.has(asked))
    throw new UserError(
      `'${chosen}' has no stage '${asked}' that could run again by itself. Run from '${chosen}' instead.`,
    );
  return decisions;
}
