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
