import type { Consent } from '../agents/consent';
import { withholdVariables } from '../config/preferences';
import type { Journal } from '../records/journal';
import type { RunRef } from '../records/record';
import type { RunState } from '../records/state';
import type { Problem } from '../syntax/problems';
import type { OtherWriters } from '../workspace/project-folder';

export type ConsentAnswer = 'run' | 'withhold' | 'cancel';

/** Asked where the last run did not finish and the code has changed since. */
export interface ResumeQuestion {
  runId: string;
  changed: string[];
  stages: string[];
}

/** A run at work in this process. */
export type LiveRun = Pick<Journal, 'listen' | 'stage' | 'state'>;

/** How a front end takes part in a run. One that has no way to ask leaves the questions out. */
export interface Client {
  /** A string as its reason is recorded as why the run was cancelled. A paused run is only let go of. */
  signal: AbortSignal;
  askConsent?(consent: Consent): Promise<ConsentAnswer>;
  /** Whether to keep the finished stages. Undefined calls the run off. */
  askToResume?(question: ResumeQuestion): Promise<boolean | undefined>;
  /** While this holds, a paused run keeps its owner, and goes on here as soon as it is answered from anywhere. */
  isAttending?(): boolean;
  /** It shows agents' requests for permission to a person. Otherwise they are denied. */
  showsPermissions?: boolean;
  /** Called at every start, also when a paused run goes on. */
  onStart?(run: RunRef, live: LiveRun): void;
  /** For what is said outside any journal. */
  onNote?(message: string): void;
  onWarnings?(problems: Problem[]): void;
  isOwnOutput?: OtherWriters['isOwnOutput'];
  /** The process exists only to own this run. */
  isBackground?: boolean;
}

export type RunOutcome =
  /** `identical`: nothing was left to do, and `run` holds every result. */
  | { kind: 'ran' | 'identical'; run: RunRef; state: RunState }
  /** It has started, or gone on, in another process. */
  | { kind: 'elsewhere'; run: RunRef }
  | { kind: 'called off' };

/** Gives `loaded`, or what `load` makes of it again, once the user has agreed to what it starts. Undefined if they did not. */
export async function withConsent<T>(
  { askConsent }: Pick<Client, 'askConsent'>,
  loaded: T,
  load: () => T,
  consentOf: (loaded: T) => Consent | undefined,
): Promise<T | undefined> {
  const consent = askConsent && consentOf(loaded);
  const answer = consent ? await askConsent(consent) : 'run';
  if (answer !== 'withhold' || !consent) return answer === 'run' ? loaded : undefined;
  withholdVariables(consent.billing);
  // The files may have changed while the question was open, so what they now say is checked as well.
  return withConsent({ askConsent }, load(), load, consentOf);
}
