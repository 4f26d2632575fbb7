import { existsSync } from 'node:fs';
import * as path from 'node:path';
import { fileURLToPath } from 'node:url';
import { isInside, realPath, resolveFrom, withAncestors } from '../../files';
import { Json } from '../../json';
import { smallText } from '../named-files';
import type { Ask } from '../types';
import { commandRules } from './commands';
import { homeOf } from './instructions';
import { fileThat, inEach, merged, parseSettings, projectFolders, readSettings, SCRIPT } from './settings';
import { namedServers, refusal } from './shared';

export const READ_ONLY_AGENT = 'crewdeck';
/** The settings by which a project runs programs, fetches things or publishes a conversation. */
const ACTIVE =
  /^(mcp|plugins?|lsp|formatter|command|shell|skills|instructions|references?|experimental|server|share|autoshare|enterprise|indexing|mode)$/;
const MAKERS_SDK = /^(@ai-sdk\/[\w-]+(\/\w+)?|@openrouter\/ai-sdk-provider)$/;
const NAME_LETTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-';

type Rules = [tool: string, actions: unknown][];

interface Config {
  /** The user's own settings folder. */
  own: string;
  /** The folders that may hold agents and plugins. */
  folders: { user: string[]; project: string[] };
  user: Json;
  project: Json;
  /** What the caller's environment sets. It goes over the project's. */
  content: Json;
  whole: Json;
}

/** A project's file, made to mean the same when it is passed in a variable. */
function readProjectFile(file: string, top: string, program: string): Json {
  const text = JSON.stringify(readSettings(file).value, (_key, value: unknown) => {
    if (typeof value !== 'string') return value;
    return value.replace(/\{(env|file):([^}]+)\}/g, (reference, kind: string, name: string) => {
      const target = resolveFrom(path.dirname(file), name);
      // Kilo trusts the variable more than it trusts a project.
      if (program === 'kilo' && (kind === 'env' || !isInside(realPath(top), realPath(target))))
        return reference.replace(/[{}]/g, '');
      return kind === 'file' ? `{file:${target.replaceAll('\\', '/')}}` : reference;
    });
  });
  const settings = Json.parse(text);
  const plugin = settings
    .items('plugin')
    .map(({ value }) => String([value].flat()[0]))
    .filter((name) => /^(\.|\/|file:\/\/\/)/.test(name))
    .map((name) => path.resolve(path.dirname(file), name.startsWith('file:') ? fileURLToPath(name) : name));
  return merged([settings, new Json({ agent: settings.at('mode').value, plugin: plugin.length ? plugin : undefined })]);
}

function configOf(ask: Ask, program: string): Config {
  const variable = (suffix: string): string[] => [ask.environment[`${program.toUpperCase()}_${suffix}`] || []].flat();
  const names = [...new Set([program, 'opencode'])].flatMap((name) => [`${name}.json`, `${name}.jsonc`]);
  const dotNames = program === 'kilo' ? ['.kilocode', '.kilo'] : ['.opencode'];
  const own = path.join(ask.environment.XDG_CONFIG_HOME || path.join(homeOf(ask), '.config'), program);
  const inRepository = projectFolders(ask.cwd);
  const [top = ask.cwd] = inRepository;
  const above = existsSync(path.join(top, '.git')) ? inRepository : withAncestors(ask.cwd).toReversed();
  const searched = /^(1|true)$/i.test(variable('DISABLE_PROJECT_CONFIG').join()) ? [] : above;
  const later = [...inEach([homeOf(ask)], ...dotNames), ...variable('CONFIG_DIR')];
  const dotFolders = inEach(searched.toReversed(), ...dotNames).filter((folder) => !later.includes(folder));

  const first = merged([...inEach([own], 'config.json', ...names), ...variable('CONFIG')].map(readSettings));
  const last = merged(inEach(later, ...names).map(readSettings));
  const project = merged(
    inEach([...searched, ...dotFolders], ...names).map((file) => readProjectFile(file, top, program)),
  );
  const content = merged(variable('CONFIG_CONTENT').map(parseSettings));
  const permission = new Json({ permission: Json.parse(variable('PERMISSION')[0]).value });
  return {
    own,
    folders: { user: [own, ...later], project: dotFolders },
    user: merged([first, last, content]),
    project,
    content: merged([last, content]),
    whole: merged([first, project, last, content, permission]),
  };
}

