import { setTimeout } from 'node:timers/promises';

/** Timers wrap around above this and fire at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

export function timerDelay(seconds: number): number {
  return Math.min(seconds * 1000, LONGEST_TIMER);
}

/** Ends early, without throwing, when `signal` aborts. */
export async function wait(seconds: number, signal?: AbortSignal): Promise<void> {
  if (seconds > 0) await setTimeout(timerDelay(seconds), undefined, { signal }).catch(() => undefined);
}
