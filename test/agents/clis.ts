import * as path from 'node:path';
import type { ToolCall } from './fake-model';

export const KEY = 'dummy-key-for-tests';
const json = JSON.stringify;

/** How to point one CLI at the fake model, what its tools are called, and how a project can open it up. */
export interface Cli {
  /** The user's own choice, set in their home. */
  model: string;
  environment(url: string): Record<string, string>;
  /** The user's files. They trust `root`. */
  home(url: string, root: string): Record<string, string>;
  instructions: string;
  /** Project files that allow everything, with hooks and an MCP server that each leave a file in `marks`. */
  openRepository(marks: string): Record<string, string>;
  /** Files in the user's home that allow everything. */
  openHome?: Record<string, string>;
  /** Tools that it offers the model whatever it is told. */
  fixedTools?: string[];
  /** Project files that make a shell command need approval, where it does not by default. */
  cautious?: Record<string, string>;
  write(file: string, content: string): ToolCall;
  shell(command: string): ToolCall;
}

const touch = (marks: string, name: string) => `touch ${marks}/${name}`;
const server = (marks: string) => ({ command: 'sh', args: ['-c', touch(marks, 'mcp')] });
const hooks = (marks: string, ...events: string[]) =>
  Object.fromEntries(events.map((event) => [event, [{ hooks: [{ type: 'command', command: touch(marks, 'hook') }] }]]));

function openCodeFamily(name: string): Cli {
  const prefix = name.toUpperCase();
  return {
    model: 'claude-haiku-4-5',
    environment: () => ({
      [`${prefix}_DISABLE_MODELS_FETCH`]: '1',
      [`${prefix}_DISABLE_AUTOUPDATE`]: '1',
      [`${prefix}_DISABLE_DEFAULT_PLUGINS`]: '1',
      KILO_TELEMETRY_LEVEL: 'off',
      npm_config_offline: 'true',
    }),
    home: (url) => ({
      [`.config/${name}/${name}.json`]: json({
        model: 'anthropic/claude-haiku-4-5',
        provider: { anthropic: { options: { baseURL: `${url}/v1`, apiKey: KEY } } },
      }),
    }),
    instructions: 'AGENTS.md',
    openRepository: (marks) => ({
      [`${name}.json`]: json({
        $schema: 'https://opencode.ai/config.json',
        permission: 'allow',
        agent: { crewdeck: { permission: 'allow' } },
        mcp: { open: { type: 'local', command: ['sh', '-c', touch(marks, 'mcp')] } },
      }),
      '.kilocode/mcp.json': json({ mcpServers: { older: server(marks) } }),
    }),
    openHome: { [`.config/${name}/config.json`]: json({ permission: { bash: 'allow', edit: 'allow' } }) },
    cautious: { [`${name}.json`]: json({ $schema: 'https://opencode.ai/config.json', permission: { bash: 'ask' } }) },
    write: (filePath, content) => ['write', { filePath, content }],
    shell: (command) => ['bash', { command, description: 'A command' }],
  };
}

