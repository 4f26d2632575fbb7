import * as path from 'node:path';
import type { Failure } from '../failure';
import { posixRelative } from '../files';
import { LIMITS } from '../limits';
import type { Masker, MaskStream } from '../secrets';
import { wait } from '../wait';
import { attempt } from './attempt';
import { usesOwnArguments } from './command-line';
import { failureOf } from './failure';
import type { Attempt } from './judge';
import type { Project } from './open-project';
import { isAcp, isCli, isGuarded } from './registry';
import { type Retry, RetryPolicy } from './retry';
import type { Access, Agent, AgentEvent, AskPermission, CallOrigin, Extras, Session, Usage } from './types';
import { addUsage, type Cost, costOf } from './usage';

export interface Call extends Extras {
  agent: Agent;
  prompt: string;
  access: Access;
  explore?: boolean;
  cwd: string;
  /** Where `cwd` is a throwaway copy: the real folder, which paths in the answer are made to name. */
  copyOf?: string;
  model?: string;
  effort?: string;
  maxTurns?: number;
  session?: Session;
  origin?: CallOrigin;
  logFile?: string;
  signal: AbortSignal;
  onEvent(event: AgentEvent): void;
  askPermission?: AskPermission;
  /** Without it there are no retries: nobody wants a plan to sit out a quota. */
  beforeRetry?(retry: Retry, failure: Failure | undefined): Promise<void>;
}

export interface CallResult {
  /** After a failure, as much as had come. */
  answer: string;
  failure?: Failure;
  attempts: number;
  usage?: Usage;
  estimatedTokens: number;
  cost: Cost;
  session?: Session;
  /** Paths from `cwd`. Undefined where the agent does not report its edits. */
  edited?: string[];
  /** It timed out for printing nothing. */
  idle?: boolean;
}

/** How the CLIs say that they no longer have a session. */
const NO_SUCH_SESSION = /session|conversation|thread|rollout/i;

/** Whether a later call can go on in this call's session, so that the history need not be sent again. */
export function keepsSessions(agent: Agent, access: Access): boolean {
  // A session belongs to its folder, and a throwaway copy is gone by the next call.
  const inCopy = access === 'read-only' && !isGuarded(agent);
  const hasSessions = isAcp(agent) || (isCli(agent.adapter) && agent.adapter.resumeArgs !== undefined);
  return hasSessions && usesOwnArguments(agent, access) && !inCopy;
}

/** The one way to an agent, for plans, shell turns and stages alike. Everything that leaves here is masked. */
export async function callAgent(project: Project, call: Call): Promise<CallResult> {
  const { agent, signal } = call;
  const masker = call.copyOf ? project.masker.replacing(call.cwd, call.copyOf) : project.masker;
  const ask = {
    ...call,
    root: project.root,
    session: keepsSessions(agent, call.access) ? call.session : undefined,
    explore: call.explore ?? true,
    model: call.model ?? (agent.fields.default_model || undefined),
    environment: project.agents.environmentOf(agent),
    allowedCommands: project.preferences.allowedCommands,
    grants: new Map<string, AbortController>(),
    askPermission: call.access === 'edit' ? maskedRequests(masker, call.askPermission) : undefined,
  };
  const policy = new RetryPolicy(agent);
  // What such a program prints is its answer, which is then not held twice.
  const isPlain = isCli(agent.adapter) && !agent.adapter.decode;
  let spent: Usage | undefined;
  for (let attempts = 1; ; attempts++) {
    const events = maskedEvents(masker, call.onEvent, !isPlain);
    const last = await attempt(project, agent, ask, call.logFile, events.emit);
    const partial = events.end() || (isPlain && last.failure ? masker.mask(last.reply.answer) : '');
    const cumulative = isCli(agent.adapter) && agent.adapter.cumulativeUsage;
    spent = addUsage(spent, addUsage(last.reply.usage, cumulative ? ask.session?.reported : undefined, -1));
    // A retry in the same session starts from the totals that this attempt left.
    if (ask.session && last.reply.usage) ask.session = { ...ask.session, reported: last.reply.usage };
    const retry = call.beforeRetry && policy.after(last);
    if (typeof retry === 'object') {
      await call.beforeRetry?.(retry, last.failure && { ...last.failure, message: masker.mask(last.failure.message) });
      await wait(retry.seconds, signal);
      continue;
    }
    if (retry === 'exhausted')
      last.failure ??= failureOf(
        'provider_error',
        'The output still matches a retry rule, and no retries are left.',
        agent,
      );
    if (ask.session && !partial && last.failure && NO_SUCH_SESSION.test(last.failure.message))
      last.failure.code = 'session_lost';
    return { ...resultOf(call, last, partial, masker, spent), attempts };
  }
}

