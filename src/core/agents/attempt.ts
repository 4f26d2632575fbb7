import * as path from 'node:path';
import { UserError } from '../errors';
import { LIMITS, megabytes } from '../limits';
import { describeExit, type Exit, runProgram } from '../process/run';
import { makeScratch, type Scratch } from '../process/scratch';
import { TimeLimits } from '../process/time-limits';
import { CallLog } from './call-log';
import { commandLine, queryCli } from './command-line';
import { withExtras } from './extras';
import { classify, failureOf } from './failure';
import { type Attempt, judge, type Outcome } from './judge';
import type { Project } from './open-project';
import { type Agents, isCli, runsOwnProgram } from './registry';
import { newReply, StreamReader } from './stream';
import { canTalk, Talk } from './talk';
import type { Agent, AgentEvent, Ask, CliAdapter, DirectAdapter, Reply } from './types';

interface Setting {
  agents: Agents;
  agent: Agent;
  ask: Ask;
  reply: Reply;
  log: CallLog;
}

/** How long a CLI has after a 401 to renew its token and get an answer. */
const RENEWAL_MILLISECONDS = 5000;
/** How long a CLI has to exit once it has answered. */
const EXIT_MILLISECONDS = 10_000;

function answerTooLong(agent: Agent): Outcome {
  const message = `The answer is above the limit of ${megabytes(LIMITS.answerBytes)}.`;
  return { failure: failureOf('provider_output_limit_exceeded', message, agent) };
}

function cutShort(exit: Exit, agent: Agent, ask: Ask): Outcome {
  const idle = exit.kind === 'idle';
  const code = idle || exit.kind === 'timeout' ? 'timeout' : 'provider_error';
  const failure = failureOf(code, describeExit(exit), agent);
  if (exit.kind === 'timeout' && ask.timeoutSeconds !== undefined)
    failure.remedy = "If it needs longer, raise the stage's 'timeout_seconds'.";
  return { failure, idle };
}

export async function attempt(
  { agents, masker }: Project,
  agent: Agent,
  request: Omit<Ask, 'scratch'>,
  logFile: string | undefined,
  emit: (event: AgentEvent) => void,
): Promise<Attempt> {
  let made: Scratch | undefined;
  const scratch = (name: string): string => {
    made ??= makeScratch('call');
    return path.join(made.folder, name);
  };
  const { adapter } = agent;
  const executable = isCli(adapter) ? agents.programOf(agent)?.file : adapter.title;
  const header = { cli_executable: executable, model: request.model, output_file: request.origin?.outputFile };
  const log = new CallLog(logFile, masker, agent.mock ? undefined : header);
  const setting: Setting = { agents, agent, ask: { ...request, scratch }, reply: newReply(emit), log };
  let outcome: Outcome = {};
  try {
    setting.ask = withExtras(agent, setting.ask, masker);
    outcome = await (isCli(adapter) ? runCli(adapter, setting) : runDirect(adapter, setting));
  } catch (error) {
    if (!(error instanceof UserError) && !request.signal.aborted) throw error;
    const message = error instanceof Error ? error.message : '';
    const given = error instanceof UserError && error.failureCode !== 'other' ? error.failureCode : undefined;
    outcome = {
      failure: { code: given ?? classify(message, undefined) ?? 'provider_error', message },
    };
  } finally {
    log.close();
    await made?.remove();
  }
  if (request.signal.aborted) outcome.failure = failureOf('cancelled', 'Cancelled', agent);
  return judge(agent, setting.reply, outcome, log.tails);
}

async function runDirect(adapter: DirectAdapter, { agent, ask, reply, log }: Setting): Promise<Outcome> {
  const { invocation_timeout_seconds: most, invocation_idle_timeout_seconds: idle } = agent.mock
    ? { invocation_timeout_seconds: null, invocation_idle_timeout_seconds: null }
    : agent.fields;
  const stop = new AbortController();
  const limits = new TimeLimits(idle, ask.timeoutSeconds ?? most, (exit) => stop.abort(cutShort(exit, agent, ask)));
  const { emit } = reply;
  reply.emit = (event) => {
    limits.heard();
    if (reply.answer.length > LIMITS.answerBytes) return stop.abort(answerTooLong(agent));
    if (event.type === 'text' && !agent.mock) log.write('stdout', event.text);
    emit(event);
  };
  try {
    const signal = AbortSignal.any([ask.signal, stop.signal]);
    await adapter.respond({ ...ask, signal }, reply, agent, (line) => log.write('stdout', `${JSON.stringify(line)}\n`));
  } catch (error) {
    if (!stop.signal.aborted) throw error;
  } finally {
    limits.end();
  }
  return stop.signal.aborted ? stop.signal.reason : {};
}

