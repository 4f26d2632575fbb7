import { existsSync, writeFileSync } from 'node:fs';
import * as path from 'node:path';
import type { Ask, CliAdapter, Influences, Surroundings } from '../types';
import { commandRules } from './commands';
import { homeOf } from './instructions';
import { partOfPathTest, pathTest } from './mentions';
import { inEach, jsonSettings, parseSettings } from './settings';
import { emitText, notACommand, option, toolEnded, toolStarted } from './shared';

const READING_TOOLS = ['read_file', 'list_directory', 'glob', 'grep_search'];
const MENTION = /(?<!\\)@(?=("(?=[^"\r\n]{0,300}")|[^ \t\r\n,;!?()[\]{}"'`]{1,300}))/g;

function rule(fields: Record<string, string | number | boolean | readonly string[]>): string {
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
  // The rule is matched against the call's JSON. A `commandPrefix` would also allow any further arguments.
  const exactly = (command: string): string =>
    `${JSON.stringify(command)
      .slice(1, -1)
      .replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}"`;
  const allowed = commandRules(allowedCommands).map((command) =>
    rule({
      toolName: 'run_shell_command',
      commandRegex: exactly(command),
      decision: 'allow',
      priority: 500,
      allowRedirection: true,
    }),
  );
  return planMode + allowed.join('');
}

/**
 * Gemini inlines the file that an @ names, and otherwise the first file whose path merely contains that text.
 * It cannot be told not to, and a backslash stays in the prompt. So only those that would match get one.
 */
function escapeMentions({ prompt, cwd }: Ask): string {
  if (!prompt.includes('@')) return prompt;
  const [isPath, isPartOfPath] = [pathTest(cwd), partOfPathTest(cwd)];
  const escaped = prompt.replace(MENTION, (sign, mention: string) =>
    isPath(mention) || isPartOfPath(mention.replace(/\.$|[:#].*/, '')) ? `\\${sign}` : sign,
  );
  return escaped === prompt
    ? prompt
    : `${escaped}\n\n(In sending this, a backslash was put before some at signs. It is not in the original text.)`;
}

const MODEL_VARIABLES = /^(GEMINI_(MODEL|SYSTEM_MD)|GOOGLE_GENAI_USE_(VERTEXAI|GCA)|GOOGLE_(GEMINI|VERTEX)_BASE_URL)$/;

function influences({ folders, home, environment, read }: Surroundings): Influences {
  const own = path.join(environment.GEMINI_CLI_HOME ?? home, '.gemini');
  const project = folders.slice(0, 1);
  const files = [...inEach(['/etc/gemini-cli', own], 'settings.json'), ...inEach(project, '.gemini/settings.json')];
  const otherNames = files
    .flatMap((file) => parseSettings(read(file)).at('context.fileName').value)
    .filter((name) => typeof name === 'string');
  const system = environment.GEMINI_SYSTEM_MD?.replace(/^(1|true)$/i, '.gemini/system.md');
  return {
    instructions: [...inEach([own, ...folders], 'GEMINI.md', ...otherNames), ...(system ? [system] : [])],
    settings: [
      { files, pick: jsonSettings('model', 'modelConfigs', 'security.auth.selectedType') },
      {
        files: [...inEach([...folders, home], '.gemini/.env', '.env'), path.join(own, '.env')],
        pick: (text) => text.split('\n').filter((line) => MODEL_VARIABLES.test(/(\w+) ?=/.exec(line)?.[1] ?? '')),
      },
    ],
    variables: MODEL_VARIABLES,
  };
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
  influences,
  resumeArgs: (id) => ['--resume', id],
  streamArgs: () => ['--output-format', 'stream-json'],
  prepare: (ask) => ({ input: notACommand(escapeMentions(ask)) }),

  launch(ask) {
    const edits = ask.access === 'edit';
    writeFileSync(ask.scratch('policy.toml'), policy(ask));
    // --policy replaces the user's own policy folder.
    const own = path.join(ask.environment.GEMINI_CLI_HOME ?? homeOf(ask), '.gemini', 'policies');
    const access = edits
      ? ['--approval-mode', 'auto_edit', ...option('--policy', existsSync(own) ? own : undefined)]
      : ['--skip-trust', '--allowed-mcp-server-names', 'none', '--approval-mode', 'default'];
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
    };
  },

  decode(event, reply) {
    switch (event.text('type') || (event.text('response') && 'response')) {
      // What a wrapper prints that insists on `--output-format json`.
      case 'response':
        Object.assign(reply, { answer: event.text('response'), done: true });
        return true;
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
