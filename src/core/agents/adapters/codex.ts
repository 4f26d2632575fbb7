import * as path from 'node:path';
import { readIfPresent, withAncestors } from '../../files';
import type { Json } from '../../json';
import type { Ask, CliAdapter, Influences, Reply, Surroundings } from '../types';
import { homeOf, withInstructions } from './instructions';
import { inEach } from './settings';
import { emitText, noteRetry, option } from './shared';

const statusIn = (message: string): number | undefined => Number(/status:? (\d{3})\b/.exec(message)?.[1]) || undefined;

/** Codex wraps the cause of a retry, as in "Reconnecting... 2/5 (the cause)". */
const causeIn = (message: string): string => /^Reconnecting\.{3} \d+\/\d+ \((.*)\)$/s.exec(message)?.[1] ?? message;

const effortArgs = (effort: string): string[] => ['--config', `model_reasoning_effort="${effort}"`];
const NO_TOOLS = ['features.shell_tool=false', 'features.view_image=false', 'web_search="disabled"'];

/** MCP servers run outside the sandbox: a trusted repository's, the user's own, and those of plugins and apps. */
function withoutServers(ask: Ask): string[] {
  // Trust may sit on any folder above.
  const folders = withAncestors(ask.cwd).map((folder) => `${JSON.stringify(folder)}={trust_level="untrusted"}`);
  const config = readIfPresent(
    path.join(ask.environment.CODEX_HOME ?? path.join(homeOf(ask), '.codex'), 'config.toml'),
  );
  const servers = Array.from(
    config?.matchAll(/^[ \t]*\[mcp_servers\.([\w-]+|"[^"]+"|'[^']+')\]/gm) ?? [],
    ([, name]) => `${name}={enabled=false}`,
  );
  return [
    `projects={${folders.join(',')}}`,
    ...(servers.length ? [`mcp_servers={${servers.join(',')}}`] : []),
    'features.plugins=false',
    'features.apps=false',
  ];
}

/** The top-level keys, profiles and providers. Codex itself adds other tables, such as the folders that it trusts. */
function modelSettings(toml: string): string[] {
  return toml
    .split(/^(?=[ \t]*\[)/m)
    .filter((table) => !/^\s*\[(?!\s*(profiles|model_providers)\b)/.test(table))
    .flatMap((table) => table.split('\n').map((line) => line.trim()))
    .filter((line) => line && !line.startsWith('#'));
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
  cumulativeUsage: true,
  install: 'npm install -g @openai/codex',
  login: 'codex login',
  loginCheck: {
    args: ['login', 'status'],
    loggedIn: (exitCode, { CODEX_API_KEY }) => exitCode === 0 || Boolean(CODEX_API_KEY),
  },
  billingVariables: ['CODEX_API_KEY'],
  influences,
  effortArgs,
  resumeArgs: (id) => ['resume', id],
  streamArgs: (ask) => ['--json', '--output-last-message', ask.scratch('answer.md')],

  launch(ask) {
    const edits = ask.access === 'edit';
    const settings = [
      'approval_policy="never"',
      ...(edits ? [] : withoutServers(ask)),
      ...(ask.explore ? [] : NO_TOOLS),
    ];
    return {
      args: [
        'exec',
        '--json',
        '--skip-git-repo-check',
        ...settings.flatMap((setting) => ['-c', setting]),
        ...(edits ? ['-s', 'workspace-write'] : ['--ignore-rules', '-s', 'read-only']),
        ...option('-m', ask.model),
        ...(ask.effort ? effortArgs(ask.effort) : []),
        ...option('resume', ask.session?.id),
        '-',
      ],
      // An untrusted project's AGENTS.md is not read.
      input: edits ? undefined : withInstructions(ask, ['AGENTS.override.md', 'AGENTS.md']),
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
