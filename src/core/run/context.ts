import type { Agents } from '../agents/registry';
import type { AgentEvent, Session } from '../agents/types';
import { UserError } from '../errors';
import type { Artifact, StageResult } from '../records/events';
import type { Journal } from '../records/journal';
import type { RunFolder } from '../records/layout';
import type { Manifest } from '../records/manifest';
import type { Graph, Stage } from '../workflow/graph';
import type { Worktrees } from '../workspace/worktrees';
import type { Spending } from './budget';
import type { Editing, Tracker } from './changes/tracker';
import type { Gates } from './gates';
import type { Steering } from './request';
import type { Decision } from './reuse/decide';
import type { Keys } from './reuse/keys';
import type { WorktreeLines } from './worktree-lines';

/** What the stages of one run share. */
export interface Run {
  graph: Graph;
  agents: Agents;
  folder: RunFolder;
  manifest: Manifest;
  journal: Journal;
  keys: Keys;
  tracker: Tracker;
  spending: Spending;
  worktrees: Worktrees | undefined;
  decisions: Map<string, Decision>;
  results: Map<string, StageResult>;
  gates: Gates;
  lines: WorktreeLines;
  planOnly: boolean;
  steering: Steering | undefined;
  /** The agent's own session of the steered stage, and the key that the stage had in it. */
  steeredSession?: { session: Session; key: string };
  /** For a run that is one turn of a conversation. */
  turn?: { session?: Session; maxTurns?: number; onEvent(event: AgentEvent): void };
}

/** One attempt at one stage. */
export interface Work<S extends Stage = Stage> {
  run: Run;
  stage: S;
  key: string;
  folder: string;
  signal: AbortSignal;
  /** Set where it may change the project's own folder. */
  editing: Editing | undefined;
  /** In a worktree: where it started, and its latest result. */
  commits: { before: string; after: string } | undefined;
}

/** What a stage hands in; the key is added for it. */
export type Product = Omit<StageResult, 'key'>;

export class StageFailure extends UserError {
  /** `sendBack` is what an earlier stage is told, if the work goes back to one. */
  constructor(
    message: string,
    readonly kind: 'call' | 'review' | 'other' = 'other',
    readonly sendBack?: string,
  ) {
    super(message);
  }
}

export function artifactOf(run: Run, stage: string, kind: Artifact['kind']): Artifact {
  const artifact = run.results.get(stage)?.artifacts.find((each) => each.kind === kind);
  if (!artifact) throw new StageFailure(`Stage '${stage}' left no ${kind}.`);
  return artifact;
}
