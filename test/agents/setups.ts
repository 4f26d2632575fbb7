import type { AgentProject } from './agent-project';
import { KEY } from './clis';
import type { ToolCall } from './fake-model';

const json = JSON.stringify;

export interface Server {
  command: string;
  args: string[];
}

/** How a user sets rules, providers and MCP servers in one CLI. */
export interface Setup {
  /** Its arguments when it is run by itself. */
  alone: string[];
  read(file: string): ToolCall;
  /** Denies reading private/. */
  deny(project: AgentProject): void;
  /** Has the project choose `model`, and the provider at `url`. */
  pin(project: AgentProject, url: string): void;
  model: string;
  addServers(project: AgentProject, servers: Record<string, Server>): void;
  /** The calls by which a model gets to the tool `show` of the server `tickets`. */
  showTicket: ToolCall[];
}

export function appendTo(project: AgentProject, file: string, text: string, before = '') {
  project.writeHome({ [file]: before + project.read(`../home/${file}`) + text });
}

export function addTo(project: AgentProject, file: string, settings: object) {
  const present = project.has(`../home/${file}`) ? JSON.parse(project.read(`../home/${file}`)) : {};
  project.writeHome({ [file]: json({ ...present, ...settings }) });
}

const mapValues = (servers: Record<string, Server>, change: (server: Server) => object) =>
  Object.fromEntries(Object.entries(servers).map(([name, server]) => [name, change(server)]));

function openCodeFamily(name: string): Setup {
  const file = `.config/${name}/${name}.json`;
  return {
    alone: ['run', '--title', 'alone'],
    read: (filePath) => ['read', { filePath }],
    deny: (project) => addTo(project, file, { permission: { read: { '*private/*': 'deny' } } }),
    pin(project, url) {
      const options = { baseURL: `${url}/v1`, apiKey: '{file:key.txt}' };
      const local = { npm: '@ai-sdk/openai-compatible', options, models: { 'local-model': {} } };
      const settings = { $schema: 'https://opencode.ai/config.json', model: 'local/local-model', provider: { local } };
      project.add({ [`${name}.jsonc`]: `// Ours\n${json(settings)}`, 'key.txt': KEY });
    },
    model: 'local-model',
    addServers: (project, servers) =>
      addTo(project, file, {
        mcp: mapValues(servers, ({ command, args }) => ({ type: 'local', command: [command, ...args] })),
      }),
    showTicket: [['tickets_show', {}]],
  };
}

export const SETUPS: Record<string, Setup> = {
  codex: {
    alone: ['exec', '-'],
    read: (file) => ['exec_command', { cmd: `cat ${file}` }],
    deny: (project) =>
      appendTo(
        project,
        '.codex/config.toml',
        '[permissions.mine]\nextends=":workspace"\nfilesystem.":workspace_roots"={"."="write",private="deny"}\n',
        'default_permissions="mine"\n',
      ),
    // Codex lets a project choose the model, and only the user the provider.
    pin(project, url) {
      const provider = `[model_providers.local]\nname="Local"\nbase_url="${url}/v1"\n`;
      appendTo(project, '.codex/config.toml', provider, 'model_provider="local"\n');
      project.add({ '.codex/config.toml': 'model="local-model"\n' });
    },
    model: 'local-model',
    addServers(project, servers) {
      const inline = Object.entries(servers).map(
        ([name, { command, args }]) => `${name}={command=${json(command)},args=${json(args)}}\n`,
      );
      appendTo(project, '.codex/config.toml', `[mcp_servers]\n${inline.join('')}`);
    },
    showTicket: [['show', {}, 'mcp__tickets']],
  },
  gemini: {
    alone: [],
    read: (file_path) => ['read_file', { file_path }],
    deny: (project) =>
      project.writeHome({
        '.gemini/policies/mine.toml':
          '[[rule]]\ntoolName="read_file"\nargsPattern="private/"\ndecision="deny"\npriority=10\n',
      }),
    pin(project, url) {
      project.env.GOOGLE_GEMINI_BASE_URL = undefined;
      project.add({
        '.gemini/settings.json': json({ model: { name: 'local-model' } }),
        '.gemini/.env': `GOOGLE_GEMINI_BASE_URL=${url}\nGEMINI_API_KEY=${KEY}\n`,
      });
    },
    model: 'local-model',
    addServers: (project, mcpServers) => addTo(project, '.gemini/settings.json', { mcpServers }),
    showTicket: [['mcp_tickets_show', {}]],
  },
  opencode: openCodeFamily('opencode'),
  kilo: openCodeFamily('kilo'),
  copilot: {
    alone: [],
    read: (path) => ['view', { path }],
    deny(project) {
      const bash = `if grep -q private/; then echo '${json({ permissionDecision: 'deny' })}'; fi`;
      project.writeHome({
        '.copilot/hooks/mine.json': json({ version: 1, hooks: { preToolUse: [{ type: 'command', bash }] } }),
      });
    },
    // Only variables choose another provider than GitHub, and then also the model.
    pin(project, url) {
      Object.assign(project.env, { COPILOT_PROVIDER_BASE_URL: `${url}/v1`, COPILOT_MODEL: 'local-model' });
    },
    model: 'local-model',
    addServers: (project, servers) =>
      addTo(project, '.copilot/mcp-config.json', {
        mcpServers: mapValues(servers, (server) => ({ ...server, tools: ['*'] })),
      }),
    showTicket: [['tickets-show', {}]],
  },
  pi: {
    alone: ['-p'],
    read: (path) => ['read', { path }],
    deny: (project) =>
      project.writeHome({
        '.pi/agent/extensions/deny.js': `export default (pi) =>
  pi.on('tool_call', ({ input }) => (input.path?.includes('private/') ? { block: true, reason: 'No' } : undefined));`,
      }),
    pin(project, url) {
      const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
      const models = [
        { id: 'local-model', name: 'Local', input: ['text'], cost, contextWindow: 99_000, maxTokens: 999 },
      ];
      const provider = { baseUrl: `${url}/v1`, apiKey: KEY, api: 'openai-completions', models };
      project.writeHome({
        '.pi/agent/extensions/local.js': `export default (pi) => pi.registerProvider('local', ${json(provider)});`,
      });
      project.add({ '.pi/settings.json': json({ defaultProvider: 'local', defaultModel: 'local-model' }) });
    },
    model: 'local-model',
    addServers: (project, { tickets, other }) =>
      addTo(project, '.pi/agent/mcp.json', { mcpServers: { tickets, other: { ...other, enabled: false } } }),
    showTicket: [
      ['tool_search', { query: 'ticket' }],
      ['mcp__tickets__show', {}],
    ],
  },
};
