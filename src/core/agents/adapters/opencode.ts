import * as path from 'node:path';
import { isInside } from '../../files';
import { Json } from '../../json';
import type { Ask, CliAdapter, Ended, Influences, Launch, Reply, Surroundings, Usage } from '../types';
import { addUsage, sum } from '../usage';
import { withInstructions } from './instructions';
import { editingConfig, READ_ONLY_AGENT, readOnlyConfig } from './opencode-config';
import { inEach, jsonSettings } from './settings';
import { CUT_OFF, copyToAttach, emitText, option, toolEnded, toolStarted } from './shared';

/** When a reply began. */
const startTimes = new WeakMap<Reply, number>();
const withSubAgents = new WeakSet<Reply>();

async function launch(ask: Ask, program: string): Promise<Launch> {
  const prefix = program.toUpperCase();
  const variable = `${prefix}_CONFIG_CONTENT`;
  // Kilo wants leave to read an attachment outside the project.
  const isOutside = (file: string): boolean => program === 'kilo' && !isInside(ask.cwd, file);
  const { attachments = [] } = ask;
  const files = attachments.map((file, index) => (isOutside(file) ? copyToAttach(ask, file, index) : file));
  const opened = attachments.some(isOutside)
    ? { external_directory: { [path.join(ask.scratch('attached'), '*')]: 'allow' } }
    : undefined;
  const common = [
    'run',
    '--format',
    'json',
    '--thinking',
    '--title',
    'crewdeck',
    '--dir',
    ask.cwd,
    ...option('-m', ask.model),
    ...option('--variant', ask.effort),
    ...option('--session', ask.session?.id),
    ...files.map((file) => `--file=${file}`),
  ];
  if (ask.access === 'edit') {
    const environment =
      ask.allowedCommands.length || opened
        ? { [variable]: JSON.stringify(await editingConfig(ask, program, opened)) }
        : {};
    return { args: common, environment };
  }
  return {
    args: [...common, '--agent', READ_ONLY_AGENT],
    // Loading a project's settings would run its plugins and tools, and write into its folder.
    environment: {
      [`${prefix}_DISABLE_PROJECT_CONFIG`]: '1',
      [variable]: JSON.stringify(await readOnlyConfig(ask, program, opened)),
    },
    input: withInstructions(ask, ['AGENTS.md', 'CLAUDE.md']),
  };
}

function influences({ folders, home, environment }: Surroundings, program: string): Influences {
  const prefix = program.toUpperCase();
  const named = (suffix: string): string[] => [environment[`${prefix}_${suffix}`] || []].flat();
  const own = [path.join(environment.XDG_CONFIG_HOME ?? path.join(home, '.config'), program), ...named('CONFIG_DIR')];
  const all = [`/etc/${program}`, ...own, ...folders, ...inEach(folders, `.${program}`)];
  const files = [
    ...inEach(own, 'config.json'),
    ...inEach(all, `${program}.json`, `${program}.jsonc`),
    ...named('CONFIG'),
  ];
  return {
    instructions: [
      ...inEach([...own, ...folders], 'AGENTS.md'),
      ...inEach([path.join(home, '.claude'), ...folders], 'CLAUDE.md'),
    ],
    settings: [{ files, pick: jsonSettings('model', 'provider', 'agent', 'default_agent', 'instructions') }],
    variables: new RegExp(`^(${prefix}_CONFIG_CONTENT|(ANTHROPIC|OPENAI)_BASE_URL)$`),
  };
}

function usageOf(step: Json): Usage {
  const [cached, cacheWrite, reasoning] = ['cache.read', 'cache.write', 'reasoning'].map((key) =>
    step.number(`tokens.${key}`),
  );
  return {
    input: sum(step.number('tokens.input'), cached, cacheWrite),
    cached,
    cacheWrite,
    output: sum(step.number('tokens.output'), reasoning),
    reasoning,
    // A model without a known price is reported as free.
    costUsd: step.number('cost') || undefined,
  };
}

