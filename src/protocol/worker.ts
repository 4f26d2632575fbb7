import type { Failure } from '../core/failure';
import type * as branches from '../core/service/branches';
import type * as changes from '../core/service/changes';
import type { StartOptions } from '../core/service/choose-run';
import type { ConsentAnswer, ResumeQuestion } from '../core/service/client';
import type { GateReply } from '../core/service/control';
import type * as history from '../core/service/history';
import type * as language from '../core/service/language';
import type {
  AgentEvent,
  Consent,
  ContextSource,
  PermissionAnswer,
  Preview,
  Problem,
  ProjectRef,
  RunEvent,
  RunRef,
  RunRequest,
  RunState,
  RunStatus,
} from '../core/service/model';
import type { PlanCall, PlanEnd } from '../core/service/plan-calls';
import type * as plans from '../core/service/plans';
import type * as prompts from '../core/service/prompts';
import type { ResumeOptions } from '../core/service/runs';
import type * as setup from '../core/service/setup';
import type { Excerpt, GraphNode, Layout, LogMatch, RecordFile, Window } from './panel';

export type { Inspection } from '../core/service/language';
export type { PlanRef, PlanView } from '../core/service/plans';
export type { PlanCall, PlanEnd, ProjectRef, RunRef };

/** Names a piece of work that can be cancelled, and that the worker reports on. */
export type JobId = number;

/** Only an error's message and cause cross between threads, so its code travels in the cause. */
export interface WorkerErrorCause {
  code: Failure['code'];
  /** Set for an error that nobody foresaw. */
  stack?: string;
}

export type RunEnd =
  | { kind: 'invalid'; problems: Problem[] }
  | { kind: 'called off' }
  | { kind: 'elsewhere'; run: RunRef }
  | { kind: 'ran' | 'identical'; run: RunRef; status: RunStatus };

/** A job that runs in the worker lasts through the run's pauses, since the worker is its owner until it ends. */
export interface RunsApi {
  start(job: JobId, project: ProjectRef, request: RunRequest, options: StartOptions): Promise<RunEnd>;
  resume(job: JobId, project: ProjectRef, key: string, options: ResumeOptions): Promise<RunEnd>;
  answer(job: JobId, project: ProjectRef, key: string, gate: string, reply: GateReply): Promise<RunEnd>;
  /** One of the user's own commands, as a run of one stage. */
  ask(job: JobId, project: ProjectRef, turn: { agent: string; request: string; effort?: string }): Promise<RunEnd>;
  previewStart(project: ProjectRef, request: RunRequest): Promise<Preview | undefined>;
  stop(run: RunRef): Promise<void>;
  answerPermission(run: RunRef, id: string, answer: PermissionAnswer): Promise<unknown>;
}

export interface RecordsApi {
  /** From now on, `projectChanged` says when this project's runs or plans come and go. */
  watch(root: string): void;
  /** Gives the state so far; `runChanged` brings the rest. */
  follow(run: RunRef): RunState;
  unfollow(run: RunRef): void;
  readExcerpt(run: RunRef, file: RecordFile, window: Window): Excerpt | undefined;
  searchLog(run: RunRef, file: RecordFile, text: string): Promise<LogMatch[]>;
}

export interface PlanCallsApi {
  callPlanner(job: JobId, project: ProjectRef, call: PlanCall): Promise<PlanEnd>;
  /** Runs the command now, so that what is shown is what will be sent. */
  captureCommand(job: JobId, project: ProjectRef, command: string): Promise<ContextSource>;
}

/** The parts of the service that take and give plain data, and so cross to the worker as they are. */
export type ServiceApi = typeof plans &
  typeof branches &
  Omit<typeof language, 'Topology'> &
  Pick<
    typeof changes,
    'beginSave' | 'beginEditorAction' | 'endEditorAction' | 'changes' | 'readBlob' | 'undo' | 'apply' | 'editOutput'
  > &
  Pick<typeof history, 'listRuns' | 'runsOf' | 'pathOf' | 'report'> &
  Pick<typeof prompts, 'loadUserCommands' | 'commandTurn'> &
  Omit<typeof setup, 'connectEditorModel'>;

export interface WorkerApi extends ServiceApi, RunsApi, RecordsApi, PlanCallsApi {
  layOut(nodes: GraphNode[]): Promise<Layout>;
  cancel(job: JobId, reason: string): void;
  modelText(job: JobId, text: string): void;
}

/** What the worker may ask of the extension host. */
export interface HostApi {
  askConsent(root: string, consent: Consent): Promise<ConsentAnswer>;
  askToResume(question: ResumeQuestion): Promise<boolean | undefined>;
  runStarted(job: JobId, run: RunRef): void;
  /** With `state`, the run changed in a way that no event tells, or by more than is worth sending. */
  runChanged(run: RunRef, events: RunEvent[], state?: RunState): void;
  projectChanged(root: string): void;
  agentEvents(job: JobId, events: AgentEvent[]): void;
  /** Gives the text that the revision replaced, or nothing if the plan is not open. */
  revisePlan(file: string, sent: string, revised: string): Promise<string | undefined>;
  askModel(job: JobId, request: { prompt: string; model?: string }): Promise<void>;
  cancelModel(job: JobId): void;
}
