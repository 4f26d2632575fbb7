import * as path from 'node:path';
import { readIfPresent } from '../../files';
import type { Json } from '../../json';
import type { CliAdapter, Influences, Reply, Surroundings } from '../types';
import { accessArgs, hasLogin, standInArgs } from './codex-config';
import { inEach, parseToml } from './settings';
import { emitText, isImage, noteRetry, option } from './shared';

const statusIn = (message: string): number | undefined => Number(/status:? (\d{3})\b/.exec(message)?.[1]) || undefined;

/** Codex wraps the cause of a retry, as in "Reconnecting... 2/5 (the cause)". */
const causeIn = (message: string): string => /^Reconnecting\.{3} \d+\/\d+ \((.*)\)$/s.exec(message)?.[1] ?? message;

const effortArgs = (effort: string): string[] => ['--config', `model_reasoning_effort="${effort}"`];
const NO_TOOLS = ['features.shell_tool=false', 'features.view_image=false', 'web_search="disabled"'];

/** The top-level keys, profiles and providers. Codex itself adds other tables, such as the folders that it trusts. */
function modelSettings(text: string): unknown[] {
  const settings = parseToml(text);
  if (settings.value === undefined) return [text];
  return settings
    .entries()
    .filter(
      ([key, { value }]) =>
        typeof value !== 'object' || Array.isArray(value) || /^(profiles|model_providers)$/.test(key),
    )
    .map(([key, { value }]) => [key, typeof value === 'bigint' ? String(value) : value]);
}

function influences({ folders, home, environment }: Surroundings): Influences {
  const own = environment.CODEX_HOME ?? path.join(home, '.codex');
  const files = [...inEach(['/etc/codex', own], 'config.toml'), ...inEach(folders, '.codex/config.toml')];
  return {
    instructions: inEach([own, ...folders], 'AGENTS.override.md', 'AGENTS.md'),
    settings: [{ files, pick: modelSettings }],
    variables: /^(OPENAI_BASE_URL|CODEX_OSS_(BASE_URL|PORT))$/,
  };
}

function decodeItem(item: Json, completed: boolean, reply: Reply): void {
  const type = item.text('type');
  if (type === 'agent_message' && completed) {
    reply.answer = item.text('text');
    emitText(reply, 'text', `${reply.answer}\n\n`);
  } else if (type === 'reasoning' && completed) emitText(reply, 'reasoning', `${item.text('text')}\n`);
  else if (type === 'error') emitText(reply, 'notice', item.text('message'));
  else if (type === 'file_change' && completed) {
    const files = item.items('changes').map((change) => change.text('path'));
    if (item.text('status') !== 'failed') for (const file of files) reply.edited.add(file);
    reply.emit({ type: 'tool', name: 'edit', detail: files.join(', ') });
  } else if (type === 'command_execution' && completed) {
    if (item.text('status') === 'declined') reply.emit({ type: 'denied', name: 'shell', detail: item.text('command') });
  } else if (!completed && ['command_execution', 'mcp_tool_call', 'web_search'].includes(type)) {
    reply.emit({
      type: 'tool',
      name: item.text('tool') || (type === 'web_search' ? 'search' : 'shell'),
      detail: item.text('command') || item.text('query'),
    });
  }
}

export const codex: CliAdapter = {
  title: 'Codex',
  program: 'codex',
  guarded: true,
  hasTools: true,
  takesEffort: true,
  takesAttachment: (file) => isImage(file) && !file.includes(','),
  takesMcp: true,
  cumulativeUsage: true,
  install: 'npm install -g @openai/codex',
  login: 'codex login',
  loginCheck: { args: ['login', 'status'], loggedIn: hasLogin },
  billingVariables: ['CODEX_API_KEY'],
  influences,
  effortArgs,
  resumeArgs: (id) => ['resume', id],
  streamArgs: (ask) => ['--json', '--output-last-message', ask.scratch('answer.md')],
  keepRules: (ask) => ({ args: standInArgs(ask) }),

  launch(ask) {
    const settings = ['approval_policy="never"', ...(ask.explore ? [] : NO_TOOLS)];
    return {
      args: [
        'exec',
        '--json',
        '--skip-git-repo-check',
        ...settings.flatMap((setting) => ['-c', setting]),
        ...accessArgs(ask),
        ...option('-m', ask.model),
        ...(ask.effort ? effortArgs(ask.effort) : []),
        ...option('resume', ask.session?.id),
        ...(ask.attachments ?? []).map((file) => `--image=${file}`),
        '-',
      ],
    };
  },

  decode(event, reply) {
    const type = event.text('type');
    if (type === 'thread.started') reply.sessionId = event.text('thread_id');
    else if (type === 'item.started' || type === 'item.completed')
      decodeItem(event.at('item'), type === 'item.completed', reply);
    else if (type === 'error') noteRetry(reply, statusIn(event.text('message')), causeIn(event.text('message')));
    else if (type === 'turn.failed')
      reply.error = { message: event.text('error.message'), status: statusIn(event.text('error.message')) };
    else if (type === 'turn.completed') {
      const count = (name: string): number | undefined => event.number(`usage.${name}_tokens`);
      reply.usage = {
        input: count('input'),
        cached: count('cached_input'),
        cacheWrite: count('cache_write_input'),
        output: count('output'),
        reasoning: count('reasoning_output'),
      };
      reply.done = true;
    } else return type === 'turn.started' || type === 'item.updated';
    return true;
  },

  finish(reply, { ask, stderr }) {
    // A wrapper written for Crewplane may answer in this file alone.
    const written = readIfPresent(ask.scratch('answer.md'));
    if (written) Object.assign(reply, { answer: written, done: true });
    // What the sandbox refuses leaves no event.
    for (const [, detail = ''] of stderr.matchAll(/tools::router: error=(.{0,200}\breject.{0,300})/g))
      reply.emit({ type: 'denied', name: detail.startsWith('patch') ? 'edit' : 'shell', detail });
  },
};
