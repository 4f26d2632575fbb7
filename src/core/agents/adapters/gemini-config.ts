import { existsSync } from 'node:fs';
import * as path from 'node:path';
import { parseEnv } from 'node:util';
import { listFolder, resolveFrom, withAncestors } from '../../files';
import type { Json } from '../../json';
import type { Environment } from '../../process/find';
import { smallText, statsOf } from '../named-files';
import type { Ask, Launch } from '../types';
import { homeOf } from './instructions';
import { inEach, merged, readSettings, trustIn } from './settings';
import { namedServers, option, refusal } from './shared';
import { standIn } from './stand-in';

const SYSTEM =
  { darwin: '/Library/Application Support/GeminiCli', win32: 'C:\\ProgramData\\gemini-cli' }[
    process.platform as string
  ] ?? '/etc/gemini-cli';
/** Project settings that choose the model or hide files, and that no flag or variable can pass on. */
const ONLY_IN_FILES = ['modelConfigs', 'context.fileFiltering.customIgnoreFilePaths', 'adminPolicyPaths'];
const PROVIDER_VARIABLE = /^(GEMINI_(MODEL|API_KEY)|GOOGLE_\w+)$/;

export interface GeminiConfig {
  /** The user's own folder. */
  own: string;
  /** Without the project's settings. */
  user: Json;
  project: Json;
  /** What Gemini would go by in this folder. */
  whole: Json;
  /** Undefined where the user has not decided. */
  trusted?: boolean;
}

function trustOf({ root, environment }: Ask, own: string, user: Json): boolean | undefined {
  const {
    GEMINI_CLI_TRUST_WORKSPACE: told,
    GEMINI_RESTRICTED_MODE,
    GEMINI_CLI_TRUSTED_FOLDERS_PATH: file,
  } = environment;
  if (told === 'false' || GEMINI_RESTRICTED_MODE === 'true') return false;
  if (told === 'true' || user.at('security.folderTrust.enabled').value === false) return true;
  const decisions = readSettings(file || path.join(own, 'trustedFolders.json'))
    .entries()
    .map(
      ([folder, { value }]) =>
        [value === 'TRUST_PARENT' ? path.dirname(folder) : folder, value !== 'DO_NOT_TRUST'] as const,
    );
  return trustIn(root, decisions);
}

export function configOf(ask: Ask): GeminiConfig {
  const { GEMINI_CLI_HOME, GEMINI_CLI_SYSTEM_SETTINGS_PATH, GEMINI_CLI_SYSTEM_DEFAULTS_PATH } = ask.environment;
  const own = path.join(GEMINI_CLI_HOME || homeOf(ask), '.gemini');
  const systemFile = GEMINI_CLI_SYSTEM_SETTINGS_PATH || path.join(SYSTEM, 'settings.json');
  const defaults = GEMINI_CLI_SYSTEM_DEFAULTS_PATH || path.join(path.dirname(systemFile), 'system-defaults.json');
  const [personal, system] = [
    merged([defaults, path.join(own, 'settings.json')].map(readSettings)),
    readSettings(systemFile),
  ];
  const user = merged([personal, system]);
  const trusted = trustOf(ask, own, user);
  const folder = path.join(ask.cwd, '.gemini');
  const project = merged(trusted === false || folder === own ? [] : [readSettings(path.join(folder, 'settings.json'))]);
  return { own, user, project, whole: merged([personal, project, system]), trusted };
}

/** The user's policy files. `--policy` replaces them all. */
export function policyFiles(ask: Ask, { own, user, project }: GeminiConfig): string[] {
  const named = [user, project].flatMap((settings) => settings.texts('policyPaths'));
  return (named.length ? named : [path.join(own, 'policies')])
    .map((name) =>
      resolveFrom(
        ask.cwd,
        name.replace(/^~(?=$|[\\/])/, () => path.dirname(own)),
      ),
    )
    .flatMap((place) => (statsOf(place)?.isDirectory() ? inEach([place], ...listFolder(place)) : [place]))
    .filter((file) => file.endsWith('.toml') && existsSync(file));
}

