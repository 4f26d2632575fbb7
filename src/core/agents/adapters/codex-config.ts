import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { isInside, listFolder, realPath, resolveFrom, withAncestors } from '../../files';
import { Json } from '../../json';
import type { Environment } from '../../process/find';
import { smallText } from '../named-files';
import type { Ask } from '../types';
import { inEach, merged, parseToml, projectFolders, readSettings, trustIn } from './settings';
import { namedServers, refusal } from './shared';
import { coveredBy, standIn } from './stand-in';

const SYSTEM = process.platform === 'win32' ? 'C:\\ProgramData\\OpenAI\\Codex' : '/etc/codex';

const homeIn = ({ CODEX_HOME, HOME }: Environment): string => CODEX_HOME || path.join(HOME ?? homedir(), '.codex');
const configIn = (folders: string[]): Json => merged(inEach(folders, 'config.toml').map(readSettings));
const entry = (settings: Json, table: string, name: string): Json | undefined =>
  new Map(settings.entries(table)).get(name);

/** A value for `-c`, which Codex merges into the table of that name. The library writes only whole documents. */
function inline(value: unknown): string {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return JSON.stringify(value);
  return `{${Object.entries(value).map(([key, each]) => `${JSON.stringify(key)}=${inline(each)}`)}}`;
}

const overrides = (settings: object): string[] =>
  Object.entries(settings).flatMap(([key, value]) => (value === undefined ? [] : ['-c', `${key}=${inline(value)}`]));

/** `codex login status` knows only OpenAI's login, which a custom provider does without. */
export function hasLogin(exitCode: number, environment: Environment): boolean | undefined {
  const files = inEach([SYSTEM, homeIn(environment)], 'config.toml');
  const config = merged(files.map((file) => parseToml(smallText(file))));
  const name = config.text('model_provider') || 'openai';
  const provider = entry(config, 'model_providers', name);
  if (name === 'openai' || provider?.is('requires_openai_auth'))
    return exitCode === 0 || Boolean(environment.CODEX_API_KEY);
  const key = provider?.text('env_key');
  return key ? Boolean(environment[key]) : undefined;
}

/** A permission profile with all that it extends, and with reading in place of writing. */
function withoutWriting(config: Json, name: string): Json {
  const chain: Json[] = [];
  let next = name;
  while (next && !next.startsWith(':')) {
    const profile = entry(config, 'permissions', next);
    if (!profile || chain.length > 50)
      throw refusal(
        `Codex's permission profile '${next}' is in no config.toml, so it cannot be kept in a read-only call.`,
      );
    chain.unshift(profile);
    next = profile.text('extends');
  }
  const whole = merged(chain);
  const kept = {
    extends: next ? ':read-only' : undefined,
    workspace_roots: whole.at('workspace_roots').value,
    filesystem: whole.at('filesystem').value,
  };
  return Json.parse(JSON.stringify(kept, (_key, value: unknown) => (value === 'write' ? 'read' : value)));
}

function hasForbiddingRules(folders: string[]): boolean {
  return inEach(folders, 'rules').some((folder) =>
    listFolder(folder).some((name) => /forbidden|prompt/.test(smallText(path.join(folder, name)))),
  );
}

function readOnlySandbox(ask: Ask, config: Json, folders: string[]): string[] {
  const chosen = config.text('default_permissions') || ':read-only';
  const keepsRules = hasForbiddingRules(folders);
  if (chosen.startsWith(':') && !keepsRules) return ['--ignore-rules', '-s', 'read-only'];
  // A command that a rule allows leaves the sandbox, unless the profile denies a path.
  const anyDenial = new Json({ filesystem: { [path.dirname(ask.scratch('denied'))]: 'deny' } });
  const profile = merged([withoutWriting(config, chosen), ...(keepsRules ? [anyDenial] : [])]);
  // Settings are merged, so a project could add to a profile whose name it knew.
  const name = `crewdeck-${randomUUID()}`;
  return [
    ...(keepsRules ? [] : ['--ignore-rules']),
    ...overrides({ sandbox_mode: 'read-only', default_permissions: name, permissions: { [name]: profile.value } }),
  ];
}

/** MCP servers run outside the sandbox, so all are switched off but those that the call names. */
function servers(ask: Ask, user: Json, project: Json): object | undefined {
  const usable = user.entries('mcp_servers').filter(([, server]) => server.at('enabled').value !== false);
  const named = namedServers(
    ask,
    usable.map(([name]) => name),
    path.join(homeIn(ask.environment), 'config.toml'),
  );
  const changed = named.find((name) => entry(project, 'mcp_servers', name));
  if (changed)
    throw refusal(
      `This project's .codex/config.toml changes the MCP server '${changed}', so a read-only call cannot use it.`,
    );
  const all = merged([user, project]).entries('mcp_servers');
  const serverSettings = (name: string, server: Json): object => {
    if (named.includes(name))
      return { default_tools_approval_mode: server.text('default_tools_approval_mode') || 'approve' };
    // Codex wants an address or a command, also where it has not loaded the file that gives them.
    return { enabled: false, [server.text('url') ? 'url' : 'command']: 'off' };
  };
  return all.length ? Object.fromEntries(all.map(([name, server]) => [name, serverSettings(name, server)])) : undefined;
}

