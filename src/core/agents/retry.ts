import { codex } from './adapters/codex';
import type { Attempt } from './judge';
import type { Agent } from './types';

const LONGEST_QUOTA_WAIT_SECONDS = 5 * 3600;
const CAPACITY_WAIT_SECONDS = 5;

export interface Retry {
  reason: 'quota' | 'capacity' | 'configured';
  seconds: number;
}

/** Decides, attempt by attempt, whether one call tries again. */
export class RetryPolicy {
  private configuredRetries = 0;
  private quotaRetries = 0;
  private quotaSeconds = 0;
  private firstQuotaHit: number | undefined;
  private capacityRetried = false;

  constructor(private readonly agent: Agent) {}

  /** `exhausted` fails the call even where the attempt itself went well. */
  after(attempt: Attempt, now = Date.now()): Retry | 'exhausted' | undefined {
    const { fields, adapter, mock } = this.agent;
    const { failure, exitCode, stdout, stderr, reply } = attempt;
    if (mock || ['cancelled', 'timeout', 'not_installed'].includes(failure?.code ?? '')) return undefined;
    if (adapter === codex && exitCode && `${stdout}${stderr}`.includes('Selected model is at capacity')) {
      if (!this.capacityRetried) {
        this.capacityRetried = true;
        return { reason: 'capacity', seconds: CAPACITY_WAIT_SECONDS };
      }
    } else if (failure?.code === 'quota_or_rate_limit') return this.quotaWait(attempt.resetsAt, now);

    const has = (phrases: string[], ...texts: string[]): boolean =>
      phrases.some(
        (phrase) => phrase.trim() && texts.some((text) => text.toLowerCase().includes(phrase.toLowerCase())),
      );
    const matches =
      (exitCode !== undefined && fields.retry_on_exit_codes.includes(exitCode)) ||
      has(fields.retry_on_stderr_contains, stderr) ||
      has(fields.retry_on_output_contains, reply.answer, stderr, failure ? stdout : '');
    if (!matches) return undefined;
    return this.configuredRetries++ < fields.max_retries
      ? { reason: 'configured', seconds: fields.retry_delay_seconds }
      : 'exhausted';
  }

  private quotaWait(resetsAt: number | undefined, now: number): Retry | undefined {
    const { fields } = this.agent;
    this.firstQuotaHit ??= now;
    const untilReset =
      resetsAt === undefined ? 0 : Math.max(0, resetsAt - now) / 1000 + fields.quota_reset_sleep_floor_seconds;
    const seconds = Math.max(untilReset, fields.quota_reached_retry_delay_seconds);
    this.quotaSeconds += seconds;
    const tooLong =
      this.quotaSeconds >= (fields.quota_retry_max_wait_seconds ?? Infinity) ||
      (now - this.firstQuotaHit) / 1000 + seconds >= LONGEST_QUOTA_WAIT_SECONDS;
    return tooLong || this.quotaRetries++ >= (fields.quota_retry_max_attempts ?? Infinity)
      ? undefined
      : { reason: 'quota', seconds };
  }
}
