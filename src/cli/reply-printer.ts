import type { AgentEvent } from '../core/agents/types';
import { clip } from '../core/text';
import { markdownStyler } from './markdown';
import { printable, say } from './terminal';

export interface Display {
  quiet: boolean;
  markdown: boolean;
  showThinking: boolean;
  stream: boolean;
}

/** Prints one agent's reply: its text on stdout, what it is doing on stderr. */
export class ReplyPrinter {
  private readonly style = markdownStyler();
  private partialLine = '';
  private lastType: AgentEvent['type'] | undefined;
  private streamed = false;
  private atLineStart = true;

  constructor(private readonly display: Display) {}

  readonly onEvent = (event: AgentEvent): void => {
    const { quiet, showThinking, stream } = this.display;
    const isNew = event.type !== this.lastType;
    if (isNew && (event.type !== 'reasoning' || showThinking || !quiet)) this.endLine();
    this.lastType = event.type;
    if (event.type === 'text') {
      this.streamed ||= stream;
      if (stream) this.write(event.text);
    } else if (event.type === 'reasoning') {
      if (showThinking) this.write(event.text);
      else if (!quiet && isNew) say(`[thinking] ${clip(event.text.trim().replace(/\s+/g, ' '), 100)}`, 'dim');
    } else if (event.type === 'denied') say(`[denied] ${event.name} ${event.detail}`, 'yellow');
    else if (event.type === 'tool') {
      if (!quiet) say(`[tool] ${clip(`${event.name} ${event.detail}`, 100)}`, 'dim');
    } else say(`[status] ${event.text}`, 'yellow');
  };

  /** Prints the answer, unless it has already streamed by. */
  end(answer: string): void {
    if (!this.streamed) this.write(answer);
    this.endLine();
  }

  private write(raw: string): void {
    const text = printable(raw);
    if (!text) return;
    this.atLineStart = text.endsWith('\n');
    if (!this.display.markdown) return void process.stdout.write(text);
    const lines = text.split('\n');
    lines[0] = this.partialLine + lines[0];
    this.partialLine = lines.pop() ?? '';
    process.stdout.write(lines.map((line) => `${this.style(line)}\n`).join(''));
  }

  private endLine(): void {
    if (!this.atLineStart) this.write('\n');
  }
}
