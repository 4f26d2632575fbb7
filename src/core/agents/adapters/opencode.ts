import * as path from 'node:path';
import { Json } from '../../json';
import type { Ask, CliAdapter, Influences, Launch, Reply, Surroundings } from '../types';
import { addUsage, sum } from '../usage';
import { commandRules } from './commands';
import { withInstructions } from './instructions';
import { inEach, jsonSettings } from './settings';
import { emitText, option, toolEnded, toolStarted } from './shared';

const READING = { read: { '*': 'allow', '*.env': 'deny', '*.env.*': 'deny' }, grep: 'allow', glob: 'allow' };

function launch(ask: Ask, prefix: string): Launch {
  const variable = `${prefix}_CONFIG_CONTENT`;
  const inherited = Json.parse(ask.environment[variable]);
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
  ];
  const withConfig = (config: object): string => JSON.stringify({ ...Object(inherited.value), ...config });
  if (ask.access === 'edit') {
    // Kilo matches a command after putting _ for the signs of its redirections.
    const rules = commandRules(ask.allowedCommands).flatMap((rule) => [rule, rule.replace(/[<>&]/g, '_')]);
    const bash = Object.fromEntries(rules.map((rule) => [rule, 'allow']));
    return {
      args: common,
      environment: ask.allowedCommands.length
        ? { [variable]: withConfig({ agent: { build: { permission: { bash } } } }) }
        : {},
    };
  }
  return {
    args: [...common, '--pure', '--agent', 'crewdeck'],
    environment: {
      [`${prefix}_DISABLE_PROJECT_CONFIG`]: '1',
      [variable]: withConfig({
        agent: { crewdeck: { mode: 'primary', permission: { '*': 'deny', ...(ask.explore ? READING : {}) } } },
      }),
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

function decode(event: Json, reply: Reply): boolean {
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
      const [cached, cacheWrite, reasoning] = ['cache.read', 'cache.write', 'reasoning'].map((key) =>
        part.number(`tokens.${key}`),
      );
      const step = {
        input: sum(part.number('tokens.input'), cached, cacheWrite),
        cached,
        cacheWrite,
        output: sum(part.number('tokens.output'), reasoning),
        reasoning,
      };
      // A model without a known price is reported as free.
      reply.usage = addUsage(reply.usage, { ...step, costUsd: part.number('cost') || undefined });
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
    install: `npm install -g ${npmPackage}`,
    login: `${program} auth login`,
    effortArgs: (effort) => ['--variant', effort],
    influences: (surroundings) => influences(surroundings, program),
    resumeArgs: (id) => ['--session', id],
    streamArgs: ({ cwd }) => ['--format', 'json', ...option('--dir', program === 'opencode' ? cwd : undefined)],
    launch: (ask) => launch(ask, program.toUpperCase()),
    decode,
  };
}

export const opencode: CliAdapter = family('OpenCode', 'opencode', 'opencode-ai');
export const kilo: CliAdapter = family('Kilo', 'kilo', '@kilocode/cli');