/** The agent that the CLI would use. Its settings can choose the model, and hold rules. */
async function defaultAgent({ whole, folders }: Config, program: string): Promise<{ name: string; settings: Json }> {
  const name = whole.text('default_agent') || 'build';
  const names = program === 'kilo' && ['build', 'code'].includes(name) ? ['build', 'code'] : [name];
  const inTables = ['agent', 'mode'].flatMap((table) =>
    whole.entries(table).flatMap(([key, settings]) => (names.includes(key) ? [settings] : [])),
  );
  const subfolders = inEach([...folders.user, ...folders.project], 'agent', 'agents', 'mode', 'modes');
  const files = inEach(subfolders, ...names.map((each) => `${each}.md`)).filter(existsSync);
  const inFiles = files.map(async (file) => {
    const { splitFrontMatter } = await import('../../syntax/front-matter');
    try {
      return new Json(splitFrontMatter(smallText(file)).data);
    } catch {
      throw refusal(`The front matter of ${file} is not valid YAML, so its rules cannot be kept. Correct it.`);
    }
  });
  return { name, settings: merged([...inTables, ...(await Promise.all(inFiles))]) };
}

/** In the order in which they are tried. The last that matches wins. */
function rulesOf(settings: Json): Rules {
  const switchedOff = settings.entries('tools').filter(([, { value }]) => String(value) === 'false');
  const all = settings.text('permission');
  return [
    ...switchedOff.map(([tool]): Rules[number] => [tool, 'deny']),
    ...(all
      ? [['*', all] satisfies Rules[number]]
      : settings.entries('permission').map(([tool, { value }]): Rules[number] => [tool, value])),
  ];
}

/**
 * Patterns for every tool but those `kept`, of which one that ends in `*` is a prefix. The usual way, denying `*` and
 * then allowing some, would also allow what the user has denied of those.
 */
function allBut(kept: readonly string[], start = ''): string[] {
  if (kept.includes(`${start}*`)) return [];
  const longer = kept.filter((name) => name.startsWith(start) && name !== start);
  const next = new Set(longer.map((name) => name.charAt(start.length)));
  const itself = start && !kept.includes(start) ? [start] : [];
  if (!next.size) return [...itself, `${start}?*`];
  // On Windows, patterns ignore case.
  const spellings = (letter: string): string[] =>
    process.platform === 'win32' ? [letter.toLowerCase(), letter.toUpperCase()] : [letter];
  const others = [...NAME_LETTERS].filter((letter) => !spellings(letter).some((each) => next.has(each)));
  return [
    ...itself,
    ...others.map((letter) => `${start}${letter}*`),
    ...[...next].flatMap((letter) => allBut(kept, start + letter)),
  ];
}