async function runCli(adapter: CliAdapter, { agents, agent, ask, reply, log }: Setting): Promise<Outcome> {
  const program = agents.programOf(agent);
  if (!program) return { failure: agents.whyMissing(agent) };
  const { command, environment, input } = await commandLine(agent, adapter, program, ask);
  const dialogue = canTalk(agent, ask) ? await adapter.dialogue?.({ ...ask, prompt: input }, reply) : undefined;
  const talk = dialogue && new Talk(dialogue, ask);
  const reader = new StreamReader(adapter, reply, talk?.hear);
  const giveUp = new AbortController();
  let renewal: NodeJS.Timeout | undefined;
  let lingering: NodeJS.Timeout | undefined;
  // A wrapper may go on to do more, and its exit code says how that went.
  const hasAnswered = (): boolean => reply.done && !reply.pending.size && runsOwnProgram(agent);
  const exit: Exit = await runProgram({
    command: [...command, ...(dialogue?.args ?? [])],
    environment,
    input,
    onStart: talk?.begin,
    endsDaemons: dialogue?.isServer,
    cwd: ask.cwd,
    signal: AbortSignal.any([talk?.stopped ?? ask.signal, giveUp.signal]),
    timeoutSeconds: ask.timeoutSeconds ?? agent.fields.invocation_timeout_seconds,
    idleSeconds: adapter.silent && agent.builtIn ? null : agent.fields.invocation_idle_timeout_seconds,
    stopSignal: adapter.stopSignal,
    stdoutFile: adapter.losesPipedOutput ? ask.scratch('stdout') : undefined,
    onStdout(text) {
      if (reader.overflowing) return;
      log.write('stdout', text);
      const refusalsBefore = reply.refusals.length;
      reader.push(text);
      clearTimeout(renewal);
      // A first 401 can be a token that is about to be renewed. Beyond that, the CLI's retries only waste minutes.
      if (reader.overflowing || reply.refusals.length > 1) giveUp.abort();
      else if (reply.refusals.length > refusalsBefore) renewal = setTimeout(() => giveUp.abort(), RENEWAL_MILLISECONDS);
      if (hasAnswered()) lingering ??= setTimeout(() => giveUp.abort(), EXIT_MILLISECONDS);
      else {
        clearTimeout(lingering);
        lingering = undefined;
      }
    },
    onStderr: (text) => log.write('stderr', text),
  }).finally(() => {
    clearTimeout(renewal);
    clearTimeout(lingering);
    if (!reader.overflowing) reader.end();
    return talk?.end();
  });
  if (reader.overflowing) {
    // The log has what came.
    reply.answer = '';
    return answerTooLong(agent);
  }
  const exitCode = exit.kind === 'exit' ? exit.code : undefined;
  const query = (args: string[]): Promise<string> => queryCli(agent, program, ask, args);
  await adapter.finish?.(reply, { ask, stderr: log.tails.stderr, exitCode, query });
  if (reader.unknownTypes.size)
    log.write('stderr', `Crewdeck skipped unknown events: ${[...reader.unknownTypes].slice(0, 20).join(', ')}\n`);
  if (dialogue?.isServer && (reply.done || reply.error)) return { structured: true };
  if (giveUp.signal.aborted && !reply.done) {
    reply.error = { message: reply.refusals.at(-1) ?? '', status: 401 };
    return { structured: true };
  }
  if (lingering && hasAnswered() && !ask.signal.aborted && ['cancelled', 'idle', 'timeout'].includes(exit.kind)) {
    reply.emit({ type: 'notice', text: 'It had answered and did not exit, so it was ended.' });
    return { structured: true };
  }
  return exit.kind === 'exit' ? { exitCode, structured: reader.understood } : cutShort(exit, agent, ask);
}
