import { timerDelay } from '../wait';

type Kind = 'timeout' | 'idle';

/** The limits on a call's silence and on its whole time. */
export class TimeLimits {
  private timers: Partial<Record<Kind, NodeJS.Timeout>> = {};
  private holds = 0;
  private spentSeconds = 0;
  private runningSince = 0;

  constructor(
    private readonly idleSeconds: number | null | undefined,
    private readonly timeoutSeconds: number | null | undefined,
    private readonly onPassed: (exit: { kind: Kind; seconds: number }) => void,
  ) {
    this.run();
  }

  heard(): void {
    this.timers.idle?.refresh();
  }

  /** Both limits stand still until `waiting` has settled. */
  async pausedFor<T>(waiting: Promise<T>): Promise<T> {
    this.hold();
    try {
      return await waiting;
    } finally {
      if (--this.holds === 0) this.run();
    }
  }

  end(): void {
    this.hold();
  }

  private hold(): void {
    if (this.holds++ === 0) this.spentSeconds += (performance.now() - this.runningSince) / 1000;
    for (const timer of Object.values(this.timers)) clearTimeout(timer);
    this.timers = {};
  }

  private run(): void {
    const limit = (kind: Kind, seconds: number | null | undefined, spent: number): NodeJS.Timeout | undefined =>
      seconds
        ? setTimeout(() => this.onPassed({ kind, seconds }), timerDelay(Math.max(0, seconds - spent)))
        : undefined;
    this.runningSince = performance.now();
    this.timers = {
      idle: limit('idle', this.idleSeconds, 0),
      timeout: limit('timeout', this.timeoutSeconds, this.spentSeconds),
    };
  }
}
