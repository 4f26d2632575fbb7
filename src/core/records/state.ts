import type { PermissionAnswer, PermissionRequest, Session } from '../agents/types';
import { UserError } from '../errors';
import type { FailureCode } from '../failure';
import { didYouMean, listSome } from '../text';
import type { Budget } from '../workflow/schema';
import type { ChangeSet } from '../workspace/change-set';
import type { Checkpoint } from '../workspace/checkpoints';
import type { Commits, Included, RunFacts, StageResult } from './events';
import type { Amendment, BudgetName, RunRequest, Steering } from './request';

/** `interrupted` is a run whose engine died. */
export type RunStatus = 'running' | 'paused' | 'succeeded' | 'failed' | 'cancelled' | 'interrupted';
export type StageStatus =
  'pending' | 'running' | 'waiting' | 'succeeded' | 'skipped' | 'failed' | 'blocked' | 'cancelled';

export interface Notice {
  level: string;
  message: string;
}

export interface Permission extends PermissionRequest {
  /** Such as `build:2`. */
  id: string;
  answer?: PermissionAnswer;
  by?: string;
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
  /** Undefined where unknown, which is not the same as zero. */
  tokens?: { input: number; cached?: number; output: number };
  estimatedTokens?: number;
  costUsd?: number;
  /** The cost rests on a guess at the tokens. */
  estimated?: boolean;
  retry?: { at: number; reason: string };
  verdict?: { approved: boolean; word?: string };
  denied: { tool: string; detail: string; command?: string }[];
  /** What it has asked a person for. */
  permissions?: Permission[];
  answerSha256?: string;
  stateAfter?: string;
  session?: Session;
}

export interface GateAnswer {
  approved: boolean;
  note: string;
  by?: string;
  /** The project when it was approved. */
  code?: Checkpoint;
}

export interface StageState {
  id: string;
  mode: string;
  needs: string[];
  agents: string[];
  mock: boolean;
  worktree?: string;
  sendsBackTo?: string;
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
  failureCode?: FailureCode;
  result?: StageResult;
  reusedFrom?: string;
  /** Something that it needs was edited or run again after it ran. */
  outdated?: boolean;
  /** Its place in the run's checkpoints: the user's saves before it began, and the checkpoint at its end. */
  savesAtStart: number;
  checkpointAtStart?: number;
  checkpointAtEnd?: number;
  changeSets: string[];
  gate?: { textFile: string; commands?: Record<string, string>; code?: Checkpoint; answer?: GateAnswer };
  /** It is a gate or check that had finished and runs once more. Its `result` stands meanwhile. */
  repeated?: boolean;
  /** What its next prompt gains: notes, or the output of a failed command. */
  feedback: string[];
  /** The sessions that its executors can go on in, and how much of `feedback` those have heard. */
  sessions?: { key: string; byTask: Record<string, Session>; heard: number };
  permissionsAsked?: number;
  /** The edits of its latest attempt could not be merged, so its finished calls no longer count. */
  isSetAside?: boolean;
  /** In a worktree, the edits that its next attempt goes on from. */
  keptWork?: Commits;
  timesSentBack: number;
}

/** What a list says of a run, besides its status. */
export interface Glance {
  /** The stage that needs a person, or else is at work or failed. */
  stage?: string;
  usd?: number;
  discarded?: boolean;
}

export interface RunHeader {
  /** As of its last end. A run's state has the latest: see `glanceAt`. */
  glance?: Glance;
  key: string;
  id: string;
  /** What the user called the run. */
  name?: string;
  /** Set where it works on a branch of its own. */
  branch?: string;
  /** The workflow's name. */
  workflow: string;
  /** The workflow's path within the project. */
  identity: string;
  status: RunStatus;
  startedAt: number;
  endedAt?: number;
  /** When it last worked or was answered. */
  activeAt: number;
  /** Its running time up to its latest end. Pauses do not count. */
  milliseconds: number;
  mock: boolean;
  background: boolean;
  /** The key of the unfinished run that it went on from. */
  retryOf?: string;
  planOnly: boolean;
  /** Crewplane left it. */
  foreign: boolean;
}

export interface Pause {
  /** `only`: the one stage that was asked for has finished, and others are left. */
  reason: 'gate' | 'budget' | 'only';
  message: string;
  budget?: BudgetName;
}

export interface BranchState {
  /** The checkout's files once it was set up. */
  startTree?: string;
  /** Its files before and after each time that set-up commands ran. */
  setups?: { before: string; after: string }[];
  /** Its files and its commit when the run last looked. */
  tree?: string;
  head?: string;
  /** All of the work is in `head`. */
  isCommitted?: boolean;
  /** The latest commit that the branch got from elsewhere. */
  foreignCommit?: string;
  isDiscarded?: boolean;
}

export interface RunState extends RunHeader {
  request: RunRequest;
  facts: RunFacts;
  error?: string;
  cancelReason?: string;
  pause?: Pause;
  /** What another process has asked of the run's owner, until the owner acts on it. */
  stopRequested?: boolean;
  resumeRequest?: { ticket: string; amendment: Amendment };
  /** The request that the latest start answered. */
  ticket?: string;
  /** What the latest start was steered by. */
  steering?: Steering;
  budget: Budget;
  lastStartedAt: number;
  /** In the order they run. */
  stages: Map<string, StageState>;
  /** Each with the number of changes by others up to then, and the first few files that they added to that. */
  checkpoints: { checkpoint: Checkpoint; saves: number; saved: string[] }[];
  /** The latest of them up to which changes are recorded. */
  recordedUpTo: number;
  changeSets: Map<string, ChangeSet>;
  branchState?: BranchState;
  /** What applying a branch run has changed in the project. Its `changeSets` are those of its checkout. */
  applied: Map<string, ChangeSet>;
  notices: Notice[];
}

