import type { StageResult } from '../../records/events';
import type { RunRecord } from '../../records/record';
import type { Steering } from '../../records/request';
import type { StageState } from '../../records/state';

/** A stage as an earlier run has it, or an earlier start of this one. */
export interface PastStage {
  source: RunRecord;
  stage: StageState;
}

export interface PastResult extends PastStage {
  result: StageResult;
}

export interface ReuseDecision extends PastResult {
  action: 'reuse';
  key: string;
  /** It holds only if the gates and commands before it, which run again, change no file and answer the same. */
  provisional?: boolean;
}

export interface RunDecision {
  action: 'run';
  reason: string;
  /** What the rest holds for. A gate or command before it may yet give it another. */
  key?: string;
  /** Of a gate or command: the result that the stages after it were decided on. */
  expected?: PastResult;
  /** The same stage, unfinished, where it can go on from what it had done. */
  earlier?: PastStage;
  /** Set on the stage that the user steered, with that stage as they saw it. */
  steering?: Steering;
  previous?: PastStage;
}

/** `stay failed` blocks the stage's dependents. `leave out` is for what lies outside `--only`. */
export type Decision = ReuseDecision | RunDecision | { action: 'stay failed' } | { action: 'leave out' };

/** What a run draws on, and how. */
export interface Basis {
  /** Earlier runs of the workflow, the one that was active last first. */
  history: RunRecord[];
  /** Those of them with the same request. The first is the last run. */
  sameRequest: RunRecord[];
  /** The last run itself goes on, under its id. */
  inPlace?: boolean;
  force?: boolean;
  /** The user's word that the last run's finished stages stand, although the code changed. */
  keepFinished?: boolean;
  steering?: Steering;
  /** It goes on only because a gate was answered, which is no request to retry what failed. */
  afterAnswer?: boolean;
}

/** The stages that are reused whatever happens. */
export function surelyReused(decisions: ReadonlyMap<string, Decision>): string[] {
  return [...decisions].flatMap(([id, decision]) => (decision.action === 'reuse' && !decision.provisional ? [id] : []));
}

export function reusedStages(decisions: ReadonlyMap<string, Decision>): string[] {
  return [...decisions].flatMap(([id, { action }]) => (action === 'reuse' ? [id] : []));
}
