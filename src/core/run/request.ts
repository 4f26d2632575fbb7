import type { Preferences } from '../config/preferences';
import type { Budget } from '../workflow/schema';

/** A change of course for one stage of an earlier run. */
export interface Steering {
  stage: string;
  /** Added to its prompt, with its previous answer. */
  note?: string;
  /** Takes the place of its executors. */
  agent?: string;
  /** For a review that ran out. */
  review?: 'one-more-round' | 'accept';
}

/** What a user asks for when they start a workflow. Plain data: it crosses to the worker. */
export interface RunRequest {
  root: string;
  file: string;
  configFile?: string;
  mock?: boolean;
  /** Every agent stage plans, and commands are skipped. */
  planOnly?: boolean;
  force?: boolean;
  resume?: boolean;
  from?: string;
  only?: string;
  /** The run to go on from, instead of the latest. */
  source?: string;
  inputs?: Record<string, string>;
  budget?: Budget;
  steering?: Steering;
  preferences?: Partial<Preferences>;
}
