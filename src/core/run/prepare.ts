import type { Agents } from '../agents/registry';
import { UserError } from '../errors';
import { posixRelative, readIfPresent } from '../files';
import { RunRecord, runRecords } from '../records/history';
import { liveRunKeys } from '../records/lock';
import { CREWDECK_FORMAT } from '../records/manifest';
import { verifies } from '../records/results';
import { isFinished } from '../records/state';
import { Checkpoints } from '../tree/checkpoints';
import { Store } from '../tree/store';
import { Worktrees } from '../tree/worktrees';
import { noCostMessage, reportsCost } from '../workflow/check-agents';
import { type Graph, isAgentStage, type Stage, withTemplates, worktreeOf } from '../workflow/graph';
import { type LoadOptions, loadWorkflow } from '../workflow/load';
import { InvalidFile, type Problem } from '../workflow/problems';
import type { Budget } from '../workflow/schema';
import { CodeComparer } from './code-comparer';
import type { Keys } from './keys';
import type { RunRequest } from './request';
import { type Decision, decideReuse, type ReuseInput } from './reuse';
import { checkReviewGoesOn, checkSteering, withAgents } from './steering';

/** How many earlier runs are searched for a result to reuse. */
const RUNS_SEARCHED = 8;

export interface Loaded {
  request: RunRequest;
  graph: Graph;
  agents: Agents;
  warnings: Problem[];
  /** Before the request's amounts were laid over it. */
  declaredBudget?: Budget;
  /** By stage, the agent that the user put in place of its executors. */
  replacedAgents?: Record<string, string>;
  /** Which pass of a repeated workflow this is, from the second on. */
  pass?: number;
}

function asPlan(stage: Stage): Stage {
  if (stage.mode === 'foreach') return { ...stage, template: stage.template.map(asPlan) };
  return isAgentStage(stage)
    ? { ...stage, access: 'plan', worktree: stage.worktree && { ...stage.worktree, setup: [], createBranch: false } }
    : stage;
}

/** The earlier runs that a request may draw on: the same workflow, run in the same way, newest first. */
export function earlierRuns({ request, graph, agents }: Loaded): RunRecord[] {
  const live = liveRunKeys(request.root);
  const isMock = isMockRun(graph, agents);
  const isAlike = ({ manifest, folder }: RunRecord): boolean =>
    (manifest.crewdeck_format ?? Infinity) <= CREWDECK_FORMAT &&
    manifest.mock === isMock &&
    manifest.plan_only === Boolean(request.planOnly) &&
    !live.has(folder.key);
  const named = request.source === undefined ? undefined : RunRecord.open(request.root, request.source);
  const records = named && isAlike(named) ? [named] : [];
  let looked = 0;
  for (const record of runRecords(request.root, graph)) {
    if (isAlike(record) && record.folder.key !== request.source) records.push(record);
    if (records.length >= RUNS_SEARCHED || ++looked > 10 * RUNS_SEARCHED) break;
  }
  return records;
}

export function agentsUsed(graph: Graph): string[] {
  return [
    ...new Set(
      withTemplates(graph.stages).flatMap((stage) =>
        isAgentStage(stage) ? stage.tasks.map((task) => task.agent) : [],
      ),
    ),
  ];
}

export function isMockRun(graph: Graph, agents: Agents): boolean {
  const names = agentsUsed(graph);
  return names.length > 0 && names.every((name) => agents.get(name).mock);
}

function boundInputsOf(record: RunRecord): Record<string, string> {
  return Object.fromEntries(
    Object.entries(record.manifest.bound_inputs).map(([name, stage]) => [
      name,
      readIfPresent(record.folder.result(stage, 'output')) ?? '',
    ]),
  );
}

function hasInputsOf(record: RunRecord, { request, agents }: Loaded): boolean {
  if (!request.inputs) return true;
  const [given, bound] = [Object.entries(request.inputs), boundInputsOf(record)];
  return (
    given.length === Object.keys(bound).length &&
    given.every(([name, text]) => agents.masker.mask(text) === bound[name])
  );
}

function load(request: RunRequest, options: Partial<LoadOptions>): Loaded {
  const { graph, agents, problems } = loadWorkflow({ ...request, ...options });
  if (!graph) throw new InvalidFile(problems);
  return {
    request,
    graph: {
      ...graph,
      stages: request.planOnly ? graph.stages.map(asPlan) : graph.stages,
      budget: { ...graph.budget, ...request.budget },
    },
    agents,
    warnings: problems.filter(({ severity }) => severity === 'warning'),
    declaredBudget: graph.budget,
  };
}

/** Going on with a run means going on with its inputs and agents, which the user should not have to give again. */
export function loadForRun(
  request: RunRequest,
  options: Pick<LoadOptions, 'missingPrograms' | 'buffers'> = {},
): Loaded {
  const named =
    request.source !== undefined && !request.inputs ? RunRecord.open(request.root, request.source) : undefined;
  let loaded = load(named ? { ...request, inputs: boundInputsOf(named) } : request, options);
  const { steering } = request;
  const [last] = request.force ? [] : earlierRuns(loaded);
  const asksToGoOn = Boolean(request.resume || request.from || request.only || steering);
  const takesInputs = last && (asksToGoOn || last.manifest.status === 'paused') && !loaded.request.inputs;
  if (takesInputs && Object.keys(last.manifest.bound_inputs).length)
    loaded = load({ ...request, inputs: boundInputsOf(last) }, options);

  const { agents } = loaded;
  if (steering) checkSteering(loaded.graph, steering);
  const replacedAgents = {
    ...(last && (asksToGoOn || last.manifest.status !== 'succeeded') && last.manifest.replaced_agents),
    ...(steering?.agent && { [steering.stage]: agents.get(steering.agent).name }),
  };
  // Asking for a stage with no note and no agent asks for it as the workflow has it.
  if (!steering) delete replacedAgents[request.from ?? request.only ?? ''];
  const graph = withAgents(loaded.graph, replacedAgents);
  const costless =
    graph.budget.usd === undefined
      ? undefined
      : agentsUsed(graph)
          .map((name) => agents.get(name))
          .find((agent) => !reportsCost(agent));
  if (costless) throw new UserError(noCostMessage(costless));
  return { ...loaded, graph, replacedAgents };
}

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
