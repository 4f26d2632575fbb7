import type { AgentFields, MockOptions } from '../config/schema';
import type { FailureCode } from '../failure';
import type { Json } from '../json';
import type { Environment } from '../process/find';

export type Role = 'executor' | 'reviewer';
export type Access = 'read-only' | 'edit';

/** What every agent's stream is turned into. */
export type AgentEvent =
  | { type: 'text' | 'reasoning'; text: string }
  /** `operation` is Crewplane's name for it in the journal, where it has one. */
  | { type: 'notice'; text: string; operation?: string }
  /** The CLI met an error, and is trying again by itself. */
  | { type: 'retry'; text: string }
  | { type: 'tool'; name: string; detail: string }
  /** `command` is set where allowing that shell command would help. */
  | { type: 'denied'; name: string; detail: string; command?: string };

/** `input` includes both cache counts and `output` includes reasoning. What was not reported stays undefined. */
export type Usage = {
  input?: number;
  cached?: number;
  cacheWrite?: number;
  output?: number;
  reasoning?: number;
  costUsd?: number;
};

/** Enough to go on with a conversation in the agent's own session. */
export interface Session {
  id: string;
  /** The checkout that it ran in. Its history names that folder's files. */
  folder?: string;
  /** Some CLIs report running totals, from which the earlier turns must be taken off. */
  reported?: Usage;
}

/** Where in a workflow a call stands. */
export interface CallOrigin {
  stage: string;
  task: string;
  role: Role;
  round: number;
  audit?: number;
  findings: boolean;
  outputFile: string;
  inWorkspace: boolean;
}

/** Something that an agent may not do unless a person agrees. */
export interface PermissionRequest {
  tool: string;
  /** All that the person needs to judge it, such as the whole command. */
  detail: string;
  /** Set where it is a shell command, which can be allowed for the project. */
  command?: string;
}

export type PermissionAnswer = 'once' | 'always' | 'deny';

/** Resolves once a person has answered, or with `deny` where nobody can. `signal` withdraws the question. */
export type AskPermission = (request: PermissionRequest, signal: AbortSignal) => Promise<PermissionAnswer>;

/** What a stage or a plan may give a call besides its prompt. */
export interface Extras {
  /** Absolute paths of images and other files that go with the prompt. */
  attachments?: readonly string[];
  /** The names of the user's own MCP servers that it may use although it is read-only. */
  mcp?: readonly string[];
  /** Replaces the agent's own limit. Time spent waiting for a person does not count. */
  timeoutSeconds?: number;
}

/** One request, as an adapter sees it. */
export interface Ask extends Extras {
  prompt: string;
  access: Access;
  /** False forbids tools altogether. */
  explore: boolean;
  cwd: string;
  /** The user's own folder of the project, for which `cwd` may be a checkout or a copy. */
  root: string;
  /** Where `cwd` is a throwaway copy: the real folder. */
  copyOf?: string;
  environment: Environment;
  model?: string;
  effort?: string;
  maxTurns?: number;
  session?: Session;
  allowedCommands: readonly string[];
  /** Absent where nobody can be asked. */
  askPermission?: AskPermission;
  /** By tool and subject, for the whole call. Each aborts on `always`, which settles like questions that are open. */
  grants: Map<string, AbortController>;
  origin?: CallOrigin;
  signal: AbortSignal;
  /** A path in a private folder that lasts for this attempt. */
  scratch(name: string): string;
}

/** What an adapter has understood of a reply so far. */
export interface Reply {
  answer: string;
  /** The closing event of a successful turn was seen. */
  done: boolean;
  /** What the CLI is still at work on although a turn has closed, such as a sub-agent in the background. */
  pending: Set<string>;
  error?: { message: string; status?: number; resetsAt?: number; code?: FailureCode };
  /** The 401s that the CLI has retried since the model last answered. */
  refusals: string[];
  /** For a CLI whose closing event gives only its last message: what else of this turn may belong to the answer. */
  turn?: { closed: string; said: string; isRemark: boolean };
  usage?: Usage;
  sessionId?: string;
  /** The files that the agent says it changed. */
  edited: Set<string>;
  /** Tool calls by id, until their results come. */
  tools: Map<string, { name: string; input: Json }>;
  emit(event: AgentEvent): void;
}

/** The way to a program that is talked to while it runs, in lines of JSON. */
export interface Channel {
  /** What it prints, until it ends. */
  lines: AsyncIterable<string>;
  send(message: object): void;
  /** Whether a person allows it, or undefined once withdrawn. `always` holds for the tool's requests on this `subject`. */
  permit(request: PermissionRequest, subject: string, withdrawn: AbortSignal): Promise<boolean | undefined>;
}

