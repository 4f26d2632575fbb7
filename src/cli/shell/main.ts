import { createInterface } from 'node:readline';
import { describeError } from '../../core/errors';
import { Masker, secretsInEnvironment } from '../../core/secrets';
import { InvalidFile } from '../../core/workflow/problems';
import { printProblems } from '../problems';
import { canAsk, EXIT, paint, type Question, say } from '../terminal';
import { addToHistory, HISTORY_SIZE, readHistory } from './history';
import { ShellSession } from './session';

export async function shell(options: { agent?: string }): Promise<number> {
  const interactive = canAsk();
  let turn: AbortController | undefined;
  const ask: Question = (prompt, signal) =>
    new Promise((resolve) => {
      signal?.addEventListener('abort', () => resolve(undefined));
      reader.once('close', () => resolve(undefined)).question(prompt, { signal }, (reply) => resolve(reply.trim()));
    });
  const session = new ShellSession(options.agent, interactive ? ask : undefined);
  const reader = createInterface({
    input: process.stdin,
    output: interactive ? process.stderr : undefined,
    history: interactive ? readHistory().reverse() : [],
    historySize: HISTORY_SIZE,
    completer: (line: string) => session.complete(line),
  });
  const masker = new Masker(secretsInEnvironment(process.env));
  let closed = false;
  const prompt = (): void => {
    reader.setPrompt(`${paint('bold', 'crewdeck')} [${session.agent ?? '?'}${session.plan ? ', plan' : ''}] › `);
    if (interactive && !closed) reader.prompt();
  };
  const interrupt = (): void => {
    if (turn) turn.abort();
    else if (!interactive) process.exit(EXIT.cancelled);
    else if (reader.line) for (const name of ['e', 'u']) reader.write(null, { ctrl: true, name });
    else {
      say('\nCtrl-D or /quit leaves.');
      prompt();
    }
  };
  reader.on('SIGINT', interrupt).on('close', () => {
    closed = true;
  });
  process.on('SIGINT', interrupt);

  if (interactive) say(`Crewdeck shell in ${session.root}. /help lists the commands; Ctrl-D leaves.`);
  prompt();
  for await (const typed of reader) {
    const line = typed.trim();
    turn = new AbortController();
    try {
      if (line && interactive) addToHistory(masker.mask(line));
      if (line) await session.handle(line, turn.signal);
    } catch (error) {
      if (error instanceof InvalidFile) printProblems(error.problems);
      else say(`[err] ${describeError(error)}`, 'red');
    }
    turn = undefined;
    if (session.ended) break;
    prompt();
  }
  reader.close();
  return EXIT.done;
}
