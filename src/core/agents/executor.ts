import type { Failure } from '../failure';
import type { Exit } from '../process/run';
import type { CallResult } from './call';
import type { Retry } from './retry';
import type { Access, AgentEvent, AskPermission, CallOrigin, Extras, Session } from './types';

/** An answer is written as it comes, so that a view can follow it and a failure keeps it. */
export interface OutputFiles {
  answer: string;
  activity: string;
  log?: string;
}

export interface AgentCall extends Extras {
  agent: string;
  prompt: string;
  access: Access;
  cwd: string;
  /** Where `cwd` is a throwaway copy: the real folder. */
  copyOf?: string;
  model?: string;
  effort?: string;
  maxTurns?: number;
  session?: Session;
  origin?: CallOrigin;
  files: OutputFiles;
}

export interface AgentOutcome extends Omit<CallResult, 'answer'> {
  answerSha256: string;
}

export interface CommandCall {
  /** A string runs in the shell, a list without one. */
  command: string | readonly string[];
  cwd: string;
  variables?: Record<string, string>;
  timeoutSeconds?: number;
  files: { answer?: string; log: string };
}

export interface CommandOutcome {
  exit: Exit;
  /** The end of what it printed, which says how it went. */
  tail: string;
}

export interface CallListener {
  signal: AbortSignal;
  emit(event: AgentEvent): void;
  /** Absent for a call that may only read. */
  ask?: AskPermission;
  /** Without it there are no retries. */
  beforeRetry?(retry: Retry, failure: Failure | undefined): Promise<void>;
}

/**
 * Carries out the calls of a run. Requests, events and outcomes are plain data, and answers pass as files,
 * so nothing on the other side need share this process. All that comes back is masked.
 */
export interface Executor {
  callAgent(call: AgentCall, listener: CallListener): Promise<AgentOutcome>;
  runCommand(call: CommandCall, signal: AbortSignal): Promise<CommandOutcome>;
}