/** A hook runs only once the user has trusted it, which is noted under the path of its file. */
function projectHooksOff(user: Json, own: string[]): object | undefined {
  const others = user
    .entries('hooks.state')
    .filter(([key]) => !own.some((folder) => isInside(realPath(folder), realPath(key))));
  return others.length ? Object.fromEntries(others.map(([key]) => [key, { enabled: false }])) : undefined;
}

/** The paths in the user's folder that the profiles name, for the checkout or copy that stands in for it. */
function profilesForStandIn(ask: Ask, config: Json): object | undefined {
  const { here = '', real = '' } = standIn(ask) ?? {};
  const moved = (name: string, { value }: Json): [string, unknown][] =>
    coveredBy(ask, name)
      // What is said of the workspace wins over a folder above it.
      .filter((rest) => rest || realPath(resolveFrom(real, name)) === realPath(real))
      .map((rest) => [path.join(here, rest), value]);
  const profiles = config.entries('permissions').flatMap(([name, profile]) => {
    const paths = profile
      .entries('filesystem')
      .flatMap(([start, access]) =>
        typeof access.value === 'string'
          ? moved(start, access)
          : access.entries().flatMap(([rest, each]) => moved(path.join(start, rest), each)),
      );
    return paths.length ? [[name, { filesystem: Object.fromEntries(paths) }]] : [];
  });
  return profiles.length ? Object.fromEntries(profiles) : undefined;
}

/** What Codex goes by in this folder. Of that, `moved` is what it would miss in a checkout or a copy. */
function settingsOf(ask: Ask) {
  const own = [SYSTEM, homeIn(ask.environment)];
  const user = configIn(own);
  const { here, real } = standIn(ask) ?? {};
  const projects = user.entries('projects').flatMap(([folder, each]): [string, Json][] => {
    const trust_level = each.text('trust_level');
    return here && real && trust_level && isInside(realPath(real), realPath(folder))
      ? [[path.join(here, path.relative(realPath(real), realPath(folder))), new Json({ trust_level })]]
      : [];
  });
  const decisions = [...user.entries('projects'), ...projects].map(
    ([folder, each]) => [folder, each.text('trust_level') === 'trusted'] as const,
  );
  const dotFolders = (folders: string[]): string[] =>
    inEach(folders, '.codex').filter((folder) => !own.includes(folder));
  const trusted = dotFolders(projectFolders(ask.cwd).filter((folder) => trustIn(folder, decisions)));
  const config = merged([user, configIn(trusted)]);
  const moved = {
    projects: projects.length ? Object.fromEntries(projects.map(([folder, { value }]) => [folder, value])) : undefined,
    permissions: profilesForStandIn(ask, config),
  };
  const above = dotFolders(withAncestors(ask.cwd).toReversed());
  return { own, user, trusted, above, moved, config: merged([config, new Json(moved)]) };
}

export const standInArgs = (ask: Ask): string[] => overrides(settingsOf(ask).moved);

/** Codex loads its settings as it always does, and these arguments are laid over them. */
export function accessArgs(ask: Ask): string[] {
  const { own, user, trusted, above, moved, config } = settingsOf(ask);
  if (ask.access === 'edit') {
    const profile = config.text('default_permissions');
    // -s would replace the profile, and with it the paths that it denies.
    if (/^([^:]|:read-only$)/.test(profile)) return overrides({ ...moved, default_permissions: profile });
    const mayWrite = profile || config.text('sandbox_mode') !== 'read-only';
    return [...overrides(moved), '-s', mayWrite ? 'workspace-write' : 'read-only'];
  }
  // What could start is switched off wherever it is set, so that nothing rests on our reading of trust.
  const project = configIn(above);
  const hasRoles = project.at('agents').value !== undefined || inEach(above, 'agents').some(existsSync);
  return [
    ...overrides({
      projects: moved.projects,
      mcp_servers: servers(ask, user, project),
      'hooks.state': projectHooksOff(user, own),
      'features.plugins': false,
      'features.apps': false,
      // A sub-agent's role can bring servers of its own.
      'features.multi_agent': hasRoles ? false : undefined,
    }),
    ...readOnlySandbox(ask, config, [...own, ...trusted]),
  ];
}
