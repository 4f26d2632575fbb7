import type { Agents } from '../agents/registry';
import { UserError } from '../errors';
import { posixRelative, readIfPresent } from '../files';
import { RunRecord, runRecords } from '../records/history';
import { liveRunKeys } from '../records/lock';
import { Checkpoints } from '../tree/checkpoints';
import { Store } from '../tree/store';
import { Worktrees } from '../tree/worktrees';
import { noCostMessage, reportsCost } from '../workflow/check-agents';
import { tasksOf } from '../workflow/compile';
import { type Graph, isAgentStage, type Stage, withTemplates, worktreeOf } from '../workflow/graph';
import { type LoadOptions, loadWorkflow } from '../workflow/load';
import { InvalidFile, type Problem } from '../workflow/problems';
import type { Keys } from './keys';
import type { RunRequest } from './request';
import { CodeComparer, type Decision, decideReuse, type ReuseInput } from './reuse';

/** How many earlier runs are searched for a result to reuse. */
const RUNS_SEARCHED = 8;

export interface Loaded {
  request: RunRequest;
  graph: Graph;
  agents: Agents;
  warnings: Problem[];
}

function asPlan(stage: Stage): Stage {
  if (stage.mode === 'foreach') return { ...stage, template: stage.template.map(asPlan) };
  return isAgentStage(stage)
    ? { ...stage, access: 'plan', worktree: stage.worktree && { ...stage.worktree, setup: [], createBranch: false } }
    : stage;
}

function withAgent(stage: Stage, agent: string): Stage {
  if (!isAgentStage(stage)) throw new UserError(`Stage '${stage.id}' has no agent to replace.`);
  const reviewers = stage.tasks.filter(({ role }) => role === 'reviewer');
  return { ...stage, tasks: [...tasksOf([{ provider: agent, role: 'executor' }]), ...reviewers], failureThreshold: 0 };
}

/** The earlier runs that a request may draw on: the same workflow, run in the same way, newest first. */
export function earlierRuns({ request, graph, agents }: Loaded): RunRecord[] {
  const live = liveRunKeys(request.root);
  const named = request.source === undefined ? undefined : RunRecord.open(request.root, request.source);
  const records = named ? [named] : [];
  let looked = 0;
  for (const record of runRecords(request.root, graph)) {
    const { mock, plan_only: planOnly, crewdeck_format: format } = record.manifest;
    const alike = format !== undefined && mock === isMockRun(graph, agents) && planOnly === Boolean(request.planOnly);
    if (alike && !live.has(record.folder.key) && record.folder.key !== request.source) records.push(record);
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

export function loadForRun(
  request: RunRequest,
  options: Pick<LoadOptions, 'missingPrograms' | 'buffers'> = {},
): Loaded {
  const named =
    request.source !== undefined && !request.inputs ? RunRecord.open(request.root, request.source) : undefined;
  const inputs = named ? boundInputsOf(named) : request.inputs;
  const { graph: declared, agents, problems } = loadWorkflow({ ...request, ...options, inputs });
  if (!declared) throw new InvalidFile(problems);
  const { steering } = request;
  const steered = declared.stages.map((stage) =>
    steering?.agent && stage.id === steering.stage ? withAgent(stage, agents.get(steering.agent).name) : stage,
  );
  const graph = {
    ...declared,
    stages: request.planOnly ? steered.map(asPlan) : steered,
    budget: { ...declared.budget, ...request.budget },
  };
  const costless =
    graph.budget.usd === undefined
      ? undefined
      : agentsUsed(graph)
          .map((name) => agents.get(name))
          .find((agent) => !reportsCost(agent));
  if (costless) throw new UserError(noCostMessage(costless));
  const loaded = {
    request: { ...request, inputs },
    graph,
    agents,
    warnings: problems.filter(({ severity }) => severity === 'warning'),
  };

  // Going on with a run means going on with its inputs, which the user should not have to give again.
  if (inputs || request.force || !Object.keys(graph.inputs).length) return loaded;
  const [last] = earlierRuns(loaded);
  const goesOn = last && (last.manifest.status === 'paused' || request.resume || request.from || request.only);
  return goesOn && Object.keys(last.manifest.bound_inputs).length
    ? loadForRun({ ...request, inputs: boundInputsOf(last) }, options)
    : loaded;
}

/** What a run would do, worked out before anything is started. */
export interface Prepared {
  checkpoints: Checkpoints | undefined;
  code: CodeComparer;
  worktrees: Worktrees | undefined;
  decisions: Map<string, Decision>;
  last: RunRecord | undefined;
  trust: ReuseInput['trust'];
  /** What changed since the last run ended, where that run is unfinished. */
  changed: string[];
  /** The decisions if the user agrees to resume although the code changed. Set only where that would keep more. */
  ifResumed?: Map<string, Decision>;
}

function trustIn(last: RunRecord | undefined, { request }: Loaded, code: CodeComparer): ReuseInput['trust'] {
  if (!last || request.force) return undefined;
  const { status, checkpoints, stages } = last.state;
  const sameInputs = (): boolean =>
    !request.inputs || JSON.stringify(boundInputsOf(last)) === JSON.stringify(request.inputs);
  if (status === 'paused' && !request.from && !request.only && sameInputs()) return 'continuing';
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
    const history = request.force || graph.repeat ? [] : earlierRuns(loaded);
    const sources = new Set(graph.sources.map(({ file }) => posixRelative(root, file)));
    const code = new CodeComparer(checkpoints?.store ?? new Store(root), await now, sources);
    const [last] = history;
    const trust = trustIn(last, loaded, code);
    const { steering } = request;
    const from = request.from ?? (steering && !steering.review && trust !== 'continuing' ? steering.stage : undefined);
    const input = {
      graph,
      keys,
      history,
      code,
      worktrees,
      force: Boolean(request.force || graph.repeat),
      trust,
      from,
      only: request.only,
    };
    const decisions = await decideReuse(input);
    const unfinished = last !== undefined && last.state.status !== 'succeeded';
    const changed = unfinished && checkpoints ? await code.changedSince(last.state.checkpoints.at(-1)?.checkpoint) : [];
    const prepared = { checkpoints, code, worktrees, decisions, last, trust, changed };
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
  const sources = new Set(
    [...decisions.values()].map((decision) => (decision.action === 'reuse' ? decision.source : undefined)),
  );
  const [source] = sources;
  return sources.size === 1 && source?.state.status === 'succeeded' && last?.state.status !== 'paused'
    ? source
    : undefined;
}
