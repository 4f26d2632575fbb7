import type { Access, Session } from '../agents/types';
import { HISTORY_END } from '../plan-format/prompt';
import { fenced } from '../text';

/** What came before a turn. `history` always tells it; where there is a `session`, the agent need not be told. */
export interface Earlier {
  session?: Session;
  history?: string;
}

/** Turns that carry over: in the agent's own session where that still holds them all, otherwise retold. */
export class Conversation {
  private readonly turns: { prompt: string; answer: string }[] = [];
  private held: { agent: string; access: Access; session: Session } | undefined;

  add(turn: { agent: string; access: Access; prompt: string; answer: string; session?: Session }): void {
    this.turns.push(turn);
    this.held = turn.session && { agent: turn.agent, access: turn.access, session: turn.session };
  }

  /** After a turn that gave nothing: the session may be why, and retelling always works. */
  leaveSession(): void {
    this.held = undefined;
  }

  /** A session remembers the permissions and the plan-mode instruction that it began with, so a change of access retells. */
  before(agent: string, access: Access, keepsSessions: boolean): Earlier {
    if (keepsSessions && this.held?.agent === agent && this.held.access === access)
      return { session: this.held.session, history: this.history };
    return { history: this.history };
  }

  private get history(): string | undefined {
    if (!this.turns.length) return undefined;
    const told = this.turns.flatMap(({ prompt, answer }) => [
      fenced('The person', prompt),
      fenced('The agent', answer),
    ]);
    return ['The conversation so far:', ...told, HISTORY_END].join('\n\n');
  }
}
