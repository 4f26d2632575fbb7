import * as fs from 'node:fs';
import * as path from 'node:path';
import * as z from 'zod/mini';
import { errorCode } from '../errors';
import { realPath, resolveFrom } from '../files';
import { projectPath } from '../project';
import type { Schema } from '../schema';
import { readFields, requireUnquoted, valueAt } from '../syntax/fields';
import type { Problems } from '../syntax/problems';
import { type Buffers, readSource } from '../syntax/read-source';
import { Source, type Span } from '../syntax/source';
import { mapping } from '../syntax/values';
import { type Path, YamlBlock } from '../syntax/yaml';
import {
  type AgentFields,
  agentSchema,
  cliOptionsSchema,
  configSchema,
  filesystemOptionsSchema,
  IMPLEMENTATIONS,
  type MockOptions,
  mockOptionsSchema,
  type Settings,
  settingsSchema,
  tmuxOptionsSchema,
} from './schema';

export interface Config {
  /** The project that it is for. */
  root: string;
  agents: Map<string, AgentFields>;
  /** Entries that have errors, so that their users are not also told that they are unknown. */
  brokenAgents: Set<string>;
  /** The parts that have errors. A workflow is not blamed for what they seem to lack. */
  unread: Set<'agents' | 'settings'>;
  settings: Settings;
  /** Set where the mock invoker replaces the agents. */
  mock: MockOptions | undefined;
  keepLogs: boolean;
  allowedPaths: string[];
  at(...path: Path): Span;
}

const UNQUOTED: Path[] = [
  ['max_expanded_nodes'],
  ['workspace', 'enabled'],
  ['workspace', 'cleanup_on_success'],
  ['workspace', 'identity', 'include_cache_root'],
];
const OFFICIAL_OLLAMA = 'crewplane_ollama:OLLAMA';

/** Without a config file the defaults and the built-in agents apply, unless that file was asked for. */
export function loadConfig(
  root: string,
  problems: Problems,
  options: { file?: string; buffers?: Buffers } = {},
): Config {
  const file = options.file ?? projectPath(root, 'config.yml');
  const nowhere = new Source(file, '').span(0);
  const config: Config = {
    root,
    agents: new Map(),
    brokenAgents: new Set(),
    unread: new Set(),
    settings: z.parse(settingsSchema, {}),
    mock: undefined,
    keepLogs: true,
    allowedPaths: [],
    at: () => nowhere,
  };
  if (!options.file && !options.buffers?.has(file) && !fs.existsSync(file)) return config;
  const source = readSource(file, options.buffers, nowhere, problems);
  const yaml = source && new YamlBlock(source, 0, source.text.length, problems, true);
  if (!yaml || yaml.hasSyntaxErrors || yaml.value === undefined)
    return { ...config, unread: new Set(['agents', 'settings']) };

  config.at = (...steps) => yaml.at(steps);
  const { value: top, lost } = readFields(configSchema, yaml, [], problems, { version: '1.0', agents: {} });
  for (const key of lost.has('agents') ? [] : Object.keys(Object(valueAt(yaml.value, ['agents'])))) {
    const agent = readFields(agentSchema, yaml, ['agents', key], problems);
    if (agent.value && !agent.lost.size) config.agents.set(key.trim(), agent.value);
    else config.brokenAgents.add(key.trim());
  }
  const errorsBefore = problems.errorCount;
  if (top?.settings != null) readSettings(config, root, yaml, problems);
  if (lost.has('agents') || lost.has('')) config.unread.add('agents');
  if (lost.has('settings') || lost.has('') || problems.errorCount > errorsBefore) config.unread.add('settings');
  return config;
}

function readSettings(config: Config, root: string, yaml: YamlBlock, problems: Problems): void {
  const settings = readFields(settingsSchema, yaml, ['settings'], problems).value ?? config.settings;
  config.settings = settings;
  for (const steps of UNQUOTED) requireUnquoted(yaml, ['settings', ...steps], problems);

  const { warn_threshold_chars: warn = 50_000, fail_threshold_chars: fail } = settings.token_budget;
  if (fail != null && warn != null && fail < warn) {
    problems.error(
      'token-budget',
      config.at('settings', 'token_budget'),
      `'fail_threshold_chars' is below the warning threshold of ${warn}. Lower 'warn_threshold_chars' too.`,
    );
  }
  const { enabled, cache_root: cacheRoot } = settings.workspace;
  if (enabled && cacheRoot && !cacheRoot.startsWith('~') && !path.isAbsolute(cacheRoot)) {
    problems.error(
      'invalid-value',
      config.at('settings', 'workspace', 'cache_root'),
      "'cache_root' must be an absolute path.",
    );
  }

  /** The options of an integration, if it is the one named. */
  const optionsOf = <T>(
    slot: keyof Settings['integrations'],
    implementation: string,
    schema: Schema<T>,
  ): T | undefined => {
    const entry = settings.integrations[slot];
    if (entry?.implementation !== implementation) return undefined;
    return entry.options
      ? readFields(schema, yaml, ['settings', 'integrations', slot, 'options'], problems).value
      : z.parse(schema, {});
  };
  const mock = optionsOf('invoker', 'mock', mockOptionsSchema);
  config.mock = mock && { ...mock, output_dir: mock.output_dir && path.resolve(root, mock.output_dir) };
  optionsOf('ui', 'tmux', tmuxOptionsSchema);
  optionsOf('ui', 'none', mapping({}));
  const artifacts = optionsOf('artifacts', 'filesystem', filesystemOptionsSchema);
  config.keepLogs = artifacts?.log_cli_output ?? true;
  config.allowedPaths = [
    ...settings.file_access.allowed_template_paths,
    ...(artifacts?.allowed_template_paths ?? []),
  ].flatMap((entry) => {
    try {
      return [realPath(resolveFrom(root, entry))];
    } catch (error) {
      const span = config.at('settings', 'file_access', 'allowed_template_paths');
      problems.error('invalid-value', span, `An allowed template path cannot be resolved (${errorCode(error)}).`);
      return [];
    }
  });

  for (const [kind, plugin] of Object.entries(optionsOf('invoker', 'cli', cliOptionsSchema)?.providers ?? {})) {
    if (kind === 'ollama' && plugin.implementation === OFFICIAL_OLLAMA) continue;
    problems.error(
      'python-plugin',
      config.at('settings', 'integrations', 'invoker', 'options', 'providers', kind),
      "This is a Python plug-in, which Crewdeck cannot load. Declare its program as a 'generic' agent instead.",
    );
  }
  for (const slot of ['invoker', 'ui', 'artifacts'] as const) {
    const known = IMPLEMENTATIONS[slot];
    const implementation = settings.integrations[slot]?.implementation;
    if (!implementation || known.some((word) => word === implementation)) continue;
    const span = config.at('settings', 'integrations', slot, 'implementation');
    const choices = `Use ${known.map((word) => `'${word}'`).join(' or ')}.`;
    if (/[.:]/.test(implementation))
      problems.error('python-plugin', span, `This ${slot} is a Python plug-in, which Crewdeck cannot load. ${choices}`);
    else problems.unknownName('invalid-value', span, `Unknown ${slot} implementation.`, implementation, known, choices);
  }
}
