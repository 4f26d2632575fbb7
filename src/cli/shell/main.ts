import { describeError } from '../../core/errors';
import { InvalidFile } from '../../core/service/model';
import { printProblems } from '../problems';
import { canAsk, EXIT, onStopSignal, paint, say } from '../terminal';
import { complete } from './complete';
import { History } from './history';
import { Input } from './input';
import { ShellSession } from './session';

export async function shell(options: { agent?: string }): Promise<number> {
  const interactive = canAsk();
  const history = new History();
  const session = new ShellSession(options.agent, history, interactive ? (...args) => input.ask(...args) : undefined);
  let turn: AbortController | undefined;
  let exitCode: number = EXIT.done;
  const cancelTurn = (): boolean => {
    turn?.abort();
    return turn !== undefined;
  };
  const input: Input = new Input(interactive, history.lines, {
    cancelTurn,
    complete: (line) => complete(session, line),
  });
  onStopSignal((name) => {
    if (cancelTurn() && name === 'SIGINT') return;
    exitCode = EXIT.cancelled;
    input.close();
  });

  if (interactive) say(`Crewdeck shell in ${session.root}. /help lists the commands; Ctrl-D leaves.`);
  session.warnOfSkippedCommands();
  while (!session.ended) {
    const mode = `${session.agent ?? '?'}${session.plan ? ', plan' : ''}`;
    const line = (await input.next(`${paint('bold', 'crewdeck')} [${mode}] › `))?.trim();
    if (line === undefined) break;
    if (!line) continue;
    turn = new AbortController();
    try {
      history.add(session.root, line);
      await session.handle(line, turn.signal);
    } catch (error) {
      if (error instanceof InvalidFile) printProblems(error.problems);
      else say(`[err] ${describeError(error)}`, 'red');
    }
    turn = undefined;
  }
  if (interactive && !session.ended) say('');
  input.close();
  return exitCode;
}
