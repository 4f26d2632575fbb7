import * as path from 'node:path';
import { posixRelative } from '../files';
import { LIMITS } from '../limits';
import type { Masker, MaskStream } from '../secrets';
import { wait } from '../wait';
import type { Copy } from '../workspace/copy';
import { attempt } from './attempt';
import { usesOwnArguments } from './command-line';
import { failureOf } from './failure';
import type { Attempt } from './judge';
import { type Agents, isCli, isGuarded } from './registry';
import { type Retry, RetryPolicy } from './retry';
import type { Access, Agent, AgentEvent, Failure, Seat, Session, Usage } from './types';
import { addUsage, type Cost, costOf } from './usage';

export interface Call {
  agent: Agent;
  prompt: string;
  access: Access;
  explore?: boolean;
  cwd: string;
  model?: string;
  effort?: string;
  maxTurns?: number;
  session?: Session;
  seat?: Seat;
  logFile?: string;
  signal: AbortSignal;
  /** For a read-only call of an agent that no flags can guard. Absent where `cwd` is disposable anyway. */
  makeCopy?(): Promise<Copy>;
  onEvent(event: AgentEvent): void;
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
  /** What it wrote in its throwaway copy. */
  discarded: string[];
}

/** Whether a later call can go on in this call's session, so that the history need not be sent again. */
export function keepsSessions(agent: Agent, access: Access): boolean {
  // A session belongs to its folder, and a throwaway copy is gone by the next call.
  const inCopy = access === 'read-only' && !isGuarded(agent);
  return isCli(agent.adapter) && agent.adapter.resumeArgs !== undefined && usesOwnArguments(agent, access) && !inCopy;
}

/** The one way to an agent, for plans, shell turns and stages alike. Everything that leaves here is masked. */
export async function callAgent(agents: Agents, call: Call): Promise<CallResult> {
  const { agent, signal } = call;
  const copy = call.access === 'read-only' && !isGuarded(agent) ? await call.makeCopy?.() : undefined;
  try {
    const masker = copy ? agents.masker.replacing(copy.root, call.cwd) : agents.masker;
    const session = keepsSessions(agent, call.access) ? call.session : undefined;
    const ask = {
      ...call,
      session,
      explore: call.explore ?? true,
      cwd: copy?.root ?? call.cwd,
      model: call.model ?? (agent.fields.default_model || undefined),
      environment: agents.environmentOf(agent),
      allowedCommands: agents.preferences.allowedCommands,
    };
    const policy = new RetryPolicy(agent);
    let spent: Usage | undefined;
    for (let attempts = 1; ; attempts++) {
      const events = maskedEvents(masker, call.onEvent);
      const last = await attempt(agents, agent, ask, call.logFile, events.emit);
      const partial = events.end();
      const cumulative = isCli(agent.adapter) && agent.adapter.cumulativeUsage;
      spent = addUsage(spent, addUsage(last.reply.usage, cumulative ? ask.session?.reported : undefined, -1));
      // A retry in the same session starts from the totals that this attempt left.
      if (ask.session && last.reply.usage) ask.session = { ...ask.session, reported: last.reply.usage };
      const retry = call.beforeRetry && policy.after(last);
      if (typeof retry === 'object') {
        await call.beforeRetry?.(
          retry,
          last.failure && { ...last.failure, message: masker.mask(last.failure.message) },
        );
        await wait(retry.seconds, signal);
        continue;
      }
      if (retry === 'exhausted')
        last.failure ??= failureOf(
          'provider_error',
          'The output still matches a retry rule, and no retries are left.',
          agent,
        );
      return { ...resultOf(call, last, partial, masker, spent), attempts, discarded: (await copy?.writes()) ?? [] };
    }
  } finally {
    await copy?.remove();
  }
}

function resultOf(
  { agent, prompt, cwd, access, session }: Call,
  { reply, failure }: Attempt,
  partial: string,
  masker: Masker,
  usage: Usage | undefined,
): Omit<CallResult, 'attempts' | 'discarded'> {
  const answer = failure ? partial : masker.mask(reply.answer);
  const estimate = agent.mock
    ? { input: 0, output: 0 }
    : { input: Math.ceil(prompt.length / 4), output: Math.ceil(answer.length / 4) };
  const reportsEdits = isCli(agent.adapter) && agent.adapter.decode;
  return {
    answer,
    failure: failure && { ...failure, message: masker.mask(failure.message) },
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

/** Masks events on their way out, also where a secret is split between two. `end` gives all the text. */
function maskedEvents(
  masker: Masker,
  listener: (event: AgentEvent) => void,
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
      if (whole.length <= LIMITS.answerBytes) whole += text;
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
          detail: masker.mask(event.detail),
          ...(event.type === 'denied' && event.command && { command: masker.mask(event.command) }),
        });
      } else if (event.type === 'notice') listener({ type: 'notice', text: masker.mask(event.text) });
      else pass(event.type, streams[event.type].push(event.text));
    },
    end() {
      flush();
      return whole;
    },
  };
}
