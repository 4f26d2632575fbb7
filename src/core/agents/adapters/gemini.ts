import { writeFileSync } from 'node:fs';
import * as path from 'node:path';
import { stringify } from 'smol-toml';
import type { Ask, CliAdapter, Influences, Launch, Surroundings } from '../types';
import { configOf, type GeminiConfig, policyFiles, readOnlyLaunch, standInVariables } from './gemini-config';
import { checkEnding, recordingArgs, telemetryVariables } from './gemini-ending';
import { policy, rulesForStandIn } from './gemini-policy';
import { partOfPathTest, pathTest } from './mentions';
import { inEach, jsonSettings, parseSettings } from './settings';
import { copyToAttach, emitText, isImageOrPdf, notACommand, option, refusal, toolEnded, toolStarted } from './shared';

const MENTION = /(?<!\\)@(?=("(?=[^"\r\n]{0,300}")|[^ \t\r\n,;!?()[\]{}"'`]{1,300}))/g;

function editingLaunch(ask: Ask, config: GeminiConfig): Launch {
  if (config.trusted === false)
    throw refusal(
      'You told Gemini not to trust this folder, so it cannot edit here. Trust it with /permissions in Gemini, or choose another agent.',
    );
  const policies = policyFiles(ask, config).flatMap((file) => ['--policy', file]);
  return {
    args: ['--approval-mode', 'auto_edit', ...policies, ...option('-m', ask.model)],
    environment: { ...standInVariables(ask, config), GEMINI_CLI_TRUST_WORKSPACE: 'true' },
  };
}

function keepRules(ask: Ask, own: readonly string[]): Launch {
  const config = configOf(ask);
  const [rule, environment] = [rulesForStandIn(ask, config), standInVariables(ask, config)];
  // An entry's own policy takes the place of the user's files.
  if (!rule.length || own.some((arg) => /^--policy(=|$)/.test(arg))) return { args: [], environment };
  writeFileSync(ask.scratch('policy.toml'), stringify({ rule }));
  const files = [...policyFiles(ask, config), ask.scratch('policy.toml')];
  return { args: files.flatMap((file) => ['--policy', file]), environment };
}

/** Gemini leaves out an image that an @ names, so the model has to read it, from a folder that Git does not ignore. */
function attached(ask: Ask): Launch {
  const { attachments = [], prompt, scratch } = ask;
  if (!attachments.length) return { args: [] };
  if (!ask.explore)
    throw refusal(`Without its tools, Gemini cannot see ${attachments[0]}. Let it explore, or choose another agent.`);
  const copies = attachments.map((file, index) => copyToAttach(ask, file, index));
  return {
    args: ['--include-directories', scratch('attached')],
    input: `${prompt}\n\nFirst open these attached files with read_file:\n${copies.join('\n')}`,
  };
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

const streamArgs = (ask: Ask): string[] => ['--output-format', 'stream-json', ...recordingArgs(ask)];

export const gemini: CliAdapter = {
  title: 'Gemini CLI',
  program: 'gemini',
  guarded: true,
  hasTools: true,
  takesAttachment: isImageOrPdf,
  takesMcp: true,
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
  streamArgs,
  keepRules,
  prepare: (ask) => ({ input: notACommand(escapeMentions(ask)), environment: telemetryVariables(ask) }),

  launch(ask) {
    const config = configOf(ask);
    const { args, environment } = (ask.access === 'edit' ? editingLaunch : readOnlyLaunch)(ask, config);
    const files = attached(ask);
    writeFileSync(ask.scratch('policy.toml'), policy(ask, config));
    return {
      args: [
        ...streamArgs(ask),
        ...args,
        '--policy',
        ask.scratch('policy.toml'),
        ...files.args,
        ...option('--resume', ask.session?.id),
      ],
      environment,
      input: files.input,
    };
  },

  finish: (reply, { ask }) => checkEnding(reply, ask),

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
        // After these it still reports success.
        if (/^(Loop detected|Maximum session turns)/.test(event.text('message')))
          reply.error = {
            message: `It stopped before its answer was whole: ${event.text('message')}`,
            code: 'provider_error',
          };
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
