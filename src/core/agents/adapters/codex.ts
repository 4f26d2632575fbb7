import * as path from 'node:path';
import type { Json } from '../json';
import type { Ask, CliAdapter, Reply } from '../types';
import { readInstructions } from './instructions';
import { emitText, noteRetry, option } from './shared';

const statusIn = (message: string): number | undefined => Number(/status:? (\d{3})\b/.exec(message)?.[1]) || undefined;

/** A trusted repository's MCP servers would start even in the sandbox. Trust may sit on any folder above. */
function distrust({ cwd }: Ask): string[] {
  const folders = [cwd];
  for (const folder of folders) if (path.dirname(folder) !== folder) folders.push(path.dirname(folder));
  return [
    '-c',
    `projects={${folders.map((folder) => `${JSON.stringify(folder)}={trust_level="untrusted"}`).join(',')}}`,
  ];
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
    for (const file of files) reply.edited.add(file);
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
    loggedIn: (exitCode) => exitCode === 0 || Boolean(process.env.CODEX_API_KEY),
  },
  billingVariables: ['CODEX_API_KEY'],
  effortArgs: (effort) => ['--config', `model_reasoning_effort="${effort}"`],
  resumeArgs: (id) => ['resume', id],
  streamArgs: () => ['--json'],

  launch(ask) {
    const edits = ask.access === 'edit';
    const access = edits ? ['-s', 'workspace-write'] : ['--ignore-rules', '-s', 'read-only', ...distrust(ask)];
    const noTools = ask.explore ? [] : ['-c', 'features.shell_tool=false', '-c', 'web_search="disabled"'];
    const effort = ask.effort ? (this.effortArgs?.(ask.effort) ?? []) : [];
    // An untrusted project's AGENTS.md is not read.
    const instructions = edits || ask.session ? '' : readInstructions(ask.cwd, ['AGENTS.md']);
    return {
      args: [
        'exec',
        '--json',
        '--skip-git-repo-check',
        '-c',
        'approval_policy="never"',
        ...access,
        ...noTools,
        ...option('-m', ask.model),
        ...effort,
        ...option('resume', ask.session?.id),
        '-',
      ],
      input: instructions ? `${ask.prompt}\n\n${instructions}` : undefined,
    };
  },

  decode(event, reply) {
    const type = event.text('type');
    if (type === 'thread.started') reply.sessionId = event.text('thread_id');
    else if (type === 'item.started' || type === 'item.completed')
      decodeItem(event.at('item'), type === 'item.completed', reply);
    else if (type === 'error') noteRetry(reply, statusIn(event.text('message')), event.text('message'));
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
};
