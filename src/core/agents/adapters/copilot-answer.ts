import type { Json } from '../../json';
import type { Reply } from '../types';
import { CUT_OFF, withLaterTurn } from './shared';

/** How often in a row Copilot has the model go on. The part after that ends the answer, cut or not. */
const MOST_CONTINUATIONS = 2;

/** Puts Copilot's answer together. A turn that meets the output limit has no message, only its deltas. */
class Answer {
  /** What was answered before a background task brought another turn. */
  private earlier = '';
  private cutParts: string[] = [];
  private streamed = '';
  private said: string | undefined;
  private usesTools = false;

  constructor(private readonly reply: Reply) {}

  take(type: string, data: Json): void {
    if (type === 'assistant.turn_start') [this.streamed, this.said, this.usesTools] = ['', undefined, false];
    else if (type === 'model.call_start' || type === 'assistant.turn_retry') this.streamed = '';
    else if (type === 'assistant.message_delta') this.streamed += data.text('deltaContent');
    else if (type === 'assistant.message') {
      this.said = (data.number('chunkIndex') ? (this.said ?? '') : '') + data.text('content');
      this.usesTools ||= data.items('toolRequests').length > 0;
      this.reply.answer = withLaterTurn(this.earlier, this.cutParts.join('') + this.said);
    } else if (type === 'assistant.turn_end') this.endTurn();
  }

  private endTurn(): void {
    if (this.said === undefined) {
      this.cutParts.push(this.streamed);
      return;
    }
    if (!this.usesTools) {
      this.earlier = this.reply.answer;
      // With streaming switched off, the cut parts were never shown.
      if (this.cutParts.length >= (this.streamed ? MOST_CONTINUATIONS : 1)) this.reply.error ??= CUT_OFF;
    }
    this.cutParts = [];
  }
}

const answers = new WeakMap<Reply, Answer>();

export function followAnswer(type: string, data: Json, reply: Reply): void {
  const answer = answers.get(reply) ?? new Answer(reply);
  answers.set(reply, answer);
  answer.take(type, data);
}
