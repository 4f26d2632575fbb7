import { createInterface, type Interface, type Key } from 'node:readline';
import { printable, type Question } from '../terminal';
import { HISTORY_SIZE } from './history';

/** Asks the terminal to mark pasted text, and to stop doing so. */
const [MARK_PASTES, STOP_MARKING] = ['\u001b[?2004h', '\u001b[?2004l'];

export interface InputHooks {
  complete(line: string): [string[], string];
  /** Whether there was a turn for Ctrl-C to cancel. */
  cancelTurn(): boolean;
}

/** The lines of a shell, from a terminal or a pipe. */
export class Input {
  private readonly reader: Interface;
  private readonly waiting: string[] = [];
  private pasted: string[] = [];
  private isPasting = false;
  private isClosed = false;
  private wake: (() => void) | undefined;

  constructor(
    readonly interactive: boolean,
    history: readonly string[],
    private readonly hooks: InputHooks,
  ) {
    this.reader = createInterface({
      input: process.stdin,
      output: interactive ? process.stderr : undefined,
      history: history.toReversed(),
      historySize: HISTORY_SIZE,
      completer: (line: string) => (this.isPasting ? [[`${line}\t`], line] : hooks.complete(line)),
    });
    this.reader.on('line', (line) => this.take(line)).on('SIGINT', () => this.interrupt());
    this.reader.on('close', () => {
      this.isClosed = true;
      if (interactive) process.stderr.write(STOP_MARKING);
      this.wake?.();
    });
    if (!interactive) return;
    process.stderr.write(MARK_PASTES);
    process.stdin.on('keypress', (_, key?: Key) => {
      if (key?.name?.startsWith('paste-')) this.isPasting = key.name === 'paste-start';
    });
  }

  /** Undefined at the end of the input. */
  async next(prompt: string): Promise<string | undefined> {
    this.reader.setPrompt(prompt);
    if (this.interactive && !this.isClosed && !this.waiting.length) this.reader.prompt(true);
    while (!this.waiting.length && !this.isClosed)
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    return this.waiting.shift();
  }

  readonly ask: Question = (prompt, signal) =>
    new Promise((resolve) => {
      const settle = (reply?: string): void => {
        this.reader.off('close', dismiss);
        signal?.removeEventListener('abort', dismiss);
        resolve(reply?.trim());
      };
      const dismiss = (): void => settle();
      if (this.isClosed || signal?.aborted) return dismiss();
      // What was typed ahead was not meant as the answer.
      this.clearLine();
      signal?.addEventListener('abort', dismiss);
      this.reader.once('close', dismiss).question(printable(prompt), { signal }, settle);
    });

  close(): void {
    this.waiting.length = 0;
    this.reader.close();
  }

  /** The lines of one paste are one message, which Enter sends. Otherwise each would be a turn that may edit files. */
  private take(line: string): void {
    this.pasted.push(line);
    if (this.isPasting) return;
    this.waiting.push(this.pasted.join('\n'));
    this.pasted = [];
    this.wake?.();
  }

  private clearLine(): void {
    this.pasted = [];
    if (this.reader.line) for (const name of ['e', 'u']) this.reader.write(null, { ctrl: true, name });
  }

  private interrupt(): void {
    this.waiting.length = 0;
    if (this.hooks.cancelTurn()) return;
    if (this.reader.line) this.clearLine();
    else {
      process.stderr.write(this.pasted.splice(0).length ? '\nThe paste is dropped.\n' : '\nCtrl-D or /quit leaves.\n');
      this.reader.prompt();
    }
  }
}