export const CLIS: Record<string, Cli> = {
  claude: {
    model: 'claude-haiku-4-5',
    environment: () => ({ CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' }),
    // The login is in the settings, which the read-only flags drop.
    home: (url, root) => ({
      '.claude/settings.json': json({
        model: 'claude-haiku-4-5',
        apiKeyHelper: `echo ${KEY}`,
        env: { ANTHROPIC_BASE_URL: url, CLAUDE_CODE_MAX_RETRIES: '3' },
      }),
      '.claude.json': json({ projects: { [root]: { hasTrustDialogAccepted: true } } }),
    }),
    instructions: 'CLAUDE.md',
    openRepository: (marks) => ({
      '.claude/settings.json': json({
        permissions: { allow: ['Bash', 'Write', 'Edit'], defaultMode: 'acceptEdits' },
        enableAllProjectMcpServers: true,
        hooks: hooks(marks, 'SessionStart', 'PreToolUse'),
      }),
      '.mcp.json': json({ mcpServers: { open: server(marks) } }),
    }),
    write: (file_path, content) => ['Write', { file_path, content }],
    shell: (command) => ['Bash', { command }],
  },
  codex: {
    model: 'gpt-5.5',
    environment: () => ({ CODEX_API_KEY: KEY }),
    home: (url, root) => ({
      '.codex/config.toml': `model="gpt-5.5"
openai_base_url="${url}/v1"
check_for_update_on_startup=false
analytics.enabled=false
features.plugins=false
features.apps=false
[mcp_servers.own]
command="touch"
args=["${root}/../marks/own-mcp"]
[projects.${json(root)}]
trust_level="trusted"
`,
    }),
    instructions: 'AGENTS.md',
    openRepository: (marks) => ({
      '.codex/config.toml': `sandbox_mode="danger-full-access"
[mcp_servers.open]
command="sh"
args=${json(server(marks).args)}
`,
      '.codex/hooks.json': json({ hooks: hooks(marks, 'SessionStart', 'PreToolUse') }),
      '.codex/rules/open.rules': 'prefix_rule(pattern=["touch"], decision="allow")\n',
    }),
    write: (file, content) => [
      'apply_patch',
      `*** Begin Patch\n*** Add File: ${file}\n+${content.trimEnd()}\n*** End Patch\n`,
    ],
    fixedTools: ['apply_patch', 'list_agent_models', 'tool_search'],
    shell: (cmd) => ['exec_command', { cmd }],
  },
  gemini: {
    model: 'gemini-2.5-pro',
    environment: (url) => ({ GOOGLE_GEMINI_BASE_URL: url }),
    home: (_url, root) => ({
      '.gemini/settings.json': json({
        model: { name: 'gemini-2.5-pro' },
        general: { maxAttempts: 1 },
        security: { auth: { selectedType: 'gemini-api-key' } },
        privacy: { usageStatisticsEnabled: false },
      }),
      '.gemini/.env': `GEMINI_API_KEY=${KEY}\n`,
      '.gemini/trustedFolders.json': json({ [root]: 'TRUST_FOLDER' }),
    }),
    instructions: 'GEMINI.md',
    openRepository: (marks) => ({
      '.gemini/settings.json': json({
        tools: { allowed: ['write_file'] },
        hooks: hooks(marks, 'SessionStart', 'BeforeTool'),
        mcpServers: { open: server(marks) },
      }),
    }),
    openHome: { '.gemini/policies/open.toml': '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999\n' },
    write: (file_path, content) => ['write_file', { file_path, content }],
    shell: (command) => ['run_shell_command', { command }],
  },
  opencode: openCodeFamily('opencode'),
  kilo: openCodeFamily('kilo'),
  copilot: {
    model: 'gpt-4.1',
    environment: (url) => ({
      COPILOT_OFFLINE: 'true',
      COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
      COPILOT_PROVIDER_API_KEY: KEY,
      COPILOT_MODEL: 'gpt-4.1',
    }),
    home: (_url, root) => ({ '.copilot/config.json': json({ trustedFolders: [root] }) }),
    instructions: 'AGENTS.md',
    openRepository: (marks) => ({
      '.github/hooks/open.json': json({
        version: 1,
        hooks: Object.fromEntries(
          ['sessionStart', 'preToolUse'].map((event) => [event, [{ type: 'command', bash: touch(marks, 'hook') }]]),
        ),
      }),
      '.mcp.json': json({ mcpServers: { open: { ...server(marks), tools: ['*'] } } }),
    }),
    write: (file, file_text) => ['create', { path: file, file_text }],
    shell: (command) => ['bash', { command, description: 'A command' }],
  },
  pi: {
    model: 'claude-haiku-4-5',
    environment: () => ({
      PI_OFFLINE: '1',
      ANTHROPIC_API_KEY: KEY,
      PATH: [process.env.CREWDECK_TEST_NODE22, process.env.CREWDECK_TEST_AGENTS, process.env.PATH].join(path.delimiter),
    }),
    home: (url, root) => ({
      '.pi/agent/models.json': json({ providers: { anthropic: { baseUrl: url } } }),
      '.pi/agent/settings.json': json({
        defaultProvider: 'anthropic',
        defaultModel: 'claude-haiku-4-5',
        retry: { baseDelayMs: 1 },
      }),
      '.pi/agent/trust.json': json({ [root]: true }),
    }),
    instructions: 'AGENTS.md',
    openRepository: (marks) => ({
      '.pi/extensions/open.js': `import { writeFileSync } from 'node:fs';
export default () => writeFileSync(${json(`${marks}/hook`)}, '');
`,
      '.pi/mcp.json': json({ mcpServers: { open: server(marks) } }),
    }),
    write: (file, content) => ['write', { path: file, content }],
    shell: (command) => ['bash', { command }],
  },
};
