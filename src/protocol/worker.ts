import type { Consent } from '../core/agents/consent';
import type { AgentInfo } from '../core/agents/detect';
import type { AgentEvent } from '../core/agents/types';
import type { Preferences } from '../core/config/preferences';
import type { Completion, FileLink, Hover, Query, Rename, StageSymbol } from '../core/language/types';
import type { Comment } from '../core/plan/comments';
import type { ContextSource } from '../core/plan/context';
import type { PlanCheck } from '../core/plan/implement';
import type { PlanInfo } from '../core/plan/store';
import type { UserCommand } from '../core/plan/user-commands';
import type { PlannedFile } from '../core/plan-format/outline';
import type { RunEvent } from '../core/records/events';
import type { RunHeader, RunState, RunStatus } from '../core/records/state';
import type { StageChanges } from '../core/run/changes/changes';
import type { UndoReport, UndoRequest } from '../core/run/changes/undo';
import type { RunRequest } from '../core/run/request';
import type { Preview } from '../core/run/reuse/preview';
import type { Starter } from '../core/starters';
import type { Problem } from '../core/syntax/problems';
import type { Location } from '../core/syntax/source';
import type { Excerpt, GraphNode, Layout, LogMatch, RecordFile, Window } from './panel';

/** Names a piece of work that can be cancelled, and that the worker reports on. */
export type JobId = number;

export interface RunRef {
  root: string;
  key: string;
}

export interface ProjectRef {
  root: string;
  preferences: Partial<Preferences>;
}

export interface PlanRef {
  root: string;
  file: string;
}

export interface Inspection {
  problems: Problem[];
  name: string;
  identity: string;
  inputs: string[];
  /** All stages, imported ones too, in running order. */
  stages: (GraphNode & { mode: string; agents: string[]; location: Location })[];
  /** Those that this file declares. */
  symbols: StageSymbol[];
}

export interface LanguageApi {
  inspect(query: Query): Inspection;
  complete(query: Query, offset: number): Completion[];
  hover(query: Query, offset: number): Hover | undefined;
  definition(query: Query, offset: number): Location | undefined;
  references(query: Query, offset: number, workflowFiles: string[]): Location[];
  renameRange(query: Query, offset: number): Location | undefined;
  rename(query: Query, offset: number, newName: string, workflowFiles: string[]): Rename;
  fileLinks(query: Query): FileLink[];
  previewPrompt(query: Query, stage: string): string;
  layOut(nodes: GraphNode[]): Promise<Layout>;
}

export type RunEnd =
  | { kind: 'invalid'; problems: Problem[] }
  | { kind: 'called off' }
  | { kind: 'ran' | 'identical'; run: RunRef; status: RunStatus };

export interface RunsApi {
  run(job: JobId, request: RunRequest): Promise<RunEnd>;
  /** One of the user's own commands, as a run of one stage. */
  ask(job: JobId, project: ProjectRef, turn: { agent: string; prompt: string; effort?: string }): Promise<RunEnd>;
  previewRun(request: RunRequest): Promise<Preview | undefined>;
  stop(run: RunRef): void;
  answerGate(run: RunRef, stage: string, approved: boolean, note: string, attempt?: number): void;
  editOutput(run: RunRef, stage: string, text: string): string[];
  announceSaves(root: string, paths: string[]): void;
  changes(run: RunRef, stage: string | undefined): Promise<StageChanges>;
  undo(run: RunRef, request: UndoRequest): Promise<UndoReport>;
  applyWorktree(run: RunRef, stage: string, unsaved: string[]): Promise<string[]>;
}

export interface RecordsApi {
  /** From now on, `projectChanged` says when this project's runs or plans come and go. */
  watch(root: string): void;
  listRuns(root: string, most: number): { runs: RunHeader[]; more: boolean };
  /** The newest runs of one workflow. */
  runsOf(root: string, workflow: { name: string; identity: string }, most: number): RunHeader[];
  /** Gives the state so far; `runChanged` brings the rest. */
  follow(run: RunRef): RunState;
  unfollow(run: RunRef): void;
  pathOf(run: RunRef, file: RecordFile): string;
  readExcerpt(run: RunRef, file: RecordFile, window: Window): Excerpt | undefined;
  searchLog(run: RunRef, file: RecordFile, text: string): Promise<LogMatch[]>;
  readBlob(root: string, blob: string, inRepository: boolean): Promise<string>;
  report(run: RunRef): Promise<string>;
}

