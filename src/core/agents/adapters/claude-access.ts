import { writeFileSync } from 'node:fs';
import * as path from 'node:path';
import { UserError } from '../../errors';
import { readIfPresent } from '../../files';
import { Json } from '../../json';
import type { Ask } from '../types';
import { hooksToRun, passedOn, READING } from './claude-hooks';
import { type Layer, type Layers, layersOf, localFolders, MANAGED_FOLDER } from './claude-settings';
import { commandRules } from './commands';
import { claudeInstructions, homeOf } from './instructions';
import { merged, parseSettings } from './settings';
import { refusal } from './shared';
import { coveredBy, renamed, standIn } from './stand-in';

/** Settings that name a command which fetches credentials, such as `apiKeyHelper` and `awsAuthRefresh`. */
const LOGIN_COMMAND = /^(?!otel)\w+(Helper|Refresh|Export)$/;
/** Variables that name a file which may hold such a command. */
const LOGIN_FILE = /^(AWS_(CONFIG|SHARED_CREDENTIALS)_FILE|GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES)$/i;
/** Variables that choose what code a started program loads, or where it writes, and no provider. */
const LOADS_CODE =
  /^(PATH|PATHEXT|HOME|USERPROFILE|SHELL|COMSPEC|ENV|ZDOTDIR|PS4|SHELLOPTS|TMPDIR|GCONV_PATH|OPENSSL_(CONF|MODULES|ENGINES)|NODE_(OPTIONS|PATH)|(LD_|DYLD_|GIT_|XDG_|BASH|BUN_|PYTHON|PERL|RUBY|RIPGREP_|NPM_CONFIG_)\w*|\w*JAVA\w*_OPTIONS|CLAUDE_\w*(SHELL|WRAPPER|DIR|PATH|FILE)\w*)$/i;

const entriesOf = (json: Json): [string, unknown][] => Object.entries(Object(json.value));
const jsonIn = (file: string): Json => parseSettings(readIfPresent(file) ?? '');

function viaFile(ask: Ask, flag: string, content: unknown): string[] {
  const file = ask.scratch(flag.slice(2));
  writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content));
  return [flag, file];
}

