import * as path from 'node:path';
import type { Json } from '../../json';
import type { Ask } from '../types';
import { homeOf } from './instructions';
import { inEach, merged, projectFolders, readSettings, trustIn } from './settings';
import { namedServers, option, refusal } from './shared';
import { coveredBy } from './stand-in';

const homeIn = (ask: Ask): string => ask.environment.COPILOT_HOME || path.join(homeOf(ask), '.copilot');
const userOf = (ask: Ask): Json => merged(inEach([homeIn(ask)], 'config.json', 'settings.json').map(readSettings));

/** No argument adds a path to Copilot's sandbox. */
export function refuseLostPaths(ask: Ask): void {
  const user = userOf(ask);
  const denied = user.texts('sandbox.userPolicy.filesystem.deniedPaths').find((name) => coveredBy(ask, name).length);
  if (denied && user.is('sandbox.enabled'))
    throw refusal(
      `Copilot's sandbox denies ${denied}, but this call runs in a copy of the project, where that path differs. Deny it by a relative path, or choose another agent.`,
    );
}

/** A read-only call runs in a copy, which Copilot does not trust. So a trusted project's choice of model is passed on. */
export function readOnlyArgs(ask: Ask): string[] {
  const own = homeIn(ask);
  const real = ask.copyOf ?? ask.cwd;
  const [top = real] = projectFolders(real);
  const user = userOf(ask);
  const trusted = [...user.texts('trustedFolders'), ...user.texts('trusted_folders')].map(
    (folder) => [folder, true] as const,
  );
  const files = inEach([path.join(top, '.github', 'copilot')], 'settings.json', 'settings.local.json');
  const project = merged(trustIn(real, trusted) ? files.map(readSettings) : []);

  const file = path.join(own, 'mcp-config.json');
  const off = [user, project].flatMap((settings) => settings.texts('disabledMcpServers'));
  const all = readSettings(file)
    .entries('mcpServers')
    .map(([name]) => name);
  const servers = namedServers(
    ask,
    all.filter((name) => !off.includes(name)),
    file,
  );
  const tools = [...(ask.explore ? ['view', 'grep', 'glob'] : []), ...servers];
  return [
    '--disable-builtin-mcps',
    ...all.filter((name) => !servers.includes(name)).map((name) => `--disable-mcp-server=${name}`),
    ...servers.map((name) => `--allow-tool=${name}`),
    `--available-tools=${tools.join(',') || 'none'}`,
    '--deny-tool=write',
    '--deny-tool=shell',
    ...option('--model', ask.model || ask.environment.COPILOT_MODEL ? undefined : project.text('model')),
    ...option('--reasoning-effort', ask.effort ? undefined : project.text('effortLevel')),
    ...option('--context', project.text('contextTier')),
  ];
}