export interface Spent {
  /** Undefined where no call said. */
  tokens?: number;
  usd?: number;
  /** Some calls did not say, so the figures are lower bounds. */
  incomplete: boolean;
  estimated?: boolean;
}

export function spentBy(stages: Iterable<StageState>): Spent {
  const spent: Spent = { incomplete: false };
  for (const { calls } of stages) {
    for (const { tokens, costUsd, estimated, replayed, role, status } of calls) {
      if (replayed || role === 'command' || status === 'running') continue;
      if (tokens) spent.tokens = (spent.tokens ?? 0) + tokens.input + tokens.output;
      if (costUsd !== undefined) spent.usd = (spent.usd ?? 0) + costUsd;
      if (estimated) spent.estimated = true;
      spent.incomplete ||= !tokens || costUsd === undefined;
    }
  }
  return spent;
}

export function stageOf(run: RunState, id: string): StageState {
  const stage = run.stages.get(id);
  if (stage) return stage;
  const ids = [...run.stages.keys()];
  throw new UserError(`Run ${run.id} has no stage '${id}'. ${didYouMean(id, ids, `It has: ${listSome(ids, 10)}.`)}`);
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

export interface OpenPermission extends Permission {
  stage: string;
  task: string;
  agent: string;
}

export function permissionsOpenIn({ id: stage, status, calls }: StageState): OpenPermission[] {
  if (status !== 'running') return [];
  return calls.flatMap(({ status, permissions = [], task, agent }) =>
    status === 'running' ? permissions.flatMap((each) => (each.answer ? [] : { ...each, stage, task, agent })) : [],
  );
}

export function openPermissions(run: Pick<RunState, 'stages'>): OpenPermission[] {
  return [...run.stages.values()].flatMap(permissionsOpenIn);
}

/** The call whose session a terminal can reopen. A session belongs to its folder, and only the run's own checkout stays. */
export function reopenableCall({ facts: { branch } }: RunState, stage: StageState): CallState | undefined {
  const call = latestCalls(stage).findLast(({ session, role }) => session && role === 'executor');
  const isInOwn =
    !branch || `${call?.session?.folder}/`.replaceAll('\\', '/').startsWith(`${branch.top.replaceAll('\\', '/')}/`);
  return stage.worktree === undefined && isInOwn ? call : undefined;
}

export function needsPerson(run: RunState): boolean {
  return waitingGates(run).length > 0 || openPermissions(run).length > 0 || run.pause?.reason === 'budget';
}

export function glanceAt(run: RunState): Glance {
  const stages = [...run.stages.values()];
  const stage =
    stages.find((each) => awaitsAnswer(each) || permissionsOpenIn(each).length) ??
    stages.find(({ status }) => status === 'running') ??
    stages.find(({ status }) => status === 'failed');
  return { stage: stage?.id, usd: spentBy(stages).usd, discarded: run.branchState?.isDiscarded };
}

/** A paused run with such a gate can go on. */
export function answeredGates(run: RunState): StageState[] {
  return [...run.stages.values()].filter(({ status, gate }) => status === 'waiting' && gate?.answer);
}

/** A killed run is over, unless its gates still ask for an answer. */
export function canStop(run: RunState): boolean {
  return run.status === 'running' || run.status === 'paused' || waitingGates(run).length > 0;
}

/** A single question has no workflow to load again, Crewplane's runs no request, and a discarded run no checkout. */
export function canResume({ identity, foreign, glance, branchState }: RunHeader & Partial<RunState>): boolean {
  return identity !== '' && !foreign && !glance?.discarded && !branchState?.isDiscarded;
}

/** Each run with the unfinished ones that it went on from, newest first. Those have no place of their own in a list. */
export function withRetriesFolded(headers: readonly RunHeader[]): { run: RunHeader; earlier: RunHeader[] }[] {
  const unfinished = headers.filter(({ status }) => ['failed', 'cancelled', 'interrupted'].includes(status));
  const unclaimed = new Map(unfinished.map((header) => [header.key, header]));
  const folded = new Set<RunHeader>();
  return headers.flatMap((run) => {
    if (folded.has(run)) return [];
    unclaimed.delete(run.key);
    const earlier: RunHeader[] = [];
    for (let next = unclaimed.get(run.retryOf ?? ''); next; next = unclaimed.get(next.retryOf ?? '')) {
      unclaimed.delete(next.key);
      folded.add(next);
      earlier.push(next);
    }
    return [{ run, earlier }];
  });
}

export function isUnapproved({ result, failureCode }: StageState): boolean {
  return Boolean(result?.not_approved) || failureCode === 'not_approved';
}

/** Whether it takes their rounds to tell these calls apart. */
export function areInRounds(calls: readonly CallState[]): boolean {
  return calls.some(({ round, role }) => round !== 1 || role === 'reviewer');
}

export function hasWorkInWorktrees({ stages }: RunState): boolean {
  return [...stages.values()].some(({ result }) => result?.commits?.before !== result?.commits?.after);
}

/** Some of a branch run's work was brought into the project, and has not been undone there. */
export function isApplied({ applied }: RunState): boolean {
  return [...applied.values()].some(({ undone }) => !undone?.length);
}
