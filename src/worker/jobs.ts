import type { Consent } from '../core/agents/consent';
import { withholdVariables } from '../core/config/preferences';
import type { HostApi, JobId } from '../protocol/worker';

/** Over the wire, every call is asynchronous. */
export type Host = {
  [Name in keyof HostApi]: (...args: Parameters<HostApi[Name]>) => Promise<Awaited<ReturnType<HostApi[Name]>>>;
};

const controllers = new Map<JobId, AbortController>();

export async function asJob<T>(job: JobId, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  controllers.set(job, controller);
  return work(controller.signal).finally(() => controllers.delete(job));
}

export function cancel(job: JobId, reason: string): void {
  controllers.get(job)?.abort(reason);
}

/** Gives what `load` gave once the user has agreed to what it starts, or undefined if they did not. */
export async function withConsent<T>(
  host: Host,
  root: string,
  load: () => T,
  consentOf: (loaded: T) => Consent | undefined,
): Promise<T | undefined> {
  const loaded = load();
  const consent = consentOf(loaded);
  const answer = consent ? await host.askConsent(root, consent) : 'run';
  if (answer !== 'withhold' || !consent) return answer === 'run' ? loaded : undefined;
  withholdVariables(consent.billing);
  // The files may have changed while the question was open, so what they now say is checked as well.
  return withConsent(host, root, load, (again) => {
    const next = consentOf(again);
    return JSON.stringify(next?.commands) === JSON.stringify(consent.commands) ? undefined : next;
  });
}
