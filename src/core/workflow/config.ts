import * as fs from 'node:fs';
import * as path from 'node:path';
import type * as z from 'zod';
import { realPath, resolveFrom } from '../files';
import { projectPath } from '../project';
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
} from './config-schema';
import { mapping, readFields, requireUnquoted } from './fields';
import type { Problems } from './problems';
import { type Buffers, readSource } from './read-source';
import { Source, type Span } from './source';
import { type Path, YamlBlock } from './yaml';

export interface Config {
  file: string;
  agents: Map<string, AgentFields>;
  /** Entries that have errors, so that their users are not also told that they are unknown. */
  brokenAgents: Set<string>;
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
    file,
    agents: new Map(),
    brokenAgents: new Set(),
    settings: settingsSchema.parse({}),
    mock: undefined,
    keepLogs: true,
    allowedPaths: [],
    at: () => nowhere,
  };
  if (!options.file && !options.buffers?.has(file) && !fs.existsSync(file)) return config;
  const source = readSource(file, options.buffers, nowhere, problems);
  if (!source) return config;

  const yaml = new YamlBlock(source, 0, source.text.length, problems);
  config.at = (...steps) => yaml.at(steps);
  if (yaml.hasSyntaxErrors || yaml.value === undefined) return config;
  const top = readFields(configSchema, yaml, [], problems).value;
  const given: unknown = yaml.value && Reflect.get(Object(yaml.value), 'agents');
  for (const key of top?.agents && given ? Object.keys(given) : []) {
    const { value, intact } = readFields(agentSchema, yaml, ['agents', key], problems);
    if (value && intact) config.agents.set(key.trim(), value);
    else config.brokenAgents.add(key.trim());
  }
  if (top?.settings != null) readSettings(config, root, yaml, problems);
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
    schema: z.ZodType<T>,
  ): T | undefined => {
    const entry = settings.integrations[slot];
    if (entry?.implementation !== implementation) return undefined;
    return entry.options
      ? readFields(schema, yaml, ['settings', 'integrations', slot, 'options'], problems).value
      : schema.parse({});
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
  ].map((entry) => realPath(resolveFrom(root, entry)));

  for (const [kind, plugin] of Object.entries(optionsOf('invoker', 'cli', cliOptionsSchema)?.providers ?? {})) {
    if (kind === 'ollama' && plugin.implementation === OFFICIAL_OLLAMA) continue;
    problems.error(
      'python-plugin',
      config.at('settings', 'integrations', 'invoker', 'options', 'providers', kind),
      `'${kind}' is a Python plug-in, which Crewdeck cannot load. Declare its program as a 'generic' agent instead.`,
    );
  }
  for (const slot of ['invoker', 'ui', 'artifacts'] as const) {
    const known = IMPLEMENTATIONS[slot];
    const implementation = settings.integrations[slot]?.implementation;
    if (!implementation || known.some((word) => word === implementation)) continue;
    const span = config.at('settings', 'integrations', slot, 'implementation');
    const choices = `Use ${known.map((word) => `'${word}'`).join(' or ')}.`;
    if (/[.:]/.test(implementation))
      problems.error(
        'python-plugin',
        span,
        `'${implementation}' is a Python plug-in, which Crewdeck cannot load. ${choices}`,
      );
    else
      problems.unknownName(
        'invalid-value',
        span,
        `Unknown ${slot} '${implementation}'.`,
        implementation,
        known,
        choices,
      );
  }
}