/** The stream leaves out the steps of sub-agents, which only the CLI's database has. */
async function finish(reply: Reply, { query }: Ended): Promise<void> {
  if (!withSubAgents.has(reply) || !/^\w+$/.test(reply.sessionId ?? '')) return;
  const keys = ['cost', ...['input', 'output', 'reasoning', 'cache.read', 'cache.write'].map((key) => `tokens.${key}`)];
  const sql = [
    `with recursive below(id) as (select id from session where parent_id = '${reply.sessionId}'`,
    'union select session.id from session join below on parent_id = below.id)',
    `select ${keys.reduce((json, key) => `json_set(${json}, '$.${key}', sum(json_extract(data, '$.${key}')))`, "'{}'")} as step`,
    `from part where session_id in below and json_extract(data, '$.type') = 'step-finish'`,
    `and time_created >= ${startTimes.get(reply) ?? 0}`,
  ];
  const step = Json.parse(await query(['db', sql.join(' '), '--format', 'json', '--pure'])).text('0.step');
  if (step) reply.usage = addUsage(reply.usage, usageOf(Json.parse(step)));
  else emitText(reply, 'notice', 'The usage of its sub-agents could not be read, and is not counted.');
}

function decode(event: Json, reply: Reply): boolean {
  if (!startTimes.has(reply)) startTimes.set(reply, event.number('timestamp') ?? 0);
  reply.sessionId ||= event.text('sessionID');
  const part = event.at('part');
  switch (event.text('type')) {
    case 'step_start':
      Object.assign(reply, { answer: '', done: false, error: undefined });
      return true;
    case 'text': {
      const text = part.text('text') || event.text('text');
      reply.answer += (reply.answer && '\n') + text;
      emitText(reply, 'text', `${text}\n\n`);
      return true;
    }
    case 'reasoning':
      emitText(reply, 'reasoning', `${part.text('text')}\n`);
      return true;
    case 'tool_use': {
      if (part.text('tool') === 'task') withSubAgents.add(reply);
      // A tool that the model was not offered comes back as a call of the tool "invalid".
      const unavailable = part.text('tool') === 'invalid';
      const refused =
        unavailable || /rejected permission|rule which prevents|unavailable tool/i.test(part.text('state.error'));
      // A refused approval ends the run, and only Kilo calls that an error.
      if (/rejected permission/i.test(part.text('state.error')))
        reply.error = {
          message: `It stopped, because '${part.text('tool')}' needs an approval.`,
          code: 'provider_tool_error',
        };
      toolStarted(
        reply,
        part.text('callID'),
        unavailable ? part.text('state.input.tool') : part.text('tool'),
        part.at('state.input'),
      );
      toolEnded(
        reply,
        part.text('callID'),
        refused ? 'denied' : part.text('state.status') === 'completed' ? 'done' : 'failed',
      );
      return true;
    }
    case 'step_finish': {
      reply.usage = addUsage(reply.usage, usageOf(part));
      if (part.text('reason') === 'length') reply.error ??= CUT_OFF;
      reply.done = part.text('reason') === 'stop';
      return true;
    }
    case 'error':
      reply.error ??= {
        message: event.text('error.data.message') || event.text('error.name') || event.text('error'),
        status: event.number('error.data.statusCode'),
      };
      return true;
    default:
      return false;
  }
}

/** Kilo is a fork of OpenCode with the same flags and events. */
function family(title: string, program: string, npmPackage: string): CliAdapter {
  return {
    title,
    program,
    guarded: true,
    hasTools: true,
    reportsCost: true,
    takesEffort: true,
    takesAttachment: () => true,
    takesMcp: true,
    install: `npm install -g ${npmPackage}`,
    login: `${program} auth login`,
    effortArgs: (effort) => ['--variant', effort],
    influences: (surroundings) => influences(surroundings, program),
    resumeArgs: (id) => ['--session', id],
    streamArgs: ({ cwd }) => ['--format', 'json', ...option('--dir', program === 'opencode' ? cwd : undefined)],
    launch: (ask) => launch(ask, program),
    decode,
    finish,
  };
}

export const opencode: CliAdapter = family('OpenCode', 'opencode', 'opencode-ai');
export const kilo: CliAdapter = family('Kilo', 'kilo', '@kilocode/cli');
