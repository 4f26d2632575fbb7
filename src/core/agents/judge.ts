import type { Failure, FailureCode } from '../failure';
import { generic } from './adapters/plain';
import { classify, failureOf, summarise } from './failure';
import { isQuotaNotice, mentionsPhrase, mentionsQuota, resetTime } from './quota';
import { isCli } from './registry';
import { tooOld } from './too-old';
import type { Agent, Reply } from './types';

/** One start of an agent, and how it went. */
export interface Attempt {
  reply: Reply;
  failure?: Failure;
  exitCode?: number;
  /** The ends of what it printed. */
  stdout: string;
  stderr: string;
  resetsAt?: number;
  idle?: boolean;
}

/** What is known of a program's end before its reply is judged. */
export interface Outcome {
  exitCode?: number;
  failure?: Failure;
  /** Its stdout was a stream of events. */
  structured?: boolean;
  /** It was ended for printing nothing. */
  idle?: boolean;
}

/** Success takes a good exit, a closing event and an answer that is one. */
export function judge(
  agent: Agent,
  reply: Reply,
  { exitCode, failure, structured, idle }: Outcome,
  { stdout, stderr }: { stdout: string; stderr: string },
): Attempt {
  const base = { reply, exitCode, stdout, stderr };
  if (failure) return { ...base, failure, idle };
  const { adapter, fields } = agent;
  // Events also quote the prompt and the files that were read, which must not be mistaken for errors.
  const printed = structured || !isCli(adapter) ? '' : stdout;
  const fail = (code: FailureCode, message: string, evidence: string): Attempt => {
    const isQuota = code === 'quota_or_rate_limit' || mentionsPhrase(evidence, fields.quota_reached_on_contains);
    const resetsAt = isQuota ? (reply.error?.resetsAt ?? resetTime(evidence, Date.now())) : undefined;
    return { ...base, resetsAt, failure: failureOf(isQuota ? 'quota_or_rate_limit' : code, message, agent, resetsAt) };
  };

  const outdated = exitCode && !structured ? tooOld(agent, `${stderr}\n${printed}`) : undefined;
  if (outdated) return { ...base, failure: outdated };
  if (reply.error || exitCode) {
    const evidence = [reply.error?.message ?? '', stderr, printed].join('\n');
    const summary =
      reply.error?.message.slice(0, 1000) || summarise(stderr) || summarise(printed) || 'it printed nothing';
    const code =
      reply.error?.code ??
      (!reply.error && mentionsQuota(evidence) ? 'quota_or_rate_limit' : undefined) ??
      classify(reply.error?.message ?? '', reply.error?.status) ??
      classify(evidence, undefined) ??
      (evidence.trim() ? 'provider_error' : 'unknown_provider_error');
    return fail(code, exitCode && !reply.error ? `Exit code ${exitCode}: ${summary}` : summary, evidence);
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
    reply.emit({
      type: 'notice',
      text: 'Nothing came on stdout, so stderr is taken as the answer.',
      operation: 'stderr_fallback',
    });
  }
  return base;
}
