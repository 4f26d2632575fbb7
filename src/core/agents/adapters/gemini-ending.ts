import { fileSize, readRange } from '../../files';
import { Json } from '../../json';
import type { Environment } from '../../process/find';
import type { Ask, Reply } from '../types';
import { configOf } from './gemini-config';
import { CUT_OFF } from './shared';

// Gemini's stream says neither why the model stopped nor that a reply was begun again. Its telemetry does.

const MOST_BYTES = 32 * 1024 * 1024;

interface ModelReply {
  text: string;
  /** Why the model stopped. Undefined where the stream just ended. */
  reason?: string;
}

function hasOwnTelemetry(ask: Ask): boolean {
  const told = ask.environment.GEMINI_TELEMETRY_ENABLED;
  return told ? /^(true|1)$/i.test(told) : configOf(ask).whole.is('telemetry.enabled');
}

/** Has the telemetry written to a private file, unless the user collects it. */
export function telemetryVariables(ask: Ask): Environment {
  if (hasOwnTelemetry(ask)) return {};
  return {
    GEMINI_TELEMETRY_ENABLED: 'true',
    GEMINI_TELEMETRY_TARGET: 'local',
    GEMINI_TELEMETRY_LOG_PROMPTS: 'true',
    GEMINI_TELEMETRY_USE_CLI_AUTH: 'false',
    GEMINI_TELEMETRY_OUTFILE: ask.scratch('telemetry.json'),
  };
}

/** The second choice. With a Google login, recording makes Gemini skip the account's settings, so there it is not used. */
export function recordingArgs(ask: Ask): string[] {
  const usesKey = /api-key|vertex/.test(configOf(ask).whole.text('security.auth.selectedType'));
  return hasOwnTelemetry(ask) && usesKey ? ['--record-responses', ask.scratch('responses.json')] : [];
}

/** The objects at the end of a file, each of which starts a line. */
function lastRecords(file: string): Json[] {
  const size = fileSize(file);
  const text = size ? readRange(file, Math.max(0, size - MOST_BYTES), size).toString() : '';
  return text.split(/\n(?=\{)/).map(Json.parse);
}

function replyOf(chunks: Json[]): ModelReply {
  const candidates = chunks.map((chunk) => chunk.at('candidates.0'));
  const parts = candidates.flatMap((candidate) => candidate.items('content.parts'));
  return {
    text: parts.map((part) => (part.is('thought') ? '' : part.text('text'))).join(''),
    reason: candidates.flatMap((candidate) => candidate.texts('finishReason')).at(-1),
  };
}

function modelReplies(ask: Ask): ModelReply[] {
  const logged = lastRecords(ask.scratch('telemetry.json'))
    .map((record) => record.at('attributes'))
    .filter((event) => event.text('role') === 'main' && event.text('response_text'))
    .map((event) => Json.parse(event.text('response_text')));
  const recorded = lastRecords(ask.scratch('responses.json'))
    .filter((record) => record.text('method') === 'generateContentStream')
    .map((record) => record.at('response'));
  return [...logged, ...recorded].map((chunks) => replyOf(chunks.entries().map(([, chunk]) => chunk)));
}

/** Fails an answer that was cut, and takes off what an abandoned try left in front of it. */
export function checkEnding(reply: Reply, ask: Ask): void {
  if (!reply.done) return;
  const replies = modelReplies(ask);
  const last = replies.at(-1);
  if (last && last.reason !== 'STOP') {
    const message = `The model stopped before its answer was whole (${last.reason ?? 'no reason given'}).`;
    reply.error ??= last.reason === 'MAX_TOKENS' ? CUT_OFF : { message, code: 'provider_error' };
    return;
  }
  let whole = '';
  for (const each of replies.toReversed()) {
    if (!each.text || each.reason !== 'STOP' || !reply.answer.endsWith(each.text + whole)) break;
    whole = each.text + whole;
  }
  reply.answer = whole || reply.answer;
}