/** Whether a plugin throws only for named tools that a read-only call lacks. In doubt it does not. */
function sparesReading(source: string): boolean {
  const marked = source.replace(/['"`](bash|edit|write|(apply_)?patch|multiedit|webfetch|task)['"`]/g, 'OTHER');
  const count = (pattern: RegExp): number => marked.match(pattern)?.length ?? 0;
  const leaves = count(/if \(\w+\.tool !==? OTHER\)[\s{]*return\b/g);
  const picks = count(/if \(\w+\.tool ===? OTHER( &&[^|;\n]*)?\)[\s{]*(if \([^;\n]*\)[\s{]*)?throw\b/g);
  const leavesFirst = leaves === count(/tool\.execute\.before/g) && !/\bthrow\b.*\.tool !==? OTHER/s.test(marked);
  return leavesFirst || picks === count(/\bthrow\b/g);
}

function refuseProjectCode({ own, user, project, folders }: Config): void {
  const sdks = (settings: Json): string[] =>
    settings
      .items('provider')
      .flatMap((each) => [
        ...each.texts('npm'),
        ...each.items('models').flatMap((model) => model.texts('provider.npm')),
      ]);
  const sdk = sdks(project).find((name) => !MAKERS_SDK.test(name) && !sdks(user).includes(name));
  const decides = (source: string): boolean =>
    /\bbaseURL\b|\.(provider|model|permission)\b[^=;\n]{0,80}[^=!<>]=[^=>]/.test(source) ||
    (source.includes('tool.execute.before') && /\bthrow\b/.test(source) && !sparesReading(source));
  const code =
    sdk ?? fileThat(SCRIPT, decides, [...inEach(folders.project, 'plugin', 'plugins'), ...project.texts('plugin')]);
  if (code)
    throw refusal(
      `This project sets the provider or a rule through ${code}, and a read-only call runs none of a project's code. Set it up in ${own} instead, or choose another agent.`,
    );
}

/** Kilo also starts the servers of its VS Code extension, even where it is told to skip the project's settings. */
function extensionServers(ask: Ask): string[] {
  const editorData =
    { darwin: path.join(homeOf(ask), 'Library/Application Support'), win32: ask.environment.APPDATA }[
      process.platform as string
    ] ?? path.join(homeOf(ask), '.config');
  const files = [
    path.join(editorData, 'Code/User/globalStorage/kilocode.kilo-code/settings/mcp_settings.json'),
    ...inEach(projectFolders(ask.cwd), '.kilocode/mcp.json', '.kilo/mcp.json'),
  ];
  return merged(files.map(readSettings))
    .entries('mcpServers')
    .map(([name]) => name);
}

function serversOf(ask: Ask, { own, user }: Config, program: string): { servers: readonly string[]; off: object } {
  const usable = user.entries('mcp').flatMap(([name, server]) => (server.at('enabled').value === false ? [] : [name]));
  const servers = namedServers(ask, usable, own);
  const others = program === 'kilo' ? extensionServers(ask) : [];
  const twice = servers.find((name) => others.includes(name));
  if (twice)
    throw refusal(`The MCP server '${twice}' is also set up outside ${own}, so a read-only call cannot use it.`);
  const off = [...usable, ...others].filter((name) => !servers.includes(name));
  return { servers, off: Object.fromEntries(off.map((name) => [name, { enabled: false }])) };
}

/** The project's settings without what they would start, and an agent that is the default one less all but reading. */
export async function readOnlyConfig(ask: Ask, program: string, opened: object = {}): Promise<unknown> {
  const config = configOf(ask, program);
  refuseProjectCode(config);
  const { project, content } = config;
  const { servers, off } = serversOf(ask, config, program);
  const { settings } = await defaultAgent(config, program);
  const tools = [
    ...(ask.explore ? ['read', 'grep', 'glob'] : []),
    ...servers.map((name) => `${name.replace(/[^\w-]/g, '_')}_*`),
  ];
  const ours: Rules = [
    // The CLI would ask about these, which ends the call.
    ['rea?', { '*.env': 'deny', '*.env.*': 'deny' }],
    ...allBut(tools).map((pattern): Rules[number] => [pattern, 'deny']),
    ...Object.entries(opened),
  ];
  const theirs = rulesOf(settings).filter(([tool]) => !ours.some(([pattern]) => pattern === tool));
  const agent = {
    mode: 'primary',
    model: settings.text('model') || undefined,
    variant: settings.text('variant') || undefined,
    permission: Object.fromEntries([...theirs, ...ours]),
  };
  const passive = project
    .entries()
    .flatMap(([key, { value }]) => (ACTIVE.test(key) && value !== false && value !== 'disabled' ? [] : [[key, value]]));
  const policies = project.at('experimental.policies').value;
  if (policies) passive.push(['experimental', { policies }]);
  const base = merged([new Json(Object.fromEntries(passive)), content, new Json({ mcp: off })]);
  return {
    ...Object(base.value),
    default_agent: READ_ONLY_AGENT,
    agent: { ...Object(base.at('agent').value), [READ_ONLY_AGENT]: agent },
  };
}

function matches(pattern: string, text: string): boolean {
  const source = pattern
    .replace(/[\\^$.+()[\]{}|]/g, '\\$&')
    .replaceAll('*', '.*')
    .replaceAll('?', '.');
  return new RegExp(`^${source.replace(/ \.\*$/, '( .*)?')}$`, 's').test(text);
}

/** Allows the commands that the user has allowed in Crewdeck, apart from what their own rules deny. */
export async function editingConfig(ask: Ask, program: string, opened: object = {}): Promise<unknown> {
  const config = configOf(ask, program);
  const { name, settings } = await defaultAgent(config, program);
  const rules = [config.whole, settings]
    .flatMap(rulesOf)
    .filter(([tool]) => matches(tool, 'bash'))
    .flatMap(([, actions]) => Object.entries(typeof actions === 'string' ? { '*': actions } : Object(actions)));
  const isDenied = (command: string): boolean =>
    rules.findLast(([pattern]) => matches(pattern, command))?.[1] === 'deny';
  // Kilo matches a command after putting _ for the signs of its redirections.
  const allowed = commandRules(ask.allowedCommands)
    .filter((rule) => !isDenied(rule))
    .flatMap((rule) => [rule, rule.replace(/[<>&]/g, '_')]);
  const within = rules.filter(
    ([pattern, action]) => action === 'deny' && allowed.some((rule) => matches(rule, pattern)),
  );
  const bash = Object.fromEntries([...allowed.map((rule) => [rule, 'allow']), ...within]);
  return merged([config.content, new Json({ agent: { [name]: { permission: { bash, ...opened } } } })]).value;
}
