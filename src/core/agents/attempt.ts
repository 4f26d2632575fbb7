import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import * as path from 'node:path';
import { UserError } from '../errors';
import { LIMITS, megabytes } from '../limits';
import type { Ending } from '../process/run';
import { timerDelay } from '../wait';
import { generic } from './adapters/plain';
import { CallLog } from './call-log';
import { commandLine } from './command-line';
import { classify, failureOf, summarise } from './failure';
import { isQuotaNotice, mentionsPhrase, resetTime } from './quota';
import { type Agents, isCli } from './registry';
import { newReply, StreamReader } from './stream';
import type { Agent, AgentEvent, Ask, CliAdapter, DirectAdapter, Failure, Reply } from './types';

/** One start of an agent, and how it went. */
export interface Attempt {
  reply: Reply;
  failure?: Failure;
  exitCode?: number;
  /** The ends of what it printed. */
  stdout: string;
  stderr: string;
  resetsAt?: number;
}

interface Setting {
  agents: Agents;
  agent: Agent;
  ask: Ask;
  reply: Reply;
  log: CallLog;
}

/** What is known of a program's end before its reply is judged. */
export interface Outcome {
  exitCode?: number;
  failure?: Failure;
}

export async function attempt(
  agents: Agents,
  agent: Agent,
  request: Omit<Ask, 'scratch'>,
  logFile: string | undefined,
  emit: (event: AgentEvent) => void,
): Promise<Attempt> {
  let scratchFolder: string | undefined;
  const scratch = (name: string): string => {
    scratchFolder ??= mkdtempSync(path.join(tmpdir(), 'crewdeck-call-'));
    return path.join(scratchFolder, name);
  };
  const { adapter } = agent;
  const executable = isCli(adapter) ? agents.programOf(agent)?.file : adapter.title;
  const log = new CallLog(logFile, agents.masker, {
    cli_executable: executable,
    model: request.model,
    output_file: request.seat?.outputFile,
  });
  const setting = { agents, agent, ask: { ...request, scratch }, reply: newReply(emit), log };
  let outcome: Outcome = {};
  try {
    outcome = await (isCli(adapter) ? runCli(adapter, setting) : runDirect(adapter, setting));
  } catch (error) {
    if (!(error instanceof UserError) && !request.signal.aborted) throw error;
    const message = error instanceof Error ? error.message : '';
    outcome = {
      failure: { ...failureOf(classify(message, undefined) ?? 'provider_error', message, agent), advice: '' },
    };
  } finally {
    log.close();
    if (scratchFolder) rmSync(scratchFolder, { recursive: true, force: true });
  }
  if (request.signal.aborted) outcome.failure = failureOf('cancelled', 'Cancelled', agent);
  return judge(agent, setting.reply, outcome, log.tails);
}

async function runDirect(adapter: DirectAdapter, { agent, ask, reply, log }: Setting): Promise<Outcome> {
  const { invocation_timeout_seconds: most, invocation_idle_timeout_seconds: idle } = agent.mock
    ? { invocation_timeout_seconds: null, invocation_idle_timeout_seconds: null }
    : agent.fields;
  const timeUp = new AbortController();
  const [idleTimer, wallTimer] = [idle, most].map((seconds) =>
    seconds ? setTimeout(() => timeUp.abort(seconds), timerDelay(seconds)) : undefined,
  );
  const { emit } = reply;
  reply.emit = (event) => {
    idleTimer?.refresh();
    if (event.type === 'text') log.write('stdout', event.text);
    emit(event);
  };
  try {
    await adapter.respond({ ...ask, signal: AbortSignal.any([ask.signal, timeUp.signal]) }, reply, agent);
  } catch (error) {
    if (!timeUp.signal.aborted) throw error;
  } finally {
    for (const timer of [idleTimer, wallTimer]) clearTimeout(timer);
  }
  return timeUp.signal.aborted
    ? { failure: failureOf('timeout', `Timed out after ${timeUp.signal.reason} s`, agent) }
    : {};
}

