import { keepsSessions } from '../agents/call';
import type { Project } from '../agents/open-project';
import type { AgentEvent, Session } from '../agents/types';
import type { Failure } from '../failure';
import type { Conversation, Earlier } from '../plan/conversation';
import type { PlanInfo } from '../plan/store';
import { type ContextBlock, extrasOf, withContext } from '../plan-format/prompt';
import type { RunRef } from '../records/record';
import type { BranchRequest } from '../records/request';
import type { RunState } from '../records/state';
import type { Client } from './client';
import { isPlanTurn } from './prompts';

/** One question to one agent. */
export interface TurnRequest extends BranchRequest {
  agent: string;
  request: string;
  context: readonly ContextBlock[];
  plan: boolean;
  explore: boolean;
  model?: string;
  effort?: string;
  maxTurns?: number;
}

export interface TurnClient extends Pick<Client, 'signal' | 'isOwnOutput' | 'onStart' | 'showsPermissions'> {
  onEvent(event: AgentEvent): void;
}

export interface TurnOutcome {
  answer: string;
  failure?: Failure;
  log?: string;
  session?: Session;
  plan?: PlanInfo;
  /** What the read-only guard saw. */
  discarded?: string[];
  meanwhile?: { paths: string[]; patch: string };
  /** A turn that may edit is a run. */
  run?: { ref: RunRef; state: RunState };
  /** Shell commands that the agent was not allowed to run. */
  deniedCommands?: string[];
}

async function planTurn(
  project: Project,
  turn: TurnRequest,
  client: TurnClient,
  earlier: Earlier,
): Promise<TurnOutcome> {
  const { draftPlan } = await import('../plan/draft');
  return draftPlan(project, turn.request, turn.context, { ...turn, ...client, ...earlier });
}

/** One question and its answer, for `plan`, `ask`, the shell and the editor. */
export async function takeTurn(
  project: Project,
  turn: TurnRequest,
  client: TurnClient,
  conversation?: Conversation,
): Promise<TurnOutcome> {
  const agent = project.agents.getInstalled(turn.agent);
  const access = isPlanTurn(turn) ? 'read-only' : 'edit';
  const earlier = conversation?.before(turn.agent, access, keepsSessions(agent, access)) ?? {};
  const take = access === 'edit' ? (await import('./edit-turn')).editTurn : planTurn;
  const outcome = await take(project, turn, client, earlier);
  const { answer, session, failure } = outcome;
  if (answer)
    conversation?.add({ agent: turn.agent, access, prompt: withContext(turn.request, turn.context), answer, session });
  else if (failure && !client.signal.aborted) conversation?.leaveSession();
  return outcome;
}

/** For one of several agents at once. They could not share the project's files, so each only reads. */
export async function takeReadOnlyTurn(project: Project, turn: TurnRequest, client: TurnClient): Promise<TurnOutcome> {
  if (isPlanTurn(turn)) return planTurn(project, turn, client, {});
  const { callReadOnly } = await import('../plan/read-only');
  const prompt = withContext(turn.request, turn.context);
  return callReadOnly(project, {
    ...turn,
    ...client,
    ...extrasOf(turn.context),
    agent: project.agents.get(turn.agent),
    prompt,
  });
}
export { checkStartFolder } from '../agents/start-folder';
