import { UserError } from '../core/errors';
import type { HostApi, JobId } from '../protocol/worker';

/** Over the wire, every call is asynchronous. */
export type Host = {
  [Name in keyof HostApi]: (...args: Parameters<HostApi[Name]>) => Promise<Awaited<ReturnType<HostApi[Name]>>>;
};

const controllers = new Map<JobId, AbortController>();

export async function asJob<T>(job: JobId, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  controllers.set(job, controller);
  try {
    return await work(controller.signal);
  } catch (error) {
    // The reason for an abort is a word for the record, not for people.
    throw error === controller.signal.reason ? new UserError('It was stopped.', 'cancelled') : error;
  } finally {
    controllers.delete(job);
  }
}

export function cancel(job: JobId, reason: string): void {
  controllers.get(job)?.abort(reason);
}