async function runCli(adapter: CliAdapter, { agents, agent, ask, reply, log }: Setting): Promise<Outcome> {
  const program = agents.programOf(agent);
  if (!program) return { failure: { kind: 'not_installed', message: '', advice: '', ...agents.whyMissing(agent) } };
  const { runProgram, describeEnding } = await import('../process/run');
  const reader = new StreamReader(adapter, reply);
  const giveUp = new AbortController();
  const ending: Ending = await runProgram({
    ...commandLine(agent, adapter, program, ask),
    cwd: ask.cwd,
    signal: AbortSignal.any([ask.signal, giveUp.signal]),
    timeoutSeconds: agent.fields.invocation_timeout_seconds,
    idleSeconds: adapter.silent ? null : agent.fields.invocation_idle_timeout_seconds,
    stopSignal: adapter.stopSignal,
    stdoutFile: adapter.losesPipedOutput ? ask.scratch('stdout') : undefined,
    onStdout(text) {
      if (reader.overflowing) return;
      log.write('stdout', text);
      reader.push(text);
      if (reply.hopeless || reader.overflowing) giveUp.abort();
    },
    onStderr: (text) => log.write('stderr', text),
  });
  if (reader.overflowing) {
    reply.answer = '';
    return {
      failure: failureOf(
        'provider_output_limit_exceeded',
        `The answer is above the limit of ${megabytes(LIMITS.answerBytes)}.`,
        agent,
      ),
    };
  }
  reader.end();
  adapter.finish?.(ask, reply);
  if (reader.unknownTypes.size)
    log.write('stderr', `Crewdeck skipped unknown events: ${[...reader.unknownTypes].slice(0, 20).join(', ')}\n`);
  if (ending.kind === 'exit') return { exitCode: ending.code };
  if (reply.hopeless) return {};
  return {
    failure: failureOf(
      ending.kind === 'timeout' || ending.kind === 'idle' ? 'timeout' : 'provider_error',
      describeEnding(ending),
      agent,
    ),
  };
}

/** Success takes a good exit, a closing event and an answer that is one. */
export function judge(
  agent: Agent,
  reply: Reply,
  { exitCode, failure }: Outcome,
  { stdout, stderr }: { stdout: string; stderr: string },
): Attempt {
  const base = { reply, exitCode, stdout, stderr };
  if (failure) return { ...base, failure };
  const { adapter, fields } = agent;
  // Events also quote the prompt and the files that were read, which must not be mistaken for errors.
  const printed = isCli(adapter) && adapter.decode && stdout.trimStart().startsWith('{') ? '' : stdout;
  const fail = (kind: Failure['kind'], message: string, evidence: string): Attempt => {
    const isQuota = kind === 'quota_or_rate_limit' || mentionsPhrase(evidence, fields.quota_reached_on_contains);
    const resetsAt = isQuota ? (reply.error?.resetsAt ?? resetTime(evidence, Date.now())) : undefined;
    return { ...base, resetsAt, failure: failureOf(isQuota ? 'quota_or_rate_limit' : kind, message, agent, resetsAt) };
  };

  if (reply.error || exitCode) {
    const evidence = [reply.error?.message ?? '', stderr, printed].join('\n');
    const summary =
      reply.error?.message.slice(0, 1000) || summarise(stderr) || summarise(printed) || 'it printed nothing';
    const kind =
      classify(reply.error?.message ?? '', reply.error?.status) ??
      classify(evidence, undefined) ??
      (evidence.trim() ? 'provider_error' : 'unknown_provider_error');
    return fail(kind, exitCode && !reply.error ? `Exit code ${exitCode}: ${summary}` : summary, evidence);
  }
  if (!reply.done) {
    const said = summarise(stderr) || summarise(printed);
    return fail(
      classify(`${stderr}\n${printed}`, undefined) ?? 'malformed_provider_output',
      `The agent ended without finishing its answer${said && `: ${said}`}`,
      stderr,
    );
  }
  if (agent.mock) return /\S/.test(reply.answer) ? base : fail('blank_answer', 'The agent gave a blank answer.', '');
  const fromStderr = !/\S/.test(reply.answer) && adapter === generic && /\S/.test(stderr);
  const answer = fromStderr ? stderr : reply.answer;
  if (!/\S/.test(answer)) return fail('blank_answer', 'The agent gave a blank answer.', stderr);
  const isPlain = isCli(adapter) && (!adapter.decode || adapter.plainInCrewplane);
  if (
    isQuotaNotice(answer) ||
    (fromStderr && classify(stderr, undefined) === 'quota_or_rate_limit') ||
    (isPlain && mentionsPhrase(fromStderr ? stderr : printed, fields.quota_reached_on_contains))
  ) {
    return fail('quota_or_rate_limit', summarise(answer), answer.slice(-20_000));
  }
  if (fromStderr) {
    reply.answer = stderr;
    reply.emit({ type: 'notice', text: 'Nothing came on stdout, so stderr is taken as the answer.' });
  }
  return base;
}
