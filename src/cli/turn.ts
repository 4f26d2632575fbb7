import { existsSync } from 'node:fs';
import { keepsSessions } from '../core/agents/call';
import { describeFailure } from '../core/agents/failure';
import type { Agents } from '../core/agents/registry';
import type { Session } from '../core/agents/types';
import { UserError } from '../core/errors';
import { readIfPresent } from '../core/files';
import type { Conversation, Earlier } from '../core/plan/conversation';
import { type ContextBlock, withContext } from '../core/plan-format/prompt';
import { describeSpent } from '../core/records/describe';
import { latestCalls, spentBy } from '../core/records/state';
import { type Display, ReplyPrinter } from './reply-printer';
import { EXIT, howToUndo, nearby, say } from './terminal';
import { exitCodeFor, isOwnOutput, reportReadOnly } from './turn-report';

export interface Turn {
  agent: string;
  request: string;
  context: readonly ContextBlock[];
  plan: boolean;
  explore: boolean;
  model?: string;
  effort?: string;
  maxTurns?: number;
  display: Display;
  signal: AbortSignal;
  conversation?: Conversation;
}

export interface TurnResult {
  exitCode: number;
  answer: string;
  /** Shell commands that the agent was not allowed to run. */
  deniedCommands: string[];
}

async function planTurn(
  agents: Agents,
  turn: Turn,
  earlier: Earlier,
  printer: ReplyPrinter,
): Promise<TurnResult & { session?: Session }> {
  const { draftPlan } = await import('../core/plan/draft');
  const outcome = await draftPlan(agents, turn.request, turn.context, {
    ...turn,
    ...earlier,
    onEvent: printer.onEvent,
    isOwnOutput: isOwnOutput(agents.root, () => printer.printed),
  });
  const { plan, answer, session, log } = outcome;
  printer.end(answer);
  const exitCode = reportReadOnly(outcome, turn.signal);
  if (exitCode === EXIT.failed && (!plan || outcome.failure) && existsSync(log)) say(`Log: ${nearby(log)}`, 'dim');
  if (!exitCode && !turn.display.quiet) say('[done]', 'dim');
  return { exitCode, answer, deniedCommands: [], session };
}

async function editTurn(
  agents: Agents,
  turn: Turn,
  { session, history }: Earlier,
  printer: ReplyPrinter,
): Promise<TurnResult & { session?: Session }> {
  const [{ runWorkflow }, { TURN_STAGE, turnAsRun }] = await Promise.all([
    import('../core/run/engine'),
    import('../core/run/turn'),
  ]);
  const prompt = [!session && history, withContext(turn.request, turn.context)].filter(Boolean).join('\n\n');
  const outcome = await runWorkflow(turnAsRun(agents, { ...turn, prompt }), {
    signal: turn.signal,
    turn: { session, maxTurns: turn.maxTurns, onEvent: printer.onEvent },
  });
  if (outcome.kind === 'called off')
    return { exitCode: exitCodeFor('Cancelled', turn.signal), answer: '', deniedCommands: [] };
  const { state, folder } = outcome;
  const stage = state.stages.get(TURN_STAGE);
  const call = stage && latestCalls(stage).at(-1);
  const answer = (call && readIfPresent(folder.within('stages', call.files.output))) ?? '';
  printer.end(answer);
  const exitCode = exitCodeFor(
    state.status === 'succeeded' ? undefined : (stage?.error ?? state.error ?? 'Cancelled'),
    turn.signal,
  );
  const log = call?.files.log && folder.within('stages', call.files.log);
  if (exitCode === EXIT.failed && log && existsSync(log)) say(`Log: ${nearby(log)}`, 'dim');
  if (state.changeSets.size) say(howToUndo(state.id), 'dim');
  if (!exitCode && !turn.display.quiet) say(`[done] ${describeSpent(spentBy(state.stages.values()))}`.trimEnd(), 'dim');
  return {
    exitCode,
    answer,
    deniedCommands: call?.denied.flatMap(({ command }) => command ?? []) ?? [],
    session: call?.session,
  };
}

/** One question and its answer, for `plan`, `ask` and the shell. */
export async function takeTurn(agents: Agents, turn: Turn): Promise<TurnResult> {
  const agent = agents.get(turn.agent);
  const missing = agents.whyMissing(agent);
  if (missing) throw new UserError(describeFailure(missing));
  const access = turn.plan ? 'read-only' : 'edit';
  const earlier = turn.conversation?.before(turn.agent, access, keepsSessions(agent, access)) ?? {};
  if (turn.effort && !agent.adapter.takesEffort)
    say(`${turn.agent} has no effort setting, so that is ignored.`, 'yellow');
  if (!turn.display.quiet) say(`[agent: ${turn.agent}${agent.mock && turn.agent !== 'mock' ? ', mock' : ''}]`, 'dim');
  const result = await (turn.plan ? planTurn : editTurn)(agents, turn, earlier, new ReplyPrinter(turn.display));
  if (result.answer)
    turn.conversation?.add({
      agent: turn.agent,
      access,
      prompt: withContext(turn.request, turn.context),
      answer: result.answer,
      session: result.session,
    });
  else if (result.exitCode === EXIT.failed) turn.conversation?.leaveSession();
  return result;
}