export interface Dialogue {
  /** Added to the program's arguments. */
  args: string[];
  /** It would serve further prompts, so it is ended after this one, and its exit code says nothing. */
  isServer?: boolean;
  /** Sends the prompt and answers the program. Its stdin is closed after this. */
  hold(channel: Channel): Promise<void>;
}

export interface Launch {
  args: string[];
  /** Laid over the environment; undefined removes a variable. */
  environment?: Environment;
  /** Replaces the prompt on stdin. */
  input?: string;
}

export interface Ended {
  ask: Ask;
  stderr: string;
  exitCode?: number;
  /** What the CLI prints when started again with these arguments. Empty where that fails. */
  query(args: string[]): Promise<string>;
}

/** Where an agent is started. `folders` is the project's root and all above it. */
export interface Surroundings {
  folders: string[];
  home: string;
  environment: Environment;
  /** Empty where the file cannot be read. */
  read(file: string): string;
}

/** What shapes an agent's answers besides its prompt and the code. Files that do not exist may be listed. */
export interface Influences {
  /** Files, or folders of them, that count whole and with what they import. */
  instructions?: string[];
  /** CLIs also keep notes of their own in these files, so only what `pick` gives counts. */
  settings?: { files: string[]; pick(text: string): unknown[] }[];
  /** The names of those that choose the model or the provider. A renewed key changes no answer, so none is named. */
  variables?: RegExp;
}

interface AdapterBase {
  title: string;
  influences?(surroundings: Surroundings): Influences;
  /** It cannot change files when asked not to: by tested flags, or because it has no tools. */
  guarded: boolean;
  /** It can read and edit the project by itself. */
  hasTools: boolean;
  reportsCost?: boolean;
  takesEffort?: boolean;
  /** Whether it sends this attachment by its own means. `withExtras` deals with the others. */
  takesAttachment?(file: string): boolean;
  /** It can start the MCP servers that a read-only call names, and no others. */
  takesMcp?: boolean;
  install?: string;
  login?: string;
}

export interface CliAdapter extends AdapterBase {
  program: string;
  /** Its read-only flags restrain the model, though not all that a project can start. So it gets them and a copy. */
  partlyGuarded?: boolean;
  /** The arguments of the built-in agent. */
  launch(ask: Ask): Launch | Promise<Launch>;
  /** What is added to a config entry's own arguments, after `extra_args`, so that it streams. */
  streamArgs?(ask: Ask): string[];
  /** What a config entry needs besides its `own` arguments, so that the user's rules hold in a checkout or a copy. */
  keepRules?(ask: Ask, own: readonly string[]): Launch;
  effortArgs?(effort: string): string[];
  /** Changes to the prompt and environment that hold for built-in and configured agents alike. */
  prepare?(ask: Ask): Pick<Launch, 'input' | 'environment'>;
  /** Takes one line of JSON and says whether it was understood. Without it, stdout is the answer. */
  decode?(event: Json, reply: Reply): boolean;
  /** Where it gives one, that takes the place of the prompt on stdin. */
  dialogue?(ask: Ask, reply: Reply): Promise<Dialogue | undefined>;
  /** Runs once the program has ended. */
  finish?(reply: Reply, ended: Ended): void | Promise<void>;
  /** Arguments that reopen a session in the CLI's own interface. Without it, there are no sessions. */
  resumeArgs?(sessionId: string): string[];
  loginCheck?: { args: string[]; loggedIn(exitCode: number, environment: Environment): boolean | undefined };
  /** Variables that take the place of a subscription login. */
  billingVariables?: string[];
  cumulativeUsage?: boolean;
  /** Crewplane reads this CLI as plain text, so a wrapper that prints no events still answers. */
  plainInCrewplane?: boolean;
  losesPipedOutput?: boolean;
  /** It prints nothing until it is done, so silence means nothing. */
  silent?: boolean;
  stopSignal?: NodeJS.Signals;
}

export interface DirectAdapter extends AdapterBase {
  respond(ask: Ask, reply: Reply, agent: Agent, log: (line: object) => void): Promise<void>;
}

export type Adapter = CliAdapter | DirectAdapter;

export interface Agent {
  name: string;
  adapter: Adapter;
  /** The config entry, or the defaults of a built-in agent. */
  fields: AgentFields;
  builtIn: boolean;
  /** Set where the mock answers in this agent's place. */
  mock?: MockOptions;
}