/** The rules that name the user's folder, made to name the checkout or copy that stands in for it. */
function rulesForStandIn(ask: Ask, { user, project }: Layers) {
  const here = standIn(ask)?.here;
  if (!here) return undefined;
  const all = [
    jsonIn(path.join(MANAGED_FOLDER, 'managed-settings.json')),
    ...[user, ...project].map((each) => each.settings),
  ];
  // Claude Code writes C:\shop as /c/shop.
  const start = here.replace(/^(\w):/, (_, drive: string) => `/${drive.toLowerCase()}`).replaceAll(path.sep, '/');
  const movedRule = (rule: string): string[] => {
    const [, tool, pattern = ''] = /^(\w+)\((.*)\)$/s.exec(rule) ?? [];
    if (tool === 'Bash' || tool === 'PowerShell') return [renamed(ask, rule)].filter((each) => each !== rule);
    if (!/^[/~]\//.test(pattern)) return [];
    const named = process.platform === 'win32' ? pattern.replace(/^\/\/(\w)\//, '$1:/') : pattern;
    return coveredBy(ask, named).map((rest) => `${tool}(/${start.replace(/[\\*[\]()]/g, '?')}/${rest || '**'})`);
  };
  const movedPath = (name: string): string[] => coveredBy(ask, name).map((rest) => path.join(here, rest));
  const moved = (key: string, move: (text: string) => string[]): string[] => [
    ...new Set(all.flatMap((settings) => settings.texts(key)).flatMap(move)),
  ];
  const permissions = { deny: moved('permissions.deny', movedRule), ask: moved('permissions.ask', movedRule) };
  const filesystem = {
    denyRead: moved('sandbox.filesystem.denyRead', movedPath),
    denyWrite: moved('sandbox.filesystem.denyWrite', movedPath),
  };
  const isEmpty = !Object.values({ ...permissions, ...filesystem }).flat().length;
  return isEmpty ? undefined : { permissions, sandbox: { filesystem } };
}

/** For a config entry, which has its `own` arguments. */
export function standInArgs(ask: Ask, own: readonly string[]): string[] {
  const rules = rulesForStandIn(ask, layersOf(ask));
  if (rules && own.some((arg) => /^--settings(=|$)/.test(arg)))
    throw refusal(
      `Your Claude Code rules name paths in ${ask.root}, and beside this agent's own --settings they cannot be kept in a checkout. Write them as relative paths, or drop that argument.`,
    );
  return rules ? viaFile(ask, '--settings', rules) : [];
}

/** `--allowedTools` is itself a list with brackets, so rules that needed escaping go in a file. */
export function editingArgs(ask: Ask): string[] {
  const allow = commandRules(ask.allowedCommands).map((command) => `Bash(${command.replace(/[\\()]/g, '\\$&')})`);
  const rules = rulesForStandIn(ask, layersOf(ask));
  const allowing =
    rules || allow.some((rule) => rule.includes('\\'))
      ? viaFile(ask, '--settings', { ...rules, permissions: { ...rules?.permissions, allow } })
      : allow.flatMap((rule) => ['--allowedTools', rule]);
  return ['--permission-mode', 'acceptEdits', ...allowing];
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

/** Nobody is asked in a read-only call, and a search skips only the files that are denied outright. */
function deniedArgs(ask: Ask, layers: Layers, loadsProject: boolean): string[] {
  const { user, project } = layers;
  const kinds = loadsProject ? ['ask'] : ['ask', 'deny'];
  const rules = [
    // One leading slash in the user's file means Claude Code's own folder, and in an argument the project.
    ...user.settings.texts('permissions.ask').filter((rule) => !/^Read\(\/[^/]/.test(rule)),
    ...project.flatMap(({ settings }) => kinds.flatMap((kind) => settings.texts(`permissions.${kind}`))),
    ...Object.values(rulesForStandIn(ask, layers)?.permissions ?? {}).flat(),
  ];
  return (
    rules
      // An exception could undo another file's rule.
      .filter((rule) => /^(Read|Grep|Glob|mcp__[^(]*|[^(]*\*[^(]*)(\((?!!).*\))?$/.test(rule))
      // The argument is a list, in which a bracket would end the rule.
      .flatMap((rule) => ['--disallowedTools', rule.replace(/(?<=\(.*)\\*[()](?!$)/g, '?')])
  );
}

/** The servers of `claude mcp add`, for the user or for this project. A repository's `.mcp.json` is not the user's own. */
function serverArgs(ask: Ask): string[] {
  if (!ask.mcp?.length || !ask.explore) return [];
  const file = path.join(ask.environment.CLAUDE_CONFIG_DIR ?? homeOf(ask), '.claude.json');
  const settings = jsonIn(file);
  const projects = new Map(entriesOf(settings.at('projects')).map(([folder, value]) => [path.resolve(folder), value]));
  const scopes = [settings, ...localFolders(ask.cwd).map((folder) => new Json(projects.get(folder)))];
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

/** These arguments lie over Claude Code's settings, and only take away. */
export function readOnlyArgs(ask: Ask): string[] {
  const layers = layersOf(ask);
  const hooks = hooksToRun(ask, layers);
  const loadsProject = hooks !== 'own';
  // Its memory would make a folder wherever the project's settings say.
  const env = { ...undoRepository(ask, layers), CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1' };
  const ours = new Json({ disableAllHooks: hooks === 'none' || undefined, otelHeadersHelper: '', env });
  const isLocalOwn = layers.foreign.every((layer) => layers.shared.includes(layer) || !layer.settings.value);
  const instructions = loadsProject ? '' : claudeInstructions(ask.cwd);
  return [
    '--disable-slash-commands',
    '--strict-mcp-config',
    ...['--tools', ask.explore ? READING.join() : ''],
    ...['--permission-mode', 'dontAsk'],
    ...(loadsProject ? [] : ['--setting-sources', isLocalOwn ? 'user,local' : 'user']),
    ...viaFile(ask, '--settings', merged(loadsProject ? [ours] : [passedOn(layers), ours]).value),
    ...(instructions ? viaFile(ask, '--append-system-prompt-file', instructions) : []),
    ...deniedArgs(ask, layers, loadsProject),
    ...serverArgs(ask),
  ];
}