/** The one file of variables that Gemini would load in a folder that it trusts. */
function variablesFile(cwd: string, { own, whole }: GeminiConfig): string | undefined {
  const names = ['.gemini/.env', ...(whole.is('advanced.ignoreLocalEnv') ? [] : ['.env'])];
  return [...inEach(withAncestors(cwd), ...names), ...inEach([own, path.dirname(own)], '.env')].find(existsSync);
}

/** A checkout lacks the project's `.env`, and Gemini would load another in its place. An empty variable stays empty. */
export function standInVariables(ask: Ask, config: GeminiConfig): Environment {
  if (!standIn(ask) || config.trusted === false) return {};
  const variablesFor = (folder: string): [string, string | undefined][] =>
    Object.entries(parseEnv(smallText(variablesFile(folder, config) ?? ''))).filter(
      ([name]) =>
        (PROVIDER_VARIABLE.test(name) || /^CODE_ASSIST_|_PROXY$/i.test(name)) && ask.environment[name] === undefined,
    );
  return Object.fromEntries([...variablesFor(ask.cwd).map(([name]) => [name, '']), ...variablesFor(ask.root)]);
}

/** A read-only call skips the project's settings for their hooks, so what they say of the model is passed on. */
export function readOnlyLaunch(ask: Ask, config: GeminiConfig): Launch {
  const { own, user, project, whole, trusted } = config;
  const lost = ONLY_IN_FILES.find((key) => project.items(key).length);
  if (lost)
    throw refusal(
      `A read-only call of Gemini cannot keep '${lost}' of this project's .gemini/settings.json without running the project's hooks. Move it to ${path.join(own, 'settings.json')}, or choose another agent.`,
    );
  const file = variablesFile(ask.root, config) ?? path.join(own, '.env');
  const variables = Object.entries(parseEnv(smallText(file))).filter(([name]) => ask.environment[name] === undefined);
  const isOwn = [own, path.dirname(own)].includes(path.dirname(file));
  // --skip-trust, without which Gemini does not start, has it load that file.
  if (trusted === false && !isOwn && variables.some(([name]) => /^(GEMINI|GOOGLE|CODE_ASSIST)_|_PROXY$/i.test(name)))
    throw refusal(
      `You told Gemini not to trust this folder, and it would load ${file}. Trust the folder in Gemini, or choose another agent.`,
    );
  const extensions = inEach(
    inEach([path.join(own, 'extensions')], ...listFolder(path.join(own, 'extensions'))),
    'gemini-extension.json',
  );
  const allowed = whole.texts('mcp.allowed');
  const excluded = [user, project].flatMap((settings) => settings.texts('mcp.excluded'));
  const usable = [user, ...(ask.mcp?.length ? extensions.map(readSettings) : [])]
    .flatMap((settings) => settings.entries('mcpServers').map(([name]) => name))
    .filter((name) => !excluded.includes(name) && (!allowed.length || allowed.includes(name)));
  const servers = namedServers(ask, usable, path.join(own, 'settings.json'));
  const pinned = (key: string): string | undefined => (project.text(key) && whole.text(key)) || undefined;
  // Gemini would load these only after it has chosen the model and the provider.
  const early: Environment = Object.fromEntries(variables.filter(([name]) => PROVIDER_VARIABLE.test(name)));
  const model = (ask.environment.GEMINI_MODEL ?? early.GEMINI_MODEL) ? undefined : pinned('model.name');
  return {
    args: [
      '--skip-trust',
      ...(servers.length ? servers : ['none']).flatMap((name) => ['--allowed-mcp-server-names', name]),
      '--approval-mode',
      'default',
      ...option('-m', ask.model ?? model),
    ],
    // Settings are read before --skip-trust counts. With trust, the project's hooks would run despite the policy.
    environment: {
      ...standInVariables(ask, config),
      ...early,
      GEMINI_CLI_TRUST_WORKSPACE: 'false',
      GEMINI_CLI_AUTH_OVERRIDE: ask.environment.GEMINI_CLI_AUTH_OVERRIDE ?? pinned('security.auth.selectedType'),
    },
  };
}
