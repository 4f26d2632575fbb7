import { stripVTControlCharacters } from 'node:util';
import type { Failure, FailureCode } from '../failure';
import { clip } from '../text';
import { mentionsQuota } from './quota';
import type { Agent } from './types';

/** The first row that matches wins. */
const PHRASES: [FailureCode, RegExp | ((output: string) => boolean)][] = [
  [
    'provider_session_context_exhausted',
    /context window|context_length_exceeded|maximum context length|conversation (is )?too long|ran out of room|compaction failed/i,
  ],
  ['initial_request_too_large', /prompt is too long|request too large|input exceeds|input length exceeds/i],
  ['provider_output_limit_exceeded', /max_output_tokens|output limit/i],
  [
    'auth_or_permission',
    /not authenticated|login required|not logged in|permission denied|unauthori[sz]ed|unauthenticated|invalid api key|api key not valid|authentication (failed|error)|no authentication|(set an|invalid) auth method|no api key/i,
  ],
  ['model_or_config_error', /unknown model|model.{0,60} not found|unknown option|unexpected argument/i],
  ['quota_or_rate_limit', mentionsQuota],
  ['malformed_provider_output', /invalid json/i],
  ['provider_tool_error', /tool call|tool failed/i],
  ['provider_transport_error', /stream disconnected|connection reset|timed out/i],
];

export function classify(output: string, status: number | undefined): FailureCode | undefined {
  if (status === 401 || status === 403) return 'auth_or_permission';
  if (status === 429) return 'quota_or_rate_limit';
  return PHRASES.find(([, test]) => (test instanceof RegExp ? test.test(output) : test(output)))?.[0];
}

/** The line of a program's output that most likely says what went wrong. */
export function summarise(output: string): string {
  const lines = stripVTControlCharacters(output.slice(-20_000))
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => /\p{L}/u.test(line) && !/^at .*:\d+:\d+\)?$|^Node\.js v/.test(line));
  return clip(
    lines.findLast((line) => /error|fail|denied|invalid|cannot|not found|^no /i.test(line)) ?? lines.at(-1) ?? '',
    400,
  );
}

function formatMoment(time: number): string {
  const today = new Date(time).toDateString() === new Date().toDateString();
  return new Date(time).toLocaleString('en-GB', { dateStyle: today ? undefined : 'medium', timeStyle: 'short' });
}

function remedyFor(code: FailureCode, { adapter, builtIn }: Agent, resetsAt: number | undefined): string {
  switch (code) {
    case 'auth_or_permission':
      return adapter.login
        ? `Check its API key, or log in with: ${adapter.login}`
        : "Check the agent's login and permissions.";
    case 'quota_or_rate_limit':
      return resetsAt
        ? `Wait until ${formatMoment(resetsAt)}, or choose another agent.`
        : 'Wait a while and try again, or choose another agent.';
    case 'provider_session_context_exhausted':
    case 'initial_request_too_large':
      return 'Send less context, or choose a model with a larger one.';
    case 'provider_output_limit_exceeded':
      return 'Ask for a shorter answer, or split the work.';
    case 'model_or_config_error':
      return builtIn
        ? 'Check the model name, and that the CLI is up to date.'
        : "Check the model name and the agent's arguments in .crewplane/config.yml.";
    case 'provider_tool_error':
      return 'If a tool was denied, allow it and go on. Otherwise its log has the cause.';
    case 'timeout':
      return "If it needs longer, raise the agent's time-out.";
    case 'cancelled':
      return '';
    default:
      return 'Read its log for the cause, then try again.';
  }
}

export function failureOf(code: FailureCode, message: string, agent: Agent, resetsAt?: number): Failure {
  return { code, message, remedy: remedyFor(code, agent, resetsAt) };
}
