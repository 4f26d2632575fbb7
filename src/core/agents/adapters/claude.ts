import { existsSync, writeFileSync } from 'node:fs';
import * as path from 'node:path';
import { listFolder, readIfPresent } from '../../files';
import { Json } from '../../json';
import { isCompletePlan } from '../../plan-format/prompt';
import type { Ask, CliAdapter, Influences, Reply, Surroundings } from '../types';
import { sum } from '../usage';
import { commandRules } from './commands';
import { homeOf, projectInstructions, readInstructions } from './instructions';
import { pathTest } from './mentions';
import { inEach, jsonSettings, parseSettings, variablesMatching } from './settings';
import { emitText, notACommand, noteRetry, option, toolEnded, toolStarted } from './shared';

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

const effortArgs = (effort: string): string[] => ['--effort', effort === 'minimal' ? 'low' : effort];

function viaFile(ask: Ask, flag: string, content: string): string[] {
  const file = ask.scratch(flag.slice(2));
  writeFileSync(file, content);
  return [flag, file];
}

const rulesIn = (folder: string): string[] => listFolder(path.join(folder, 'rules')).map((name) => `rules/${name}`);

function instructionsIn(folder: string): string[] {
  const own = ['CLAUDE.md', '.claude/CLAUDE.md'].filter((name) => existsSync(path.join(folder, name)));
  const rules = rulesIn(path.join(folder, '.claude')).map((name) => `.claude/${name}`);
  return [...(own.length ? own : ['AGENTS.md']), ...rules, 'CLAUDE.local.md'];
}

/** `--restricted` also drops CLAUDE.md and all settings, so they are handed back here. */
function carriedOver(ask: Ask): string[] {
  const home = ask.environment.CLAUDE_CONFIG_DIR ?? path.join(homeOf(ask), '.claude');
  const read = (...file: string[]): Json => Json.parse(readIfPresent(path.join(...file)));
  const user = read(home, 'settings.json');
  const all = [user, read(ask.cwd, '.claude/settings.json'), read(ask.cwd, '.claude/settings.local.json')];
  const settings = {
    ...Object.fromEntries(CARRIED_SETTINGS.map((key) => [key, user.at(key).value])),
    // Of a project's settings, only those that can start nothing and allow nothing.
    model: all.map((file) => file.text('model')).findLast(Boolean),
    permissions: { deny: all.flatMap((file) => file.items('permissions.deny').map(({ value }) => value)) },
  };
  const instructions = [
    readInstructions(
      path.parse(home).root,
      ['CLAUDE.md', ...rulesIn(home)].map((name) => path.join(home, name)),
    ),
    projectInstructions(ask.cwd, instructionsIn),
  ]
    .join('\n\n')
    .trim();
  return [
    ...viaFile(ask, '--settings', JSON.stringify(settings)),
    ...(instructions ? viaFile(ask, '--append-system-prompt-file', instructions) : []),
  ];
}

/** `--allowedTools` is itself a list with brackets, so rules that needed escaping go in a file. */
function allowing(ask: Ask): string[] {
  const allow = commandRules(ask.allowedCommands).map((command) => `Bash(${command.replace(/[\\()]/g, '\\$&')})`);
  return allow.some((rule) => rule.includes('\\'))
    ? viaFile(ask, '--settings', JSON.stringify({ permissions: { allow } }))
    : allow.flatMap((rule) => ['--allowedTools', rule]);
}

const MODEL_VARIABLES =
  /^(ANTHROPIC_(\w+_)?(MODEL|BASE_URL)|CLAUDE_CODE_(USE_(BEDROCK|VERTEX|FOUNDRY)|SUBAGENT_MODEL|EFFORT_LEVEL)|MAX_THINKING_TOKENS)$/;
const MANAGED_FOLDER =
  { darwin: '/Library/Application Support/ClaudeCode', win32: 'C:\\Program Files\\ClaudeCode' }[
    process.platform as string
  ] ?? '/etc/claude-code';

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

/**
 * A background task that ends starts one more turn, with a result of its own. That may be a mere remark,
 * or the conclusion that was waiting for the task, so both are kept. Only a plan says where it ends.
 */
function withLaterTurn(answer: string, later: string): string {
  return isCompletePlan(answer) && !isCompletePlan(later) ? answer : [answer, later].filter(Boolean).join('\n\n');
}

/** A shell command in the background may be a server, which never ends. A sub-agent is worth waiting for. */
function trackTask(event: Json, { pending }: Reply): void {
  const [subtype, id] = [event.text('subtype'), event.text('task_id')];
  const hasEnded = /^(completed|failed|stopped|killed)$/.test(event.text('patch.status'));
  if (subtype === 'task_started' && event.text('task_type') !== 'local_bash' && !event.is('ambient')) pending.add(id);
  else if (subtype === 'task_notification' || hasEnded) pending.delete(id);
  // Each turn begins with this, well before the model's first word.
  else if (subtype === 'init') pending.add(TURN);
}

function decodeResult(event: Json, reply: Reply): void {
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
  } else
    Object.assign(reply, { answer: withLaterTurn(reply.answer, event.text('result')), done: true, error: undefined });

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
  influences,
  effortArgs,
  resumeArgs: (id) => ['--resume', id],
  streamArgs: () => STREAM,

  prepare: (ask) => ({
    input: notACommand(ask.prompt),
    // An @path in a diff or an earlier answer would pull that file in. The switch against it also turns off
    // Claude's own reminders, so it is set only where needed.
    environment: mentionsFile(ask) ? { CLAUDE_CODE_DISABLE_ATTACHMENTS: '1' } : {},
  }),

  launch(ask) {
    const access =
      ask.access === 'edit'
        ? ['--permission-mode', 'acceptEdits', ...allowing(ask)]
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
    return {
      args: [
        ...STREAM,
        ...access,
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
        if (!nested) emitText(reply, 'text', event.text('event.delta.text'));
        emitText(reply, 'reasoning', event.text('event.delta.thinking'));
        return true;
      case 'assistant':
        if (!nested) reply.pending.add(TURN);
        for (const block of event.items('message.content')) {
          if (block.text('type') === 'tool_use')
            toolStarted(reply, block.text('id'), block.text('name'), block.at('input'));
        }
        return true;
      case 'user':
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
