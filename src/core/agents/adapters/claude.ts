import * as path from 'node:path';
import type { Json } from '../../json';
import type { Ask, CliAdapter, Influences, Reply, Surroundings } from '../types';
import { sum } from '../usage';
import { editingArgs, readOnlyArgs, standInArgs } from './claude-access';
import { claudeDialogue } from './claude-dialogue';
import { MANAGED_FOLDER } from './claude-settings';
import { isMedia } from './media';
import { pathTest } from './mentions';
import { inEach, jsonSettings, parseSettings, variablesMatching } from './settings';
import { emitText, notACommand, noteRetry, option, toolEnded, toolStarted, withLaterTurn } from './shared';

const STREAM = ['-p', '--output-format', 'stream-json', '--verbose', '--include-partial-messages'];

const effortArgs = (effort: string): string[] => ['--effort', effort === 'minimal' ? 'low' : effort];

const MODEL_VARIABLES =
  /^(ANTHROPIC_(\w+_)?(MODEL|BASE_URL)|CLAUDE_CODE_(USE_(BEDROCK|VERTEX|FOUNDRY)|SUBAGENT_MODEL|EFFORT_LEVEL)|MAX_THINKING_TOKENS)$/;

function influences({ folders, home, environment }: Surroundings): Influences {
  const own = environment.CLAUDE_CONFIG_DIR ?? path.join(home, '.claude');
  const model = jsonSettings('model', 'modelOverrides', 'effortLevel', 'outputStyle', 'language', 'agent');
  return {
    instructions: [
      ...inEach([MANAGED_FOLDER, own], 'CLAUDE.md', 'rules'),
      ...inEach(folders, 'CLAUDE.md', 'CLAUDE.local.md', 'AGENTS.md', '.claude/CLAUDE.md', '.claude/rules'),
    ],
    settings: [
      {
        files: [
          path.join(MANAGED_FOLDER, 'managed-settings.json'),
          path.join(own, 'settings.json'),
          ...inEach(folders, '.claude/settings.json', '.claude/settings.local.json'),
        ],
        pick: (text) => [
          ...model(text),
          ...variablesMatching(MODEL_VARIABLES, Object(parseSettings(text).at('env').value)),
        ],
      },
    ],
    variables: MODEL_VARIABLES,
  };
}

function mentionsFile({ prompt, cwd }: Ask): boolean {
  const mentions = Array.from(prompt.matchAll(/(?<![\w@])@(?=(\S{1,300}))/g), ([, mention = '']) => mention);
  return mentions.length > 0 && mentions.some(pathTest(cwd));
}

const TURN = 'turn';

/** A shell command in the background may be a server, which never ends. A sub-agent is worth waiting for. */
function trackTask(event: Json, { pending }: Reply): void {
  const [subtype, id] = [event.text('subtype'), event.text('task_id')];
  const hasEnded = /^(completed|failed|stopped|killed)$/.test(event.text('patch.status'));
  if (subtype === 'task_started' && event.text('task_type') !== 'local_bash' && !event.is('ambient')) pending.add(id);
  else if (subtype === 'task_notification' || hasEnded) pending.delete(id);
  // Each turn begins with this, well before the model's first word.
  else if (subtype === 'init') pending.add(TURN);
}

/**
 * A message comes block by block. Claude Code has the model go on in another one after the output limit or a dropped
 * stream, and when a hook objects. So only a tool call makes text a mere remark, unless the model had closed with it.
 */
function trackText(event: Json, reply: Reply): void {
  reply.turn ??= { closed: '', said: '', isRemark: false };
  const { turn } = reply;
  for (const block of event.items('message.content')) {
    const text = event.text('type') === 'assistant' ? block.text('text') : '';
    if (text) Object.assign(turn, { said: (turn.isRemark ? '' : turn.said) + text, isRemark: false });
    else if (block.text('type') === 'tool_result') turn.isRemark = true;
  }
  if (/^(end_turn|stop_sequence|refusal)$/.test(event.text('event.delta.stop_reason')))
    Object.assign(turn, { closed: withLaterTurn(turn.closed, turn.said), said: '' });
}

/** `result` is the last message alone, and is empty where the turn ended on a tool call. */
function textOfTurn(result: string, { turn }: Reply): string {
  const { closed = '', said = '', isRemark = false } = turn ?? {};
  if (closed && !said) return closed;
  return withLaterTurn(closed, said.includes(result.trim()) ? said : (isRemark ? '' : said) + result);
}

