import { writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { readIfPresent } from '../../files';
import { Json } from '../json';
import type { Ask, CliAdapter, Reply } from '../types';
import { sum } from '../usage';
import { readInstructions } from './instructions';
import { emitText, noteRetry, option, toolEnded, toolStarted } from './shared';

const STREAM = ['-p', '--output-format', 'stream-json', '--verbose', '--include-partial-messages'];
/** Of the user's settings, those that choose the model and the login, and none that runs on tool use. */
const CARRIED_SETTINGS = [
  'model',
  'effortLevel',
  'env',
  'apiKeyHelper',
  'awsAuthRefresh',
  'awsCredentialExport',
  'forceLoginMethod',
  'forceLoginOrgUUID',
  'language',
];

/** `--restricted` also drops CLAUDE.md and the user's settings, so they are handed back here. */
function carriedOver(ask: Ask): string[] {
  const home = ask.environment.CLAUDE_CONFIG_DIR ?? path.join(homedir(), '.claude');
  const user = Json.parse(readIfPresent(path.join(home, 'settings.json')));
  const settings = JSON.stringify({
    ...Object.fromEntries(CARRIED_SETTINGS.map((key) => [key, user.at(key).value])),
    permissions: user.at('permissions.deny').value && { deny: user.at('permissions.deny').value },
  });
  const instructions = [
    readInstructions(home, ['CLAUDE.md']),
    readInstructions(ask.cwd, ['CLAUDE.md', '.claude/CLAUDE.md', 'CLAUDE.local.md']),
  ]
    .join('\n\n')
    .trim();
  const viaFile = (flag: string, name: string, content: string): string[] => {
    writeFileSync(ask.scratch(name), content);
    return [flag, ask.scratch(name)];
  };
  return [
    ...(settings === '{}' ? [] : viaFile('--settings', 'settings.json', settings)),
    ...(instructions ? viaFile('--append-system-prompt-file', 'instructions.md', instructions) : []),
  ];
}

function decodeResult(event: Json, reply: Reply): void {
  for (const denial of event.items('permission_denials')) toolEnded(reply, denial.text('tool_use_id'), 'denied');
  if (event.is('is_error')) {
    const message =
      event.text('result') ||
      event
        .items('errors')
        .map(({ value }) => String(value))
        .join('; ') ||
      event.text('subtype');
    reply.error = {
      ...reply.error,
      message: event.text('terminal_reason').startsWith('aborted') ? 'The turn was interrupted.' : message,
      status: event.number('api_error_status'),
    };
  } else Object.assign(reply, { answer: event.text('result'), done: true, error: undefined });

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
  install: 'npm install -g @anthropic-ai/claude-code',
  login: 'claude auth login',
  loginCheck: { args: ['auth', 'status'], loggedIn: (exitCode) => exitCode === 0 },
  billingVariables: ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'],
  effortArgs: (effort) => ['--effort', effort === 'minimal' ? 'low' : effort],
  resumeArgs: (id) => ['--resume', id],
  streamArgs: () => STREAM,

  prepare: ({ prompt }) => ({
    // A leading slash would be taken for a command.
    input: prompt.replace(/^\s*\//, 'Request:\n$&'),
    // Without this, an @path in a diff or an earlier answer pulls that file in.
    environment: { CLAUDE_CODE_DISABLE_ATTACHMENTS: '1' },
  }),

  launch(ask) {
    const access =
      ask.access === 'edit'
        ? [
            '--permission-mode',
            'acceptEdits',
            ...ask.allowedCommands.flatMap((command) => ['--allowedTools', `Bash(${command})`]),
          ]
        : [
            '--disable-slash-commands',
            '--restricted',
            '--strict-mcp-config',
            '--tools',
            ask.explore ? 'Read,Grep,Glob' : '',
            '--permission-mode',
            'dontAsk',
            ...carriedOver(ask),
          ];
    const effort = ask.effort ? (this.effortArgs?.(ask.effort) ?? []) : [];
    return {
      args: [
        ...STREAM,
        ...access,
        ...option('--model', ask.model),
        ...effort,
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
        if (!nested) emitText(reply, 'text', event.text('event.delta.text'));
        emitText(reply, 'reasoning', event.text('event.delta.thinking'));
        return true;
      case 'assistant':
        for (const block of event.items('message.content')) {
          if (block.text('type') === 'tool_use')
            toolStarted(reply, block.text('id'), block.text('name'), block.at('input'));
        }
        return true;
      case 'user':
        for (const block of event.items('message.content')) {
          const refused = /No such tool available|requires approval|permission/i.test(block.text('content'));
          toolEnded(reply, block.text('tool_use_id'), !block.is('is_error') ? 'done' : refused ? 'denied' : 'failed');
        }
        return true;
      case 'system':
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
      case 'result':
        decodeResult(event, reply);
        return true;
      default:
        return false;
    }
  },
};
