import type { Change } from './store';

/**
 * What changed in the project during a stretch of time in which the same calls could edit it. What the user did in
 * the editor meanwhile is in both trees, so their difference is the work of those calls.
 */
export interface ChangeSet {
  id: string;
  before: string;
  after: string;
  /** Changed in the editor meanwhile, and wholly the user's. */
  saved: string[];
  /** The files that the agents say they edited. Absent unless all of them say. */
  reported?: string[];
  /** The same for each stage, where there were several. */
  reportedBy?: Record<string, string[]>;
  /** What was staged, as entries of the repository's own index. */
  staged?: Change[];
  /** Where `HEAD` was before, if it moved. */
  movedFrom?: string;
  /** Ignored files and folders that are gone or overwritten, and that no checkpoint has. */
  lostIgnored?: string[];
  undone?: string[];
  /** Where it is a branch run's work as it was applied: the checkpoint of the branch that it went up to. */
  upTo?: string;
}

let made = 0;

/** Ids sort by time, and then by the order in which they were made. */
export function newChangeSetId(time = Date.now()): string {
  return `${time.toString(36)}-${++made}`;
}

export function timeOfChangeSet(id: string): number {
  return Number.parseInt(id, 36);
}

export function oldestFirst(a: ChangeSet, b: ChangeSet): number {
  return timeOfChangeSet(a.id) - timeOfChangeSet(b.id) || Number(a.id.split('-')[1]) - Number(b.id.split('-')[1]) || 0;
}
