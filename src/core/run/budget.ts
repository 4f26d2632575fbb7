import { formatDollars } from '../records/describe';
import type { BudgetName } from '../records/request';
import type { RunState } from '../records/state';
import { formatCount, formatDuration, plural } from '../text';
import type { Budget } from '../workflow/schema';

export class BudgetReached extends Error {
  constructor(
    readonly budget: BudgetName,
    spent: string,
    allowed: string,
  ) {
    super(`The ${budget} budget is spent: ${spent} of ${allowed}.`);
  }
}

/** What a run has spent, over all its pauses. */
export class Spending {
  private tokens = 0;
  private usd = 0;
  private readonly startedAt: number;

  constructor(
    private readonly budget: Budget,
    state: RunState,
  ) {
    this.startedAt = state.lastStartedAt - state.milliseconds;
    for (const { calls } of state.stages.values()) {
      for (const call of calls)
        this.add(call.tokens ? call.tokens.input + call.tokens.output : call.estimatedTokens, call.costUsd);
    }
  }

  add(tokens: number | undefined, usd: number | undefined): void {
    this.tokens += tokens ?? 0;
    this.usd += usd ?? 0;
  }

  /** Asked before each call. One that is under way is never cut short. */
  check(): void {
    const { usd = Infinity, tokens = Infinity, minutes = Infinity } = this.budget;
    const milliseconds = Date.now() - this.startedAt;
    // Prices are sums of fractions, which fall just short of a round figure.
    if (this.usd >= usd - 1e-9) throw new BudgetReached('usd', formatDollars(this.usd), formatDollars(usd));
    if (this.tokens >= tokens) throw new BudgetReached('tokens', formatCount(this.tokens), plural(tokens, 'token'));
    if (milliseconds >= minutes * 60_000)
      throw new BudgetReached('minutes', formatDuration(milliseconds), formatDuration(minutes * 60_000));
  }
}
