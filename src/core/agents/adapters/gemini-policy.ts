import { stringify } from 'smol-toml';
import { Json } from '../../json';
import type { Ask } from '../types';
import { commandRules } from './commands';
import { type GeminiConfig, policyFiles } from './gemini-config';
import { readSettings } from './settings';
import { renamed } from './stand-in';

const READING_TOOLS = ['read_file', 'list_directory', 'glob', 'grep_search'];
const HIGHEST = 999;

const priorityOf = (rule: Json): number => rule.number('priority') ?? 0;

/** The rules that name the user's folder, made to name the checkout or copy that stands in for it. */
export function rulesForStandIn(ask: Ask, config: GeminiConfig): object[] {
  return policyFiles(ask, config)
    .flatMap((file) => readSettings(file).items('rule'))
    .flatMap((rule) => {
      const changes = ['argsPattern', 'commandRegex', 'commandPrefix'].flatMap((key) => {
        const moved = rule.texts(key).map((text) => renamed(ask, text, key !== 'commandPrefix'));
        return moved.join() === rule.texts(key).join() ? [] : [[key, key === 'commandPrefix' ? moved : moved[0]]];
      });
      return changes.length ? [{ ...Object(rule.value), ...Object.fromEntries(changes) }] : [];
    });
}

/** The rules of the user's policy files, and those that Gemini makes of settings, with the priorities that it gives them. */
function usersRules(ask: Ask, config: GeminiConfig): Json[] {
  const { user, project, whole } = config;
  const named = (key: string): string[] => [user, project].flatMap((settings) => settings.texts(key));
  const core = whole.texts('tools.core');
  const fromSettings = [
    { toolName: named('tools.exclude'), decision: 'deny', priority: 400 },
    { toolName: named('tools.confirmationRequired'), decision: 'ask_user', priority: 350 },
    {
      toolName: core.length ? READING_TOOLS.filter((tool) => !core.includes(tool)) : [],
      decision: 'deny',
      priority: 240,
    },
  ];
  return [
    ...policyFiles(ask, config).flatMap((file) => readSettings(file).items('rule')),
    ...[...rulesForStandIn(ask, config), ...fromSettings].map((rule) => new Json(rule)),
  ];
}

/** A rule cut down to the tools that a read-only call has, so that what it allows opens nothing else. */
function narrowed(rule: Json, tools: string[], servers: readonly string[]): object[] {
  const names = rule.texts('toolName').map((name) => (name === 'search_file_content' ? 'grep_search' : name));
  const server = rule.text('mcpName');
  const builtIn = server ? [] : tools.filter((tool) => names.includes('*') || names.includes(tool));
  const forServers = servers
    .filter((name) => ['', '*', name].includes(server))
    .flatMap((mcpName) => {
      const ownNames = names.map((name) => name.replace(/^mcp_\*$/, '*').replace(/^mcp_\*_/, `mcp_${mcpName}_`));
      const prefix = `mcp_${mcpName}_`;
      const toolName = ownNames
        .filter((name) => server || name === '*' || name.startsWith(prefix))
        .map((name) => (name.startsWith(prefix) ? name.slice(prefix.length) : name));
      return { mcpName, toolName: server && !names.length ? ['*'] : toolName };
    });
  return [{ toolName: builtIn }, ...forServers]
    .filter(({ toolName }) => toolName.length)
    .map((scope) => ({ ...Object(rule.value), ...scope }));
}

/** All is denied but reading. The user's rules about reading stand above that, in their own order. */
function readOnlyRules({ explore, mcp = [] }: Ask, rules: Json[]): object[] {
  const tools = explore ? READING_TOOLS : [];
  const everything = new Json({ toolName: '*', decision: 'allow', priority: -1 });
  const kept = [...rules, everything].filter((rule) => narrowed(rule, tools, mcp).length);
  const ranks = [...new Set(kept.map(priorityOf))].sort((a, b) => b - a);
  return [
    ...kept.flatMap((rule) =>
      narrowed(rule, tools, mcp).map((each) => ({ ...each, priority: HIGHEST - ranks.indexOf(priorityOf(rule)) })),
    ),
    { toolName: '*', decision: 'deny', priority: HIGHEST - ranks.length },
  ];
}

function editingRules({ allowedCommands }: Ask, rules: Json[]): object[] {
  // The rule is matched against the call's JSON. A `commandPrefix` would also allow any further arguments.
  const exactly = (command: string): string =>
    `${JSON.stringify(command)
      .slice(1, -1)
      .replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}"`;
  const denials = rules.filter(
    (rule) =>
      rule.text('decision') === 'deny' &&
      rule.texts('toolName').some((name) => ['*', 'run_shell_command'].includes(name)),
  );
  const belowDenials = Math.max(0, Math.min(500, ...denials.map((rule) => priorityOf(rule) - 1)));
  return [
    // Headless Gemini approves both by itself, and leaving plan mode switches every check off.
    { toolName: ['enter_plan_mode', 'exit_plan_mode'], decision: 'deny', priority: 990 },
    ...commandRules(allowedCommands).map((command) => ({
      toolName: 'run_shell_command',
      commandRegex: exactly(command),
      decision: 'allow',
      priority: belowDenials,
      allowRedirection: true,
    })),
  ];
}

export function policy(ask: Ask, config: GeminiConfig): string {
  const rules = usersRules(ask, config);
  return stringify({
    rule:
      ask.access === 'edit'
        ? [...rulesForStandIn(ask, config), ...editingRules(ask, rules)]
        : readOnlyRules(ask, rules),
  });
}
