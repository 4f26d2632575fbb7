import { THREAD_MARK } from './watchdog';

const VARIABLE = 'CREWDECK_STARTED_BY';

/** For a program that we start, so that a Crewdeck among its descendants knows every one above it. */
export function ancestryVariable(): Record<string, string> {
  return { [VARIABLE]: `${process.env[VARIABLE] ?? ''} ${THREAD_MARK}`.trim() };
}

export function wasStartedBy(threadMark: string): boolean {
  return Boolean(process.env[VARIABLE]?.split(' ').includes(threadMark));
}
