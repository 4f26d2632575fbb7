import { existsSync, writeFileSync } from 'node:fs';
import * as path from 'node:path';
import { execaSync } from 'execa';
import { UserError } from '../../errors';
import { listFolder, readIfPresent, realPath, withAncestors } from '../../files';
import { Json } from '../../json';
import { programToStart } from '../../process/start';
import { smallText } from '../named-files';
import type { Ask } from '../types';
import { commandRules } from './commands';
import { homeOf } from './instructions';
import { inEach, parseSettings } from './settings';

const READING = ['Read', 'Grep', 'Glob'];
/** Settings that name a command which fetches credentials, such as `apiKeyHelper` and `awsAuthRefresh`. */
const LOGIN_COMMAND = /^(?!otel)\w+(Helper|Refresh|Export)$/;
/** Variables that name a file which may hold such a command. */
const LOGIN_FILE = /^(AWS_(CONFIG|SHARED_CREDENTIALS)_FILE|GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES)$/i;
/** Variables that choose what code a started program loads, or where it writes, and no provider. */
const LOADS_CODE =
  /^(PATH|PATHEXT|HOME|USERPROFILE|SHELL|COMSPEC|ENV|ZDOTDIR|PS4|SHELLOPTS|TMPDIR|GCONV_PATH|OPENSSL_(CONF|MODULES|ENGINES)|NODE_(OPTIONS|PATH)|(LD_|DYLD_|GIT_|XDG_|BASH|BUN_|PYTHON|PERL|RUBY|RIPGREP_|NPM_CONFIG_)\w*|\w*JAVA\w*_OPTIONS|CLAUDE_\w*(SHELL|WRAPPER|DIR|PATH|FILE)\w*)$/i;

interface Layer {
  file: string;
  settings: Json;
}

interface Layers {
  user: Layer;
  /** The project's `settings.json`. */
  shared: Layer[];
  ownLocal: Layer[];
  /** All that came with the repository. */
  foreign: Layer[];
}

function viaFile(ask: Ask, flag: string, content: object): string[] {
  const file = ask.scratch(flag.slice(2));
  writeFileSync(file, JSON.stringify(content));
  return [flag, file];
}

/** `--allowedTools` is itself a list with brackets, so rules that needed escaping go in a file. */
export function editingArgs(ask: Ask): string[] {
  const allow = commandRules(ask.allowedCommands).map((command) => `Bash(${command.replace(/[\\()]/g, '\\$&')})`);
  const allowing = allow.some((rule) => rule.includes('\\'))
    ? viaFile(ask, '--settings', { permissions: { allow } })
    : allow.flatMap((rule) => ['--allowedTools', rule]);
  return ['--permission-mode', 'acceptEdits', ...allowing];
}

const layerOf = (file: string): Layer => ({ file, settings: parseSettings(readIfPresent(file) ?? '') });
const entriesOf = (json: Json): [string, unknown][] => Object.entries(Object(json.value));
const topOf = (folder: string): string | undefined =>
  withAncestors(folder).find((each) => existsSync(path.join(each, '.git')));

/** Where Claude Code looks for the user's settings for a project: its main checkout, its own top and `cwd`. */
function projectFolders(cwd: string): string[] {
  const top = topOf(cwd) ?? cwd;
  const main = /^gitdir: (.*)[\\/]\.git[\\/]worktrees[\\/]/.exec(smallText(path.join(top, '.git')))?.[1];
  return [...new Set([path.resolve(top, main ?? '.'), top, cwd])];
}

/** Local settings are the user's own, unless they came with the repository. In doubt they did. */
function isUntracked(file: string): boolean {
  const { dir: cwd, base } = path.parse(realPath(file));
  if (!topOf(cwd)) return true;
  const git = programToStart('git', cwd, process.env);
  const env = { GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined };
  const args = ['ls-files', '--error-unmatch', '--', `:(icase,literal)${base}`];
  return git !== undefined && execaSync(git, args, { cwd, env, reject: false }).exitCode === 1;
}

/** What of a settings file would have Claude Code run a command to log in. */
function loginCommands({ settings }: Layer): [string, unknown][] {
  return [
    ...entriesOf(settings).filter(([key]) => LOGIN_COMMAND.test(key)),
    ...entriesOf(settings.at('env')).flatMap(([name, value]): [string, unknown][] =>
      LOGIN_FILE.test(name) ? [[`env.${name}`, value]] : [],
    ),
  ].filter(([, value]) => value);
}

/**
 * The variables that undo what the repository's settings could start. A login command cannot be undone,
 * since the call would then go out under another account.
 */
function undoRepository(ask: Ask, { user, shared, ownLocal, foreign }: Layers): Record<string, string> {
  const loaders = ({ settings }: Layer): string[] =>
    entriesOf(settings.at('env')).flatMap(([name]) => (LOADS_CODE.test(name) ? [name] : []));
  const ownValue = (key: string): string | undefined =>
    [user, ...ownLocal].map(({ settings }) => settings.text(key)).findLast(Boolean);
  for (const layer of foreign) {
    const isReplaced = (key: string): boolean =>
      shared.includes(layer) && ownLocal.some((own) => own.settings.text(key));
    const [key] = loginCommands(layer).find(([key, value]) => value !== ownValue(key) && !isReplaced(key)) ?? [];
    if (key)
      throw new UserError(
        `${layer.file} sets '${key}', which lets the repository run a command, so Claude Code cannot stay read-only with this login. If you trust it, copy that setting into a .claude/settings.local.json that Git does not track, or into ${user.file}.`,
        'model_or_config_error',
      );
  }
  return Object.fromEntries(
    foreign.flatMap(loaders).map((name) => [name, ownValue(`env.${name}`) ?? ask.environment[name] ?? '']),
  );
}