function decodeResult(event: Json, reply: Reply): void {
  const text = textOfTurn(event.text('result'), reply);
  // A hook that blocks the prompt ends the turn as a success, with its reason for a result.
  const isUnasked = event.number('num_turns') === 0 && text !== '' && !reply.turn && !reply.answer;
  reply.turn = undefined;
  reply.pending.delete(TURN);
  for (const denial of event.items('permission_denials')) toolEnded(reply, denial.text('tool_use_id'), 'denied');
  if (event.is('is_error')) {
    const message =
      event.text('result') ||
      event
        .items('errors')
        .map(({ value }) => String(value))
        .join('; ') ||
      event.text('subtype');
    reply.error = event.text('terminal_reason').startsWith('aborted')
      ? { message: 'The turn was interrupted.', code: 'cancelled' }
      : { ...reply.error, message, status: event.number('api_error_status') };
  } else if (isUnasked) reply.error = { message: text.split('\n\n')[0] ?? '', code: 'provider_error' };
  else Object.assign(reply, { answer: withLaterTurn(reply.answer, text), done: true, error: undefined });

  // After a resume, the other totals include the earlier turns.
  const models = [event.items('model_usage_since_last_result'), event.items('modelUsage')].find((list) => list.length);
  const total = (key: string): number | undefined => sum(...(models ?? []).map((model) => model.number(key)));
  const [cached, cacheWrite] = [total('cacheReadInputTokens'), total('cacheCreationInputTokens')];
  if (models)
    reply.usage = {
      input: sum(total('inputTokens'), cached, cacheWrite),
      cached,
      cacheWrite,
      output: total('outputTokens'),
      costUsd: total('costUSD'),
    };
}

export const claude: CliAdapter = {
  title: 'Claude Code',
  program: 'claude',
  guarded: true,
  hasTools: true,
  reportsCost: true,
  takesEffort: true,
  takesAttachment: isMedia,
  takesMcp: true,
  install: 'npm install -g @anthropic-ai/claude-code',
  login: 'claude auth login',
  loginCheck: { args: ['auth', 'status'], loggedIn: (exitCode) => exitCode === 0 },
  billingVariables: ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'],
  influences,
  effortArgs,
  resumeArgs: (id) => ['--resume', id],
  streamArgs: () => STREAM,
  keepRules: (ask, own) => ({ args: standInArgs(ask, own) }),
  dialogue: async (ask, reply) => claudeDialogue(ask, reply),

  prepare: (ask) => ({
    input: notACommand(ask.prompt),
    // An @path in a diff or an earlier answer would pull that file in. The switch against it also turns off
    // Claude's own reminders, so it is set only where needed.
    environment: mentionsFile(ask) ? { CLAUDE_CODE_DISABLE_ATTACHMENTS: '1' } : {},
  }),

  launch(ask) {
    return {
      args: [
        ...STREAM,
        ...(ask.access === 'edit' ? editingArgs(ask) : readOnlyArgs(ask)),
        ...option('--model', ask.model),
        ...(ask.effort ? effortArgs(ask.effort) : []),
        ...option('--max-turns', ask.maxTurns),
        ...option('--resume', ask.session?.id),
      ],
    };
  },

  decode(event, reply) {
    reply.sessionId ||= event.text('session_id');
    const nested = event.text('parent_tool_use_id') !== '';
    switch (event.text('type') || (event.text('result') && 'result')) {
      case 'stream_event':
        if (!nested) trackText(event, reply);
        if (!nested) emitText(reply, 'text', event.text('event.delta.text'));
        emitText(reply, 'reasoning', event.text('event.delta.thinking'));
        return true;
      case 'assistant':
        if (!nested) reply.pending.add(TURN);
        if (!nested && event.text('error') === 'max_output_tokens')
          reply.error = { message: 'The answer reached the output limit.', code: 'provider_output_limit_exceeded' };
        else if (!nested) trackText(event, reply);
        for (const block of event.items('message.content')) {
          if (block.text('type') === 'tool_use')
            toolStarted(reply, block.text('id'), block.text('name'), block.at('input'));
        }
        return true;
      case 'user':
        if (!nested) trackText(event, reply);
        for (const block of event.items('message.content')) {
          const refused =
            /No such tool available|requires? approval|requested permissions|permission to use|denied by your permission/i.test(
              block.text('content'),
            );
          toolEnded(reply, block.text('tool_use_id'), !block.is('is_error') ? 'done' : refused ? 'denied' : 'failed');
        }
        return true;
      case 'system':
        trackTask(event, reply);
        for (const server of event.items('mcp_servers')) {
          if (/^(failed|needs-auth)$/.test(server.text('status')))
            emitText(
              reply,
              'notice',
              `The MCP server '${server.text('name')}' is not available (${server.text('status')}).`,
            );
        }
        if (event.text('subtype') === 'permission_denied') toolEnded(reply, event.text('tool_use_id'), 'denied');
        if (event.text('subtype') === 'api_retry')
          noteRetry(
            reply,
            event.number('error_status'),
            `${event.number('error_status') ?? 'No response'}: ${event.text('error')}`,
          );
        return true;
      case 'rate_limit_event': {
        const resetsAt = event.number('rate_limit_info.resetsAt');
        if (event.text('rate_limit_info.status') === 'rejected')
          reply.error = { message: 'The usage limit is reached.', status: 429, resetsAt: resetsAt && resetsAt * 1000 };
        return true;
      }
      case 'control_request':
      case 'control_cancel_request':
      case 'control_response':
        return true;
      case 'result':
        decodeResult(event, reply);
        return true;
      default:
        return false;
    }
  },
};
