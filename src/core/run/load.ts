import type { Agents } from '../agents/registry';
import { UserError } from '../errors';
import { readIfPresent } from '../files';
import { RunRecord, runRecords } from '../records/history';
import { liveRunKeys } from '../records/lock';
import { CREWDECK_FORMAT } from '../records/manifest';
import { InvalidFile, type Problem } from '../syntax/problems';
import { noCostMessage, reportsCost } from '../workflow/check-agents';
import { type Graph, isAgentStage, type Stage, withTemplates } from '../workflow/graph';
import { type LoadOptions, loadWorkflow } from '../workflow/load';
import type { Budget } from '../workflow/schema';
import type { RunRequest } from './request';
import { checkSteering, withAgents } from './steering';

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
  /** Whether it was a mock run before that. */
  declaredMock?: boolean;
  /** Which pass of a repeated workflow this is, from the second on. */
  pass?: number;
}

function asPlan(stage: Stage): Stage {
  if (stage.mode === 'foreach') return { ...stage, template: stage.template.map(asPlan) };
  return isAgentStage(stage)
    ? { ...stage, access: 'plan', worktree: stage.worktree && { ...stage.worktree, setup: [], createBranch: false } }
    : stage;
}

/** Such a run may hold only some of what it meant to reuse, so the run that it went on from must stand for it. */
function wasKilledAtItsStart(record: RunRecord): boolean {
  const didNothing = (): boolean =>
    [...record.state.stages.values()].every(({ calls, gate }) => !calls.length && !gate);
  return record.header.status === 'interrupted' && didNothing();
}

/** The earlier runs that a request may draw on: the same workflow, run in the same way, newest first. */
export function earlierRuns({ request, graph, agents, declaredMock }: Loaded): RunRecord[] {
  const live = liveRunKeys(request.root);
  const isMock = declaredMock ?? isMockRun(graph, agents);
  const isAlike = ({ manifest, folder }: RunRecord): boolean =>
    (manifest.crewdeck_format ?? Infinity) <= CREWDECK_FORMAT &&
    (manifest.declared_mock ?? manifest.mock) === isMock &&
    manifest.plan_only === Boolean(request.planOnly) &&
    !live.has(folder.key);
  const named = request.source === undefined ? undefined : RunRecord.open(request.root, request.source);
  const records = named && isAlike(named) ? [named] : [];
  let looked = 0;
  for (const record of runRecords(request.root, graph)) {
    if (isAlike(record) && record.folder.key !== request.source && !wasKilledAtItsStart(record)) records.push(record);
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

export function hasInputsOf(record: RunRecord, { request, agents }: Loaded): boolean {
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
    declaredMock: isMockRun(graph, agents),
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
