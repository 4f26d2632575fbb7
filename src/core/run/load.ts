import * as path from 'node:path';
import type { Project, ProjectRef } from '../agents/open-project';
import type { Agents } from '../agents/registry';
import { UserError } from '../errors';
import type { RunRequest } from '../records/request';
import { InvalidFile, type Problem } from '../syntax/problems';
import { noCostMessage, reportsCost } from '../workflow/check-agents';
import { type Graph, isAgentStage, type Stage, withTemplates } from '../workflow/graph';
import { type LoadOptions, loadWorkflow } from '../workflow/load';
import { withAgents } from './steering';

/** A request, with its workflow and config as they are on disk now. */
export interface Loaded {
  request: RunRequest;
  project: Project;
  graph: Graph;
  warnings: Problem[];
  /** Whether it was a mock run before any agent was replaced. */
  declaredMock: boolean;
}

function asPlan(stage: Stage): Stage {
  if (stage.mode === 'foreach') return { ...stage, template: stage.template.map(asPlan) };
  return isAgentStage(stage)
    ? { ...stage, access: 'plan', worktree: stage.worktree && { ...stage.worktree, setup: [], createBranch: false } }
    : stage;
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

export function loadRun(
  { root, preferences }: ProjectRef,
  request: RunRequest,
  missingPrograms: LoadOptions['missingPrograms'],
  earlierInputs?: LoadOptions['earlierInputs'],
): Loaded {
  const {
    graph: declared,
    project,
    problems,
  } = loadWorkflow({
    root,
    preferences: { ...preferences, models: request.models },
    file: path.resolve(root, request.workflow),
    configFile: request.config && path.resolve(root, request.config),
    inputs: request.inputs,
    mock: request.mock,
    missingPrograms,
    earlierInputs,
  });
  if (!declared) throw new InvalidFile(problems);
  const stages = request.plan ? declared.stages.map(asPlan) : declared.stages;
  const graph = withAgents({ ...declared, stages }, request.agents ?? {});
  const agents = agentsUsed(graph).map((name) => project.agents.get(name));
  const costless = agents.find((agent) => !reportsCost(agent));
  if (costless && (request.budget?.usd ?? graph.budget.usd) !== undefined) throw new UserError(noCostMessage(costless));
  const warnings = problems.filter(({ severity }) => severity === 'warning');
  return { request, project, graph, warnings, declaredMock: isMockRun(declared, project.agents) };
}
