import { existsSync } from 'node:fs';
import * as path from 'node:path';
import { listFolder } from '../../files';
import { Json } from '../../json';
import type { Ask } from '../types';
import type { Layer, Layers } from './claude-settings';
import { fileThat, inEach, merged, projectFolders } from './settings';
import { refusal } from './shared';

export const READING = ['Read', 'Grep', 'Glob'];
/** The events at which a hook can keep something from the model. */
const GUARDING = /^(UserPrompt|PreToolUse|PostTool)/;
/** Of a repository's settings, those that choose the model or hide something, and that run nothing. */
const PASSIVE = /model|effort|thinking|^(forceLogin\w+|language|claudeMdExcludes|respectGitignore)$/i;
const PROVIDER_VARIABLE =
  /^(?!\w*_DIR)((ANTHROPIC|AWS|AZURE|GOOGLE|GCLOUD|CLOUD_ML|VERTEX|MAX|DISABLE|API)_\w+|\w+_PROXY|NODE_EXTRA_CA_CERTS|CLAUDE_CODE_(USE|SKIP|CLIENT|OAUTH|MAX|EFFORT|SUBAGENT|EXTRA|DISABLE)_\w+)$/i;

/** Whether a hook's matcher covers one of the tools of a read-only call. In doubt it does. */
function matchesReading(group: Json): boolean {
  try {
    return READING.some((tool) => new RegExp(group.text('matcher')).test(tool));
  } catch {
    return true;
  }
}

/** The events at which this file's hooks could run in a read-only call. */
function eventsOf(ask: Ask, { settings }: Layer): string[] {
  const mayRun = (event: string, group: Json): boolean =>
    !/ToolUse|^Permission/.test(event) || Boolean(ask.mcp?.length) || matchesReading(group);
  return settings
    .entries('hooks')
    .flatMap(([event, groups]) => (groups.entries().some(([, group]) => mayRun(event, group)) ? [event] : []));
}

const hasPlugins = ({ settings }: Layer): boolean => settings.items('enabledPlugins').some(({ value }) => value);

function hasPluginAmongSkills(folder: string): boolean {
  const skills = path.join(folder, 'skills');
  return listFolder(skills).some((name) => existsSync(path.join(skills, name, '.claude-plugin')));
}

/** Any plugin may hold a guard. */
function hasGuard(ask: Ask, { user, ownLocal, project }: Layers): boolean {
  const own = [user, ...ownLocal];
  const areOff = (layers: Layer[]): boolean => merged(layers.map(({ settings }) => settings)).is('disableAllHooks');
  if (areOff(own) || areOff([user, ...project])) return false;
  return (
    own.some((layer) => hasPlugins(layer) || eventsOf(ask, layer).some((event) => GUARDING.test(event))) ||
    hasPluginAmongSkills(path.dirname(user.file)) ||
    Boolean(ask.environment.CLAUDE_CODE_PLUGIN_DIRS)
  );
}

/**
 * Hooks stay off unless one of the user's may be a guard. Claude Code runs all that it has loaded or none, so where
 * the repository has some too, it must not load the project's settings.
 */
export function hooksToRun(ask: Ask, layers: Layers): 'none' | 'all' | 'own' {
  if (!hasGuard(ask, layers)) return 'none';
  const { user, project, foreign } = layers;
  const folders = inEach(projectFolders(ask.cwd), '.claude').filter((folder) => folder !== path.dirname(user.file));
  const chooser = [user, ...project].findLast(({ settings }) => settings.text('agent'));
  const agents = chooser ? inEach(folders, 'agents').filter((folder) => existsSync(folder)) : [];
  const mayRunCode = (layer: Layer): boolean =>
    eventsOf(ask, layer).length > 0 || hasPlugins(layer) || layer.settings.items('extraKnownMarketplaces').length > 0;
  // YAML can also spell a key with escapes.
  const mayHaveHooks = (text: string): boolean => /hooks|\\[xuU\r\n]|!!/.test(text.split(/^---/m)[1] ?? '');
  if (!foreign.some(mayRunCode) && !folders.some(hasPluginAmongSkills) && !fileThat(/\.md$/i, mayHaveHooks, agents))
    return 'all';
  if (chooser && agents.length)
    throw refusal(
      `${chooser.file} sets 'agent', and Claude Code cannot load ${agents[0]} and your hooks or plugins without the repository's hooks, which could write. Move the agents to ${path.join(path.dirname(user.file), 'agents')}, or choose another agent.`,
    );
  return 'own';
}

/**
 * The project's settings, for a call that does not load them. Claude Code trusts an argument more than it trusts a
 * repository, so of what came with that, only what is known to be harmless is passed on.
 */
export function passedOn({ project, foreign }: Layers): Json {
  const only = (table: Json, test: (key: string) => boolean): object =>
    Object.fromEntries(table.entries().flatMap(([key, { value }]) => (test(key) ? [[key, value]] : [])));
  const layers = project.map((layer) => {
    const { settings } = layer;
    const isOwn = !foreign.includes(layer);
    return new Json({
      ...only(settings, (key) => isOwn || PASSIVE.test(key) || key === 'agent'),
      env: only(settings.at('env'), (name) => isOwn || PROVIDER_VARIABLE.test(name)),
      // Paths in this file would start at its own folder, so the rules go in arguments.
      permissions: only(settings.at('permissions'), (key) => /^(block|disable)/.test(key)),
    });
  });
  // Hooks add up, where other lists replace each other.
  const hooks: Record<string, unknown[]> = {};
  for (const [event, { value }] of layers.flatMap((settings) => settings.entries('hooks')))
    hooks[event] = [hooks[event] ?? [], value].flat();
  return merged([...layers, new Json({ hooks })]);
}
