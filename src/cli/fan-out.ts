import type { Agents } from '../core/agents/registry';
import { describeError } from '../core/errors';
import { draftPlan, type PlanOutcome } from '../core/plan/draft';
import { callReadOnly } from '../core/plan/read-only';
import { withContext } from '../core/plan-format/prompt';
import { ReplyPrinter } from './reply-printer';
import { answer, EXIT } from './terminal';
import type { Turn, TurnResult } from './turn';
import { exitCodeFor, isOwnOutput, reportReadOnly } from './turn-report';

/** Several agents at once could not share the project's files, so all of them only read. */
export async function fanOut(agents: Agents, names: readonly string[], turn: Omit<Turn, 'agent'>): Promise<TurnResult> {
  const options = { ...turn, onEvent: () => undefined, isOwnOutput: isOwnOutput(agents.root) };
  const ask = (agent: string): Promise<Omit<PlanOutcome, 'log'>> =>
    turn.plan
      ? draftPlan(agents, turn.request, turn.context, { ...options, agent })
      : callReadOnly(agents, { ...options, agent: agents.get(agent), prompt: withContext(turn.request, turn.context) });
  const outcomes = await Promise.allSettled(names.map(ask));
  const replies = outcomes.map((outcome, index) => {
    const name = names[index];
    const text = outcome.status === 'fulfilled' ? outcome.value.answer.trim() : '';
    if (!turn.display.quiet) answer(`=== ${name} ===`);
    new ReplyPrinter(turn.display).end(text && `${text}\n\n`);
    const exitCode =
      outcome.status === 'fulfilled'
        ? reportReadOnly(outcome.value, turn.signal, name)
        : exitCodeFor(describeError(outcome.reason), turn.signal, name);
    return { name, text, exitCode };
  });
  const hasText = replies.some(({ text }) => text);
  return {
    exitCode: Math.max(EXIT.done, ...replies.map(({ exitCode }) => exitCode)),
    answer: hasText ? replies.map(({ name, text }) => `=== ${name} ===\n${text}\n`).join('\n') : '',
    deniedCommands: [],
  };
}