/** Whether a hook's matcher covers one of the tools of a read-only call. In doubt it does. */
function matchesReading(group: Json): boolean {
  try {
    return READING.some((tool) => new RegExp(group.text('matcher')).test(tool));
  } catch {
    return true;
  }
}

/** Claude Code runs all hooks or none. So they stay on only where one of the user's may forbid a read. */
function keepsHooks(ask: Ask, { user, ownLocal, foreign }: Layers): boolean {
  const own = [user, ...ownLocal];
  const guard = own.find(({ settings }) => settings.items('hooks.PreToolUse').some(matchesReading));
  if (!guard || !ask.explore) return false;
  const mayRun = ([event, groups]: [string, unknown]): boolean =>
    !/ToolUse|^Permission/.test(event) ||
    Boolean(ask.mcp?.length) ||
    Object.values(Object(groups)).some((group) => matchesReading(new Json(group)));
  const skills = path.join(ask.cwd, '.claude/skills');
  const other =
    foreign.find(
      ({ settings }) =>
        entriesOf(settings.at('hooks')).some(mayRun) || settings.items('enabledPlugins').some(({ value }) => value),
    )?.file ??
    [...own, ...foreign].find(
      ({ settings }) => settings.text('agent') && existsSync(path.join(ask.cwd, '.claude/agents')),
    )?.file ??
    listFolder(skills)
      .map((name) => path.join(skills, name, '.claude-plugin'))
      .find((plugin) => existsSync(plugin));
  if (!other) return true;
  throw new UserError(
    `Your PreToolUse hook in ${guard.file} may forbid a read, and Claude Code cannot run it without the repository's hooks, plugins or agent (${other}), which could write. Use a deny rule in its place, leave ${READING.join(', ')} out of its matcher, or choose another agent.`,
    'model_or_config_error',
  );
}

/** Nobody is asked in a read-only call, and a search skips only the files that are denied outright. */
function askedAsDenied(user: Layer, project: Layer[]): string[] {
  const asked = ({ settings }: Layer): string[] =>
    settings.items('permissions.ask').flatMap(({ value }) => /^Read(\(.*\))?$/.exec(String(value))?.[0] ?? []);
  // One leading slash in the user's file means Claude Code's own folder, and in an argument the project.
  const rules = [...asked(user).filter((rule) => !/^Read\(\/[^/]/.test(rule)), ...project.flatMap(asked)];
  return rules.flatMap((rule) => ['--disallowedTools', rule]);
}

/** The servers of `claude mcp add`, for the user or for this project. A repository's `.mcp.json` is not the user's own. */
function serverArgs(ask: Ask, folders: string[]): string[] {
  if (!ask.mcp?.length || !ask.explore) return [];
  const { file, settings } = layerOf(path.join(ask.environment.CLAUDE_CONFIG_DIR ?? homeOf(ask), '.claude.json'));
  const projects = new Map(entriesOf(settings.at('projects')).map(([folder, value]) => [path.resolve(folder), value]));
  const scopes = [settings, ...folders.map((folder) => new Json(projects.get(folder)))];
  const known = new Map(scopes.flatMap((scope) => entriesOf(scope.at('mcpServers'))));
  const unknown = ask.mcp.find((name) => !known.has(name));
  if (unknown !== undefined)
    throw new UserError(
      `Claude Code has no MCP server '${unknown}' of your own. ${file} has ${[...known.keys()].join(', ') || 'none'}. Add it with: claude mcp add`,
      'model_or_config_error',
    );
  return [
    ...viaFile(ask, '--mcp-config', { mcpServers: Object.fromEntries(ask.mcp.map((name) => [name, known.get(name)])) }),
    ...ask.mcp.flatMap((name) => ['--allowedTools', `mcp__${name.replace(/[^\w-]/g, '_')}`]),
  ];
}

/** Claude Code reads all its settings as usual. These arguments lie over them, and only take away. */
export function readOnlyArgs(ask: Ask): string[] {
  const folders = projectFolders(ask.cwd);
  const user = layerOf(
    path.join(ask.environment.CLAUDE_CONFIG_DIR ?? path.join(homeOf(ask), '.claude'), 'settings.json'),
  );
  const shared = inEach([ask.cwd], '.claude/settings.json')
    .filter((file) => realPath(file) !== realPath(user.file))
    .map(layerOf);
  const local = inEach(folders, '.claude/settings.local.json').map(layerOf);
  const ownLocal = local.filter(({ file, settings }) => settings.value && isUntracked(file));
  const layers = { user, shared, ownLocal, foreign: [...shared, ...local.filter((each) => !ownLocal.includes(each))] };
  // Its memory would make a folder wherever the project's settings say.
  const env = { ...undoRepository(ask, layers), CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1' };
  return [
    '--disable-slash-commands',
    '--strict-mcp-config',
    ...['--tools', ask.explore ? READING.join() : ''],
    ...['--permission-mode', 'dontAsk'],
    ...viaFile(ask, '--settings', {
      disableAllHooks: keepsHooks(ask, layers) ? undefined : true,
      otelHeadersHelper: '',
      env,
    }),
    ...askedAsDenied(user, [...shared, ...local]),
    ...serverArgs(ask, folders),
  ];
}
