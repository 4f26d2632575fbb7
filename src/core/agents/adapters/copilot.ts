import * as path from 'node:path';
import { readIfPresent } from '../../files';
import { Json } from '../../json';
import type { Ask, CliAdapter, Influences, Surroundings } from '../types';
import { sum } from '../usage';
import { commandRules, simpleCommands } from './commands';
import { followAnswer } from './copilot-answer';
import { readOnlyArgs, refuseLostPaths } from './copilot-config';
import { inEach, jsonSettings } from './settings';
import { emitText, isImageOrPdf, noteRetry, option, toolEnded, toolStarted } from './shared';
import { standIn } from './stand-in';

const streamArgs = (ask: Ask): string[] => [
  '--output-format',
  'json',
  '--usage-output-file',
  ask.scratch('usage.json'),
];

const HAS_SUBCOMMANDS = /^(git|gh|npm|npx|yarn|pnpm|cargo|go|composer|pip|dotnet|mvn) [a-z][\w-]*/;

/** Copilot allows a program, or one of a few programs' subcommands, and never an exact command line. */
function ruleFor(line: string): string {
  const rules = simpleCommands(line).map((part) => HAS_SUBCOMMANDS.exec(part)?.[0] ?? part.replace(/\s.*/s, ''));
  return [...new Set(rules)].join('; ');
}

function influences({ folders, home, environment }: Surroundings): Influences {
  const own = environment.COPILOT_HOME ?? path.join(home, '.copilot');
  const all = [...folders, ...(environment.COPILOT_CUSTOM_INSTRUCTIONS_DIRS?.split(',') ?? [])];
  const files = [
    ...inEach([own], 'settings.json', 'config.json'),
    ...inEach(folders, '.github/copilot/settings.json', '.github/copilot/settings.local.json'),
  ];
  return {
    instructions: [
      ...inEach([own], 'copilot-instructions.md', 'instructions'),
      ...inEach(all, 'AGENTS.md', 'CLAUDE.md', 'GEMINI.md', '.github/copilot-instructions.md', '.github/instructions'),
    ],
    settings: [{ files, pick: jsonSettings('model', 'effortLevel') }],
    variables: /^COPILOT_(MODEL|PROVIDER_(BASE_URL|TYPE|MODEL_ID|WIRE_MODEL))$/,
  };
}

export const copilot: CliAdapter = {
  title: 'Copilot CLI',
  program: 'copilot',
  // No flag keeps a trusted folder's hooks and MCP servers from running. A copy is not a trusted folder.
  guarded: false,
  partlyGuarded: true,
  hasTools: true,
  takesEffort: true,
  takesAttachment: isImageOrPdf,
  takesMcp: true,
  cumulativeUsage: true,
  plainInCrewplane: true,
  install: 'npm install -g @github/copilot',
  login: 'copilot login',
  billingVariables: ['COPILOT_GITHUB_TOKEN', 'GH_TOKEN', 'GITHUB_TOKEN'],
  effortArgs: (effort) => ['--reasoning-effort', effort],
  influences,
  resumeArgs: (id) => [`--resume=${id}`],
  streamArgs,
  keepRules(ask) {
    refuseLostPaths(ask);
    return { args: [] };
  },

  launch(ask) {
    if (standIn(ask)) refuseLostPaths(ask);
    const rules = commandRules(ask.allowedCommands).filter((rule) => /^[\w./:*-]+( [\w-]+)?$/.test(rule));
    const access =
      ask.access === 'edit'
        ? ['--allow-tool=write', ...rules.map((rule) => `--allow-tool=shell(${rule})`)]
        : readOnlyArgs(ask);
    return {
      args: [
        ...streamArgs(ask),
        ...access,
        ...option('--model', ask.model),
        ...option('--reasoning-effort', ask.effort),
        ...(ask.attachments ?? []).flatMap((file) => ['--attachment', file]),
        ...(ask.session ? [`--resume=${ask.session.id}`] : []),
      ],
      environment: { COPILOT_ALLOW_ALL: undefined },
    };
  },

  decode(event, reply) {
    const data = event.at('data');
    const type = event.text('type');
    // What a sub-agent says is for the main agent.
    const isMain = !event.text('agentId') && !data.text('parentToolCallId');
    if (isMain) followAnswer(type, data, reply);
    else if (!type.startsWith('tool.')) return type !== '';
    if (type === 'assistant.message_delta') emitText(reply, 'text', data.text('deltaContent'));
    else if (type === 'assistant.reasoning_delta') emitText(reply, 'reasoning', data.text('deltaContent'));
    else if (type === 'tool.execution_start')
      toolStarted(reply, data.text('toolCallId'), data.text('toolName'), data.at('arguments'));
    else if (type === 'tool.execution_complete') {
      const refused =
        data.text('error.code') === 'denied' || /^Tool '.*' does not exist/.test(data.text('error.message'));
      toolEnded(reply, data.text('toolCallId'), data.is('success') ? 'done' : refused ? 'denied' : 'failed', ruleFor);
    } else if (type === 'model.call_failure') {
      noteRetry(reply, data.number('statusCode'), `HTTP ${data.number('statusCode') ?? 'error'}`);
    } else if (type === 'session.error')
      reply.error = { message: data.text('message'), status: data.number('statusCode') };
    else if (type === 'result')
      Object.assign(reply, { sessionId: event.text('sessionId'), done: event.number('exitCode') === 0 });
    else return /^(session|assistant|model|user|tool|subagent|system)\./.test(type);
    return true;
  },

  finish(reply, { ask }) {
    const models = Json.parse(readIfPresent(ask.scratch('usage.json'))).items('modelMetrics');
    const total = (name: string): number | undefined =>
      sum(...models.map((model) => model.number(`usage.${name}Tokens`)));
    if (models.length)
      reply.usage = {
        input: total('input'),
        cached: total('cacheRead'),
        cacheWrite: total('cacheWrite'),
        output: total('output'),
        reasoning: total('reasoning'),
      };
  },
};
