import { failureFrom } from '../core/errors';
import type { Project } from '../core/service/model';
import { checkStartFolder, takeReadOnlyTurn } from '../core/service/turns';
import { isOwnOutput } from './own-output';
import { ReplyPrinter } from './reply-printer';
import { answer, EXIT } from './terminal';
import type { Turn, TurnResult } from './turn';
import { exitCodeFor, reportTurn } from './turn-report';

/** Asks several agents at once, and prints their replies at the end, by name. */
export async function fanOut(
  project: Project,
  names: readonly string[],
  turn: Omit<Turn, 'agent'>,
): Promise<TurnResult> {
  for (const name of names) checkStartFolder(project, name, process.cwd());
  const client = { signal: turn.signal, onEvent: () => undefined, isOwnOutput: isOwnOutput(project.root) };
  const outcomes = await Promise.allSettled(
    names.map((agent) => takeReadOnlyTurn(project, { ...turn, agent }, client)),
  );
  const replies = outcomes.map((outcome, index) => {
    const name = names[index];
    const text = outcome.status === 'fulfilled' ? outcome.value.answer.trim() : '';
    if (!turn.display.quiet) answer(`=== ${name} ===`);
    new ReplyPrinter(turn.display).end(text && `${text}\n\n`);
    const exitCode =
      outcome.status === 'fulfilled'
        ? reportTurn(outcome.value, turn.signal, name)
        : exitCodeFor(failureFrom(outcome.reason), turn.signal, name);
    return { name, text, exitCode };
  });
  const hasText = replies.some(({ text }) => text);
  return {
    exitCode: Math.max(EXIT.done, ...replies.map(({ exitCode }) => exitCode)),
    answer: hasText ? replies.map(({ name, text }) => `=== ${name} ===\n${text}\n`).join('\n') : '',
    deniedCommands: [],
  };
}
