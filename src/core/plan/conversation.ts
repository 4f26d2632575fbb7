import type { Access, Session } from '../agents/types';
import { fenced } from '../text';

/** Turns that carry over: in the agent's own session where that still holds them all, otherwise retold. */
export class Conversation {
  private readonly turns: { prompt: string; answer: string }[] = [];
  private held: { agent: string; access: Access; session: Session } | undefined;

  add(turn: { agent: string; access: Access; prompt: string; answer: string; session?: Session }): void {
    this.turns.push(turn);
    this.held = turn.session && { agent: turn.agent, access: turn.access, session: turn.session };
  }

  /** A session remembers the permissions and the plan-mode instruction that it began with, so a change of access retells. */
  before(agent: string, access: Access, keepsSessions: boolean): { session?: Session; history?: string } {
    if (keepsSessions && this.held?.agent === agent && this.held.access === access)
      return { session: this.held.session };
    if (!this.turns.length) return {};
    const told = this.turns.flatMap(({ prompt, answer }) => [
      fenced('The person', prompt),
      fenced('The agent', answer),
    ]);
    return { history: ['The conversation so far:', ...told, 'The person now says:'].join('\n\n') };
  }
}
