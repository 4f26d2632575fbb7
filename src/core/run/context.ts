import type { Executor } from '../agents/executor';
import type { Project } from '../agents/open-project';
import type { AgentEvent, Session } from '../agents/types';
import { UserError } from '../errors';
import type { FailureCode } from '../failure';
import type { Artifact, Commits, StageResult } from '../records/events';
import type { Journal } from '../records/journal';
import type { Stage } from '../workflow/graph';
import type { CheckoutBase } from '../workspace/checkout-base';
import type { Checkpoint } from '../workspace/checkpoints';
import type { Command } from '../workspace/new-checkout';
import type { ProjectFolder } from '../workspace/project-folder';
import type { Spending } from './budget';
import type { RunDecision } from './reuse/decision';

/** What a run has besides where it is one turn of a conversation. */
export interface Turn {
  session?: Session;
  maxTurns?: number;
  onEvent(event: AgentEvent): void;
}

/** What the stages of one run share. All that has happened so far is in the journal. */
export interface Run {
  project: Project;
  journal: Journal;
  executor: Executor;
  /** Where its stages work: the project's own folder, or the checkout of its branch. */
  projectFolder: ProjectFolder;
  /** Set where it has a branch of its own. */
  stageCheckouts?: {
    branch: { name: string };
    during<T>(work: Work, doStage: (work: Work) => Promise<T>): Promise<T>;
    removeAll(): Promise<void>;
  };
  /** The workflow's own commands for each checkout. */
  setup: readonly Command[];
  /** Set where the workflow has worktrees. */
  checkoutBase: CheckoutBase | undefined;
  spending: Spending;
  /** The files of code that differ between that checkpoint and the latest. */
  codeChangedSince(checkpoint: Checkpoint): Promise<string[]>;
  turn?: Turn;
  /** Whether a person could answer an agent now. Absent where nobody ever can. */
  isAttended?(signal: AbortSignal): boolean | Promise<boolean>;
}

/** One attempt at one stage. */
export interface Work<S extends Stage = Stage> {
  run: Run;
  stage: S;
  key: string;
  /** Where its records go. */
  folder: string;
  signal: AbortSignal;
  /** Why it runs. Absent where that was not known when the run started, as after a send-back. */
  decision: RunDecision | undefined;
  /** Why a gate asks again, or a check runs again. */
  repeatReason?: string;
  /** The project's tree as it began. */
  tree: string | undefined;
  /** In a worktree: where it started, and its latest result. */
  commits: Commits | undefined;
}

/** What a stage hands in; the key is added for it. */
export type Product = Omit<StageResult, 'key'>;

export class StageFailure extends UserError {
  /** `sendBack` is what an earlier stage is told, if the work goes back to one. */
  constructor(
    message: string,
    code?: FailureCode,
    readonly sendBack?: string,
  ) {
    super(message, code);
  }
}

export class MergeConflict extends StageFailure {
  constructor(
    readonly files: string,
    commit: string,
  ) {
    super(
      `Its edits conflict with those of a stage that ran at the same time, in: ${files}. The branch has the other version, and this one is kept as commit ${commit}.`,
      'merge_conflict',
    );
  }
}

export function artifactOf({ journal }: Run, stage: string, kind: Artifact['kind']): Artifact {
  const artifact = journal.stage(stage)?.result?.artifacts.find((each) => each.kind === kind);
  if (!artifact) throw new StageFailure(`Stage '${stage}' left no ${kind}.`);
  return artifact;
}