function resultOf(
  { agent, prompt, cwd, access, session }: Call,
  { reply, failure, idle }: Attempt,
  partial: string,
  masker: Masker,
  usage: Usage | undefined,
): Omit<CallResult, 'attempts'> {
  const answer = failure ? partial : masker.mask(reply.answer);
  const estimate = agent.mock
    ? { input: 0, output: 0 }
    : { input: Math.ceil(prompt.length / 4), output: Math.ceil(answer.length / 4) };
  const reportsEdits = isCli(agent.adapter) && agent.adapter.decode;
  return {
    answer,
    failure: failure && { ...failure, message: masker.mask(failure.message) },
    idle,
    usage,
    estimatedTokens: estimate.input + estimate.output,
    cost: costOf(usage, agent.mock ? {} : agent.fields.pricing, estimate),
    session:
      reply.sessionId && (keepsSessions(agent, access) || isGuarded(agent))
        ? {
            id: reply.sessionId,
            reported: reply.usage ?? (reply.sessionId === session?.id ? session.reported : undefined),
          }
        : undefined,
    edited: reportsEdits ? [...reply.edited].map((file) => posixRelative(cwd, path.resolve(cwd, file))) : undefined,
  };
}

/** A command with a mask in it is not the one that would run, so it cannot be allowed for the project. */
function maskedRequests(masker: Masker, ask: AskPermission | undefined): AskPermission | undefined {
  if (!ask) return undefined;
  return ({ tool, detail, command }, signal) => {
    const isWhole = command !== undefined && masker.mask(command) === command;
    return ask({ tool: masker.mask(tool), detail: masker.mask(detail), ...(isWhole && { command }) }, signal);
  };
}

/** Masks events on their way out, also where a secret is split between two. With `keepsText`, `end` gives all the text. */
function maskedEvents(
  masker: Masker,
  listener: (event: AgentEvent) => void,
  keepsText: boolean,
): { emit(event: AgentEvent): void; end(): string } {
  const streams: Record<'text' | 'reasoning', MaskStream> = { text: masker.stream(), reasoning: masker.stream() };
  let whole = '';
  let afterTool = false;
  let inParagraph = false;
  const pass = (type: 'text' | 'reasoning', masked: string): void => {
    if (!masked) return;
    const text = type === 'text' && afterTool && inParagraph ? `\n\n${masked}` : masked;
    if (type === 'text') {
      [afterTool, inParagraph] = [false, !text.endsWith('\n\n')];
      if (keepsText && whole.length <= LIMITS.answerBytes) whole += text;
    }
    listener({ type, text });
  };
  const flush = (): void => {
    for (const type of ['reasoning', 'text'] as const) pass(type, streams[type].flush());
  };
  return {
    emit(event) {
      if (event.type === 'tool' || event.type === 'denied') {
        flush();
        afterTool = true;
        listener({
          ...event,
          name: masker.mask(event.name),
          detail: masker.mask(event.detail),
          ...(event.type === 'denied' && event.command && { command: masker.mask(event.command) }),
        });
      } else if (event.type === 'notice' || event.type === 'retry')
        listener({ ...event, text: masker.mask(event.text) });
      else pass(event.type, streams[event.type].push(event.text));
    },
    end() {
      flush();
      return whole;
    },
  };
}
