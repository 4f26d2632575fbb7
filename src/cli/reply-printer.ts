import type { AgentEvent } from '../core/service/model';
import { clip } from '../core/text';
import { markdownStyler } from './markdown';
import { printable, say } from './terminal';

export interface Display {
  quiet: boolean;
  markdown: boolean;
  showThinking: boolean;
  stream: boolean;
}

const MOST_CHARS = 100;

const inBrief = (text: string): string => clip(text.trim().replace(/\s+/g, ' '), MOST_CHARS);

/** Prints one agent's reply: its text on stdout, what it is doing on stderr. */
export class ReplyPrinter {
  /** The reply's text so far, before any styling. */
  printed = '';
  private readonly style = markdownStyler();
  private partialLine = '';
  private lastType: AgentEvent['type'] | undefined;
  private thought = '';
  private streamed = false;
  private atLineStart = true;

  constructor(private readonly display: Display) {}

  readonly onEvent = (event: AgentEvent): void => {
    const { quiet, showThinking, stream } = this.display;
    if (event.type === 'reasoning' && quiet && !showThinking) return;
    if (event.type !== this.lastType) this.endPart();
    this.lastType = event.type;
    if (event.type === 'text') {
      this.streamed ||= stream && /\S/.test(event.text);
      if (stream) this.write(event.text);
    } else if (event.type === 'reasoning') {
      if (showThinking) this.write(event.text);
      else if (this.thought.length < 10 * MOST_CHARS) this.thought += event.text;
    } else if (event.type === 'denied') say(`[denied] ${event.name} ${event.detail}`, 'yellow');
    else if (event.type === 'tool') {
      if (!quiet) say(`[tool] ${inBrief(`${event.name} ${event.detail}`)}`, 'dim');
    } else say(`[status] ${event.text}`, 'yellow');
  };

  /** Prints the answer, unless it has already streamed by. */
  end(answer: string): void {
    this.endPart();
    if (!this.streamed) this.write(answer);
    this.endPart();
  }

  private write(raw: string): void {
    const text = printable(raw);
    if (!text) return;
    this.printed += text;
    this.atLineStart = text.endsWith('\n');
    if (!this.display.markdown) return void process.stdout.write(text);
    const lines = text.split('\n');
    lines[0] = this.partialLine + lines[0];
    this.partialLine = lines.pop() ?? '';
    process.stdout.write(lines.map((line) => `${this.style(line)}\n`).join(''));
  }

  private endPart(): void {
    if (!this.atLineStart) this.write('\n');
    if (this.thought.trim()) say(`[thinking] ${inBrief(this.thought)}`, 'dim');
    this.thought = '';
  }
}
