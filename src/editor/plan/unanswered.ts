import type * as vscode from 'vscode';
import type { ContextSource } from '../../core/plan/context';
import type { PlanRequest } from './request';

const REQUESTS = 'planRequests';
const MOST_KEPT = 20;

export interface Unanswered {
  draft: PlanRequest;
  /** The context that it began with. */
  subject: ContextSource[];
  isSent?: boolean;
}

/** The requests that were typed and have had no answer. Their words outlast a reload; their context may hold secrets, and does not. */
export class UnansweredRequests {
  private all: Unanswered[];

  constructor(private readonly memory: vscode.Memento) {
    this.all = memory.get<PlanRequest[]>(REQUESTS, []).map((draft) => ({ draft: { ...draft }, subject: [] }));
  }

  /** The one that was typed last, of those that no agent is working on. */
  latest(root: string): Unanswered | undefined {
    return this.all.findLast(({ draft, isSent }) => draft.root === root && !isSent);
  }

  keep(entry: Unanswered): void {
    this.store([...this.all.filter((each) => each !== entry), entry]);
  }

  forget(entry: Unanswered): void {
    this.store(this.all.filter((each) => each !== entry));
  }

  private store(entries: Unanswered[]): void {
    this.all = entries.filter(({ draft }) => draft.request.trim()).slice(-MOST_KEPT);
    void this.memory.update(
      REQUESTS,
      this.all.map(({ draft }) => ({ ...draft, sources: [] })),
    );
  }
}
