import * as path from 'node:path';
import { createInterface } from 'node:readline';
import { styleText } from 'node:util';
import { UserError } from '../core/errors';
import { isInside } from '../core/files';

export const EXIT = { done: 0, failed: 1, usage: 2, paused: 3, cancelled: 130 } as const;

/** The command line was wrong, as opposed to the work. */
export class UsageError extends UserError {
  constructor(message: string) {
    super(message, 'bad_usage');
  }
}

const REPEAT_MILLISECONDS = 200;
const POLL_MILLISECONDS = 200;
const TYPE_AHEAD_MILLISECONDS = 50;

type Style = Parameters<typeof styleText>[0];

export function usesColour(stream: NodeJS.WriteStream): boolean {
  return (
    Boolean(stream.isTTY) &&
    !process.env.NO_COLOR &&
    process.env.TERM !== 'dumb' &&
    !process.argv.includes('--no-color')
  );
}

export function paint(style: Style, text: string): string {
  return usesColour(process.stderr) && usesColour(process.stdout) ? styleText(style, text) : text;
}

/** Agents' text must not move the cursor, retitle the window or write to the clipboard. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, '');
}

/** For everything but answers. */
export function say(line: string, style?: Style): void {
  process.stderr.write(`${style ? paint(style, printable(line)) : printable(line)}\n`);
}

export function answer(line: string): void {
  process.stdout.write(`${printable(line)}\n`);
}

export function answerJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
}

export function nearby(file: string): string {
  return isInside(process.cwd(), file) ? path.relative(process.cwd(), file) || '.' : file;
}

export function canAsk(): boolean {
  return Boolean(process.stderr.isTTY && process.stdin.isTTY);
}

export type Question = (prompt: string, signal?: AbortSignal) => Promise<string | undefined>;

/** Undefined where the person dismissed it, which decides nothing. */
export const question: Question = (prompt, signal) => {
  const reader = createInterface({ input: process.stdin, output: process.stderr, signal, prompt: '' });
  return new Promise((resolve) => {
    reader.once('close', () => resolve(undefined));
    reader.once('SIGINT', () => {
      process.stderr.write('\n');
      reader.close();
    });
    // What was typed ahead was not meant as the answer, and arrives first.
    const asking = setTimeout(() => {
      reader.write(null, { ctrl: true, name: 'u' });
      reader.question(prompt, (reply) => {
        resolve(reply.trim());
        reader.close();
      });
    }, TYPE_AHEAD_MILLISECONDS);
    reader.once('close', () => clearTimeout(asking));
  });
};

/** Puts a question whose signal aborts once it is no longer open, as when it was answered elsewhere. */
export async function whileOpen(
  isOpen: () => boolean,
  cancel: AbortSignal,
  put: (signal: AbortSignal) => Promise<void>,
): Promise<void> {
  const closed = new AbortController();
  const poller = setInterval(() => isOpen() || closed.abort(), POLL_MILLISECONDS);
  try {
    await put(AbortSignal.any([cancel, closed.signal]));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    say(error.message, 'yellow');
  } finally {
    clearInterval(poller);
  }
}

export function onStopSignal(handle: (name: NodeJS.Signals) => void): void {
  let last = -Infinity;
  const once = (name: NodeJS.Signals): void => {
    // npm and npx pass on a Ctrl-C that the terminal has already sent us.
    if (name === 'SIGINT' && performance.now() - last < REPEAT_MILLISECONDS) return;
    last = performance.now();
    handle(name);
  };
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(name, once);
}

/** The first Ctrl-C cancels the work. A second one leaves at once; the watchdog then ends the agents. */
export function cancelOnInterrupt(): AbortSignal {
  const controller = new AbortController();
  onStopSignal(() => (controller.signal.aborted ? process.exit(EXIT.cancelled) : controller.abort()));
  return controller.signal;
}

function singleQuoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** A path or a name as one word for a shell. */
export function quoted(word: string): string {
  return /^[\w./:\\-]+$/.test(word) ? word : singleQuoted(word);
}

export function howToAllow(command: string): string {
  return `To let agents run that here: crewdeck allow ${singleQuoted(command)}`;
}
