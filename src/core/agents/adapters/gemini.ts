import { existsSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import type { Ask, CliAdapter } from '../types';
import { readInstructions } from './instructions';
import { emitText, option, toolEnded, toolStarted } from './shared';

const READING_TOOLS = ['read_file', 'list_directory', 'glob', 'grep_search'];

function rule(fields: Record<string, string | number | readonly string[]>): string {
  return `[[rule]]\n${Object.entries(fields)
    .map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`)
    .join('')}`;
}

function policy({ access, explore, allowedCommands }: Ask): string {
  if (access === 'read-only') {
    return (
      rule({ toolName: '*', decision: 'deny', priority: 900 }) +
      (explore ? rule({ toolName: READING_TOOLS, decision: 'allow', priority: 950 }) : '')
    );
  }
  // Headless Gemini approves both by itself, and leaving plan mode switches every check off.
  const planMode = rule({ toolName: ['enter_plan_mode', 'exit_plan_mode'], decision: 'deny', priority: 990 });
  return (
    planMode +
    (allowedCommands.length
      ? rule({ toolName: 'run_shell_command', commandPrefix: allowedCommands, decision: 'allow', priority: 500 })
      : '')
  );
}

export const gemini: CliAdapter = {
  title: 'Gemini CLI',
  program: 'gemini',
  guarded: true,
  hasTools: true,
  losesPipedOutput: true,
  install: 'npm install -g @google/gemini-cli',
  login: 'gemini',
  loginCheck: {
    args: ['--skip-trust'],
    loggedIn: (exitCode) => (exitCode === 41 ? false : exitCode === 42 || undefined),
  },
  billingVariables: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'],
  resumeArgs: (id) => ['--resume', id],
  streamArgs: () => ['--output-format', 'stream-json'],
  // Gemini inlines the file that an @ names, unless it is escaped.
  prepare: ({ prompt }) => ({ input: prompt.replace(/^\s*\//, 'Request:\n$&').replace(/(?<!\\)@/g, '\\@') }),

  launch(ask) {
    const edits = ask.access === 'edit';
    writeFileSync(ask.scratch('policy.toml'), policy(ask));
    // --policy replaces the user's own policy folder.
    const own = path.join(ask.environment.GEMINI_CLI_HOME ?? homedir(), '.gemini', 'policies');
    const access = edits
      ? ['--approval-mode', 'auto_edit', ...option('--policy', existsSync(own) ? own : undefined)]
      : ['--skip-trust', '--allowed-mcp-server-names', 'none', '--approval-mode', 'default'];
    const instructions = edits || ask.session ? '' : readInstructions(ask.cwd, ['GEMINI.md']);
    return {
      args: [
        '--output-format',
        'stream-json',
        ...access,
        '--policy',
        ask.scratch('policy.toml'),
        ...option('-m', ask.model),
        ...option('--resume', ask.session?.id),
      ],
      // With saved trust, the repository's hooks would run despite the policy.
      environment: edits
        ? { GEMINI_CLI_TRUST_WORKSPACE: 'true' }
        : { GEMINI_CLI_TRUST_WORKSPACE: undefined, GEMINI_CLI_TRUSTED_FOLDERS_PATH: ask.scratch('no-trust.json') },
      input: instructions ? `${ask.prompt}\n\n${instructions}` : undefined,
    };
  },

  decode(event, reply) {
    switch (event.text('type')) {
      case 'init':
        reply.sessionId = event.text('session_id');
        return true;
      case 'message':
        if (event.text('role') !== 'assistant') return true;
        reply.answer += event.text('content');
        emitText(reply, 'text', event.text('content'));
        return true;
      case 'tool_use':
        toolStarted(reply, event.text('tool_id'), event.text('tool_name'), event.at('parameters'));
        return true;
      case 'tool_result': {
        const refused = /not_registered|policy/.test(event.text('error.type'));
        toolEnded(
          reply,
          event.text('tool_id'),
          event.text('status') === 'success' ? 'done' : refused ? 'denied' : 'failed',
        );
        reply.answer = '';
        return true;
      }
      case 'error':
        emitText(reply, 'notice', event.text('message'));
        return true;
      case 'result': {
        reply.done = event.text('status') === 'success';
        if (!reply.done) reply.error = { message: event.text('error.message') };
        const [input, total] = [event.number('stats.input_tokens'), event.number('stats.total_tokens')];
        // output_tokens leaves thinking out.
        if (input && total) reply.usage = { input, cached: event.number('stats.cached'), output: total - input };
        return true;
      }
      default:
        return false;
    }
  },
};
