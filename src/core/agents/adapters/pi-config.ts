import * as path from 'node:path';
import { resolveFrom } from '../../files';
import type { Json } from '../../json';
import type { Ask } from '../types';
import { homeOf } from './instructions';
import { fileThat, inMainCheckout, merged, readSettings, SCRIPT, trustIn } from './settings';
import { namedServers, option, refusal } from './shared';

/** Where a project's extensions and packages lie. */
function projectCode(folder: string, settings: Json): string[] {
  const packages = settings.items('packages').map((each) => each.text('source') || String(each.value));
  const placeOf = (source: string): string => {
    const npm = /^npm:(@?[^@]+)/.exec(source)?.[1];
    if (npm) return `npm/node_modules/${npm}`;
    return /^(git|https?|ssh)[:@]/.test(source) ? 'git' : source.replace(/^\+|\*.*/g, '');
  };
  return ['extensions', ...settings.texts('extensions'), ...packages].map((source) =>
    resolveFrom(folder, placeOf(source)),
  );
}

/** Pi starts all of its MCP servers or none. */
function serverTools(ask: Ask, own: string): string[] {
  if (!ask.mcp?.length) return [];
  const file = path.join(own, 'mcp.json');
  const usable = readSettings(file)
    .entries('mcpServers')
    .flatMap(([name, server]) => (server.at('enabled').value === false ? [] : [name]));
  const named = namedServers(ask, usable, file);
  const others = usable.filter((name) => !named.includes(name));
  if (others.length)
    throw refusal(
      `Pi cannot start only some of its MCP servers. Name ${others.join(', ')} too, switch them off in ${file}, or choose another agent.`,
    );
  return ['tool_search', ...named.map((name) => `mcp__${name.replace(/\W/g, '_')}__*`)];
}

function userOf(ask: Ask): { own: string; user: Json; isTrusted: boolean } {
  const own = resolveFrom(ask.cwd, ask.environment.PI_CODING_AGENT_DIR || path.join(homeOf(ask), '.pi', 'agent'));
  const user = readSettings(path.join(own, 'settings.json'));
  const decisions = readSettings(path.join(own, 'trust.json'))
    .entries()
    .flatMap(([folder, { value }]) => (typeof value === 'boolean' ? [[folder, value] as const] : []));
  return { own, user, isTrusted: trustIn(ask.cwd, decisions) ?? user.text('defaultProjectTrust') === 'always' };
}

/** Pi knows nothing of worktrees, and would skip there the provider and the rules of a project that it trusts. */
export function editingArgs(ask: Ask): string[] {
  if (inMainCheckout(ask.cwd) === ask.cwd) return [];
  return [userOf(ask).isTrusted ? '--approve' : '--no-approve'];
}

/** The user's own extensions load, since they hold providers and rules. Of a trusted project, only the choice of model counts. */
export function readOnlyArgs(ask: Ask): string[] {
  const { own, user, isTrusted } = userOf(ask);
  const folder = path.join(ask.cwd, '.pi');
  const project = merged(isTrusted ? [readSettings(path.join(folder, 'settings.json'))] : []);
  const decides = (source: string): boolean =>
    /\b(registerProvider|setModel)\b/.test(source) || (source.includes('tool_call') && /\bblock\b/.test(source));
  const code = isTrusted && fileThat(SCRIPT, decides, projectCode(folder, project));
  if (code)
    throw refusal(
      `This project sets the provider or a rule through ${code}, and a read-only call runs none of a project's code. Move it to ${path.join(own, 'extensions')}, or choose another agent.`,
    );

  const whole = merged([user, project]);
  const pinned = !ask.model && (project.text('defaultProvider') || project.text('defaultModel'));
  const model = pinned ? whole.text('defaultModel') : '';
  const servers = serverTools(ask, own);
  const tools = [...(ask.explore ? ['read', 'grep', 'find', 'ls'] : []), ...servers];
  return [
    '--no-approve',
    ...(servers.length ? [] : ['--no-mcp']),
    ...(tools.length ? ['--tools', tools.join(',')] : ['--no-tools']),
    ...option('--provider', model && whole.text('defaultProvider')),
    ...option('--model', model),
    ...option('--models', project.texts('enabledModels').join(',')),
    ...option('--thinking', ask.effort ? undefined : project.text('defaultThinkingLevel')),
  ];
}