export interface PlanCall {
  agent: string;
  explore: boolean;
  effort?: string;
}

export interface PlanEnd {
  plan?: PlanInfo;
  /** The cause and the next step. */
  error?: string;
  cancelled: boolean;
  log?: string;
  masked: string[];
  discarded: string[];
  meanwhile: { paths: string[]; patch: string };
  commentsAdded?: number;
}

export interface PlanView {
  info: PlanInfo;
  comments: Comment[];
  /** `exists` is undefined for a pattern. */
  files: (PlannedFile & { exists?: boolean })[];
}

export interface PlansApi {
  describeContext(
    project: ProjectRef,
    sources: ContextSource[],
  ): Promise<{ label: string; bytes: number; masked: string[] }[]>;
  contextText(project: ProjectRef, sources: ContextSource[]): Promise<string>;
  planPrompt(project: ProjectRef, request: string, sources: ContextSource[], explore: boolean): Promise<string>;
  /** Runs the command now, so that what is shown is what will be sent. */
  captureCommand(job: JobId, project: ProjectRef, command: string): Promise<ContextSource>;
  draftPlan(
    job: JobId,
    project: ProjectRef,
    request: string,
    sources: ContextSource[],
    call: PlanCall,
  ): Promise<PlanEnd>;
  revisePlan(job: JobId, project: ProjectRef, file: string, reply: string, call: PlanCall): Promise<PlanEnd>;
  critiquePlan(job: JobId, project: ProjectRef, file: string, call: PlanCall): Promise<PlanEnd>;
  /** The same request and context, put to another agent. */
  replan(job: JobId, project: ProjectRef, file: string, call: PlanCall): Promise<PlanEnd>;
  listPlans(root: string): PlanInfo[];
  viewPlan(plan: PlanRef, text: string): PlanView;
  addComment(plan: PlanRef, comment: Omit<Comment, 'id' | 'delivered'>): void;
  updateComments(plan: PlanRef, updates: (Pick<Comment, 'id'> & Partial<Comment>)[]): void;
  removeComment(plan: PlanRef, id: string): void;
  approvePlan(plan: PlanRef): void;
  removePlan(plan: PlanRef): void;
  textBeforeRevision(plan: PlanRef): string | undefined;
  planSession(plan: PlanRef): { agent: string; sessionId?: string };
  implementationWorkflow(plan: PlanRef, agent: string): string;
  recordImplementation(plan: PlanRef, run: string): void;
  checkAgainstPlan(plan: PlanRef): Promise<PlanCheck>;
  planToWorkflow(plan: PlanRef, agent: string): string;
  userCommands(root: string): { commands: UserCommand[]; warnings: string[] };
  renderUserCommand(command: UserCommand, args: string[]): string;
}

export interface SetupApi {
  /** With `probe`, each installed agent is asked for its version and login. */
  listAgents(project: ProjectRef, probe: boolean): Promise<{ agents: AgentInfo[]; defaultAgent?: string }>;
  saveDefaultAgent(name: string): void;
  switchStarters(root: string, agent: string): string[];
  allowCommands(root: string, commands: string[]): void;
  /** The command line that reopens a session in the agent's own interface. */
  resumeCommand(project: ProjectRef, agent: string, sessionId: string): { command: string[]; path?: string };
  listStarters(): Starter[];
  newWorkflow(root: string, starter: string, name: string, agent: string): string;
}

export interface WorkerApi extends LanguageApi, RunsApi, RecordsApi, PlansApi, SetupApi {
  cancel(job: JobId, reason: string): void;
  modelText(job: JobId, text: string): void;
}

export type ConsentAnswer = 'run' | 'withhold' | 'cancel';

export interface ResumeQuestion {
  runId: string;
  changed: string[];
  stages: string[];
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
  askModel(job: JobId, request: { prompt: string; model?: string }): Promise<void>;
  cancelModel(job: JobId): void;
}
