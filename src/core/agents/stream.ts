import { Json } from '../json';
import { LIMITS } from '../limits';
import type { AgentEvent, CliAdapter, Reply } from './types';

export function newReply(emit: (event: AgentEvent) => void): Reply {
  return { answer: '', done: false, pending: new Set(), refusals: [], edited: new Set(), tools: new Map(), emit };
}

/** Feeds a CLI's stdout to its adapter, in chunks that may end anywhere. */
export class StreamReader {
  /** Lines that were not JSON, while no event has been understood. */
  plainText = '';
  understood = false;
  readonly unknownTypes = new Set<string>();
  private pending = '';

  constructor(
    private readonly adapter: CliAdapter,
    private readonly reply: Reply,
    private readonly onLine?: (line: string) => void,
  ) {}

  get overflowing(): boolean {
    return Math.max(this.pending.length, this.plainText.length, this.reply.answer.length) > LIMITS.answerBytes;
  }

  push(chunk: string): void {
    if (!this.adapter.decode) {
      this.reply.answer += chunk;
      this.reply.emit({ type: 'text', text: chunk });
      return;
    }
    // Only the new chunk is searched, so that a very long line costs no more than its length.
    const lines = chunk.split('\n');
    lines[0] = this.pending + lines[0];
    this.pending = lines.pop() ?? '';
    for (const line of lines) this.read(line);
  }

  end(): void {
    this.read(this.pending);
    this.pending = '';
    // A wrapper written for Crewplane may print one JSON object over several lines.
    if (!this.understood && this.adapter.decode?.(Json.parse(this.plainText), this.reply)) this.understood = true;
    if (this.adapter.decode && (this.understood || !this.adapter.plainInCrewplane)) return;
    this.reply.answer ||= this.plainText;
    this.reply.done = true;
  }

  private read(line: string): void {
    const event = line.trimStart().startsWith('{') ? Json.parse(line) : undefined;
    if (event?.value && this.adapter.decode?.(event, this.reply)) this.understood = true;
    else if (!this.understood) this.plainText += `${line}\n`;
    else if (event?.text('type')) this.unknownTypes.add(event.text('type'));
    if (line.trim()) this.onLine?.(line);
  }
}
