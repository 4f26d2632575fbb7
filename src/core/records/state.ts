import type { Session } from '../agents/types';
import type { Budget } from '../workflow/schema';
import type { Checkpoint } from '../workspace/checkpoints';
import type { ChangeSet, Commits, Included, StageResult } from './events';

/** `interrupted` is a run whose engine died. */
export type RunStatus = 'running' | 'paused' | 'succeeded' | 'failed' | 'cancelled' | 'interrupted';
export type StageStatus =
  'pending' | 'running' | 'waiting' | 'succeeded' | 'skipped' | 'failed' | 'blocked' | 'cancelled';

export interface Notice {
  level: string;
  message: string;
}

export interface CallState {
  task: string;
  agent: string;
  role: string;
  model?: string;
  attempt: number;
  audit?: number;
  round: number;
  status: 'running' | 'succeeded' | 'failed' | 'cancelled';
  mock: boolean;
  replayed: boolean;
  startedAt: number;
  endedAt?: number;
  /** Paths within the run's folder, so that a record opens wherever the project has moved. */
  files: { output: string; log?: string; prompt?: string; activity?: string };
  error?: string;
  advice?: string;
  /** Undefined where unknown, which is not the same as zero. */
  tokens?: { input: number; cached?: number; output: number };
  estimatedTokens?: number;
  costUsd?: number;
  retry?: { at: number; reason: string };
  verdict?: { approved: boolean; word?: string };
  denied: { tool: string; detail: string; command?: string }[];
  answerSha256?: string;
  stateAfter?: string;
  session?: Session;
}

export interface StageState {
  id: string;
  mode: string;
  needs: string[];
  agents: string[];
  mock: boolean;
  worktree?: string;
  /** The foreach stage that added it. */
  group?: string;
  /** The stages that this foreach stage added. */
  instances?: string[];
  status: StageStatus;
  /** How often it was started in this run. */
  attempt: number;
  key?: string;
  included?: Included;
  startedAt?: number;
  endedAt?: number;
  calls: CallState[];
  notices: Notice[];
  error?: string;
  cause?: 'call' | 'review' | 'other';
  result?: StageResult;
  reusedFrom?: string;
  /** Something it needs was edited after it ran. */
  outdated?: boolean;
  /** Its place in the run's checkpoints: the user's saves before it began, and the checkpoint at its end. */
  savesAtStart: number;
  checkpointAtStart?: number;
  checkpointAtEnd?: number;
  changeSets: string[];
  gate?: { textFile: string; answer?: { approved: boolean; note: string } };
  /** What its next prompt gains: notes, or the output of a failed command. */
  feedback: string[];
  /** In a worktree, the edits that its next attempt goes on from. */
  keptWork?: Commits;
  timesSentBack: number;
}

export interface RunHeader {
  key: string;
  id: string;
  name: string;
  /** The workflow's path within the project. */
  identity: string;
  status: RunStatus;
  startedAt: number;
  endedAt?: number;
  mock: boolean;
  /** Running it again should use the mock, whatever agents the workflow names by then. */
  mockAsked: boolean;
  planOnly: boolean;
  /** Crewplane left it. */
  foreign: boolean;
}

export interface RunState extends RunHeader {
  error?: string;
  pause?: { reason: 'gate' | 'budget'; message: string };
  budget: Budget;
  /** Running time before the latest start; pauses do not count. */
  earlierMilliseconds: number;
  lastStartedAt: number;
  /** In the order they run. */
  stages: Map<string, StageState>;
  /** Each with the number of saves by the user up to then. */
  checkpoints: { checkpoint: Checkpoint; saves: number }[];
  changeSets: Map<string, ChangeSet>;
  notices: Notice[];
}

export interface Spent {
  /** Undefined where no call said. */
  tokens?: number;
  usd?: number;
  /** Some calls did not say, so the figures are lower bounds. */
  incomplete: boolean;
}

export function spentBy(stages: Iterable<StageState>): Spent {
  const spent: Spent = { incomplete: false };
  for (const { calls } of stages) {
    for (const { tokens, costUsd, replayed, role, status } of calls) {
      if (replayed || role === 'command' || status === 'running') continue;
      if (tokens) spent.tokens = (spent.tokens ?? 0) + tokens.input + tokens.output;
      if (costUsd !== undefined) spent.usd = (spent.usd ?? 0) + costUsd;
      spent.incomplete ||= !tokens || costUsd === undefined;
    }
  }
  return spent;
}

export function isFinished({ status }: StageState): boolean {
  return status === 'succeeded' || status === 'skipped';
}

export function latestCalls(stage: StageState): CallState[] {
  return stage.calls.filter((call) => call.attempt === stage.attempt);
}

export function awaitsAnswer({ status, gate }: StageState): boolean {
  return status === 'waiting' && !gate?.answer;
}

export function waitingGates(run: RunState): StageState[] {
  return [...run.stages.values()].filter(awaitsAnswer);
}

/** A paused run with such a gate can go on. */
export function hasAnsweredGate(run: RunState): boolean {
  return [...run.stages.values()].some(({ status, gate }) => status === 'waiting' && gate?.answer);
}

/** Whether it takes their rounds to tell these calls apart. */
export function areInRounds(calls: readonly CallState[]): boolean {
  return calls.some(({ round, role }) => round !== 1 || role === 'reviewer');
}
