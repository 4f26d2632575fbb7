import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { parse } from 'smol-toml';
import { FakeAgents } from './fakes';

const json = JSON.stringify;
const READ_ONLY = { access: 'read-only' } as const;
const NO_SHELL = "if (input.tool === 'bash' && output.args.command.includes('push')) throw new Error('No');";
const plugin = (body: string) => ({
  '.opencode/plugin/no.js': `({ 'tool.execute.before'(input, output) { ${body} } })`,
});

describe('attachments and MCP servers', () => {
  it('reach a custom command as paths, or as text where it may not read them', async () => {
    const project = new FakeAgents({ agent: { cli_cmd: ['tool'] } }).install('tool', 'echo done');
    project.write({ 'in.txt': 'INSIDE', '../out.txt': 'OUTSIDE', '../a.png': Buffer.from([0xff]) });
    const attachments = ['in.txt', '../out.txt', '../a.png'].map((name) => project.path(name));
    await project.call('agent', { attachments });
    const { stdin } = project.started;
    assert.deepEqual(
      [...attachments, 'OUTSIDE', 'INSIDE'].filter((part) => !stdin.includes(part)),
      ['INSIDE'],
    );
  });

  it('fail a call that cannot have them, before it starts', async () => {
    const project = new FakeAgents().install('crewship', 'echo done').install('dsh', 'echo done').install('pi', '');
    project.write({
      'a.png': Buffer.from([0xff]),
      '../home/.pi/agent/mcp.json': json({ mcpServers: { jira: {}, files: {} } }),
    });
    for (const [name, call, cause] of [
      ['crewship', { attachments: [project.path('a.png')] }, /a\.png only if it is text/],
      ['deepseek', { attachments: [project.path('gone.png')] }, /gone\.png is not a file/],
      ['deepseek', { ...READ_ONLY, mcp: ['jira'] }, /cannot be given MCP servers/],
      ['pi', { ...READ_ONLY, mcp: ['jira'] }, /cannot start only some.*files/],
    ]) {
      assert.match((await project.call(name, call)).failure.message, cause);
    }
    assert.ok(!project.has('../starts'));
  });
});

describe("the user's settings", () => {
  it('refuse a read-only call where they cannot be kept', async () => {
    const sandbox = (project) => ({
      enabled: true,
      userPolicy: { filesystem: { deniedPaths: [project.path('private')] } },
    });
    for (const [name, files, cause] of [
      ['claude', () => ({ '.claude/settings.json': '{"model": "opus",}' }), /settings\.json is not valid JSON/],
      [
        'claude',
        () => ({
          '../home/.claude/settings.json': json({ enabledPlugins: { 'guard@mine': true }, agent: 'theirs' }),
          '.claude/agents/theirs.md': '---\nname: theirs\nhooks: {}\n---\n',
        }),
        /sets 'agent'/,
      ],
      ['codex', () => ({ '../home/.codex/config.toml': '[mcp_servers' }), /config\.toml is not valid TOML/],
      ['codex', () => ({ '../home/.codex/config.toml': 'default_permissions="firm"' }), /profile 'firm'/],
      ['gemini', () => ({ '.gemini/settings.json': '{"modelConfigs": {"overrides": []},} // x' }), /'modelConfigs'/],
      [
        'gemini',
        ({ root }) => ({
          '../home/.gemini/trustedFolders.json': json({ [root]: 'DO_NOT_TRUST' }),
          '.env': 'GOOGLE_GEMINI_BASE_URL=x',
        }),
        /not to trust this folder.*\.env/,
      ],
      ['opencode', () => ({ 'opencode.json': json({ provider: { own: { npm: 'file:///sdk.js' } } }) }), /sdk\.js/],
      ['opencode', () => plugin(`${NO_SHELL} if (isSecret(output)) throw 1;`), /no\.js/],
      ['opencode', () => ({ '.opencode/plugin/no.js': "({ 'tool.execute.before'() { throw 1 } })" }), /no\.js/],
      [
        'copilot',
        (project) => ({ '../home/.copilot/settings.json': json({ sandbox: sandbox(project) }) }),
        /sandbox denies/,
      ],
    ]) {
      const project = new FakeAgents().install(name, '');
      project.write(files(project));
      const inCopy = name === 'copilot' && { cwd: project.path('../copy'), copyOf: project.root };
      const { failure } = await project.call(name, { ...READ_ONLY, ...inCopy });
      assert.match(failure.message, cause);
      assert.ok(!project.has('../starts'));
    }
  });

  it('let OpenCode plan where a plugin only blocks shell commands', async () => {
    for (const body of [NO_SHELL, 'if (input.tool !== "bash") return; if (a) throw 1; if (b) throw 2;']) {
      const project = new FakeAgents().install('opencode', '');
      project.write(plugin(body));
      await project.call('opencode', READ_ONLY);
      assert.equal(project.started.times, 1);
    }
  });

  it('keep Codex from editing where they say so', async () => {
    const project = new FakeAgents().install('codex', '');
    for (const setting of ['default_permissions=":read-only"', 'sandbox_mode="read-only"']) {
      project.write({ '../home/.codex/config.toml': setting });
      await project.call('codex');
      assert.match(project.started.args.join(' '), /default_permissions=":read-only"|-s read-only/);
    }
  });

  it("name the checkout where they name the project, also for Claude's config entry", async () => {
    const project = new FakeAgents({ entry: { cli_cmd: ['claude'], provider_kind: 'claude' } }).install(
      'claude',
      'for word; do case "$word" in */settings) cp "$word" ..;; esac; done',
    );
    const cwd = project.path('../checkout');
    fs.mkdirSync(cwd);
    fs.symlinkSync(project.root, `${project.home}/shop`);
    const deny = ['Read(~/shop/a/**)', `Edit(/${project.outside}/p*/b)`, `Read(/${project.root}2/c)`, 'Read(./d)'];
    project.write({
      '../home/.claude/settings.json': json({ permissions: { deny, ask: [`Bash(${project.root}/e *)`] } }),
    });
    await project.call('entry', { cwd });
    assert.deepEqual(JSON.parse(project.read('../settings')).permissions, {
      deny: [`Read(/${cwd}/a/**)`, `Edit(/${cwd}/b)`],
      ask: [`Bash(${cwd}/e *)`],
    });
  });

  it('are not skipped in silence where the user starts in a subfolder', async () => {
    const project = new FakeAgents().install('claude', '');
    project.write({ 'app/.claude/settings.json': '{}', 'app/src/a.ts': '', 'lib/.codex/config.toml': '' });
    const planIn = (folder: string) =>
      project.cli(['plan', '--agent', 'claude', 'Look'], { cwd: project.path(folder) });
    assert.match((await planIn('app/src')).stderr, /app\/\.claude\/settings\.json does not hold/);
    assert.ok(!project.has('../starts'));
    await planIn('lib');
    assert.ok(project.has('../starts'));
  });

  it('keep Gemini out of a worktree of a repository that they distrust', async () => {
    const project = new FakeAgents().install('gemini', '');
    project.git('init', '-q');
    project.commit();
    project.git('worktree', 'add', '-q', '../checkout');
    project.write({
      '../home/.gemini/trustedFolders.json': json({
        [project.outside]: 'TRUST_FOLDER',
        [project.root]: 'DO_NOT_TRUST',
      }),
    });
    assert.match((await project.call('gemini', { cwd: project.path('../checkout') })).failure.message, /not to trust/);
  });

  it("stand above Gemini's reading tools and allowed commands, and open nothing", async () => {
    const project = new FakeAgents().install(
      'gemini',
      'for word; do case "$word" in */policy.toml) cp "$word" ..;; esac; done',
    );
    project.preferences.allowedCommands = ['make'];
    project.write({
      '../home/.gemini/policies/mine.toml': `rule = [
        { toolName = "*", argsPattern = "docs/", decision = "allow", priority = 30 },
        { toolName = ["run_shell_command", "glob"], decision = "deny", priority = 20 },
      ]`,
      '.gemini/settings.json': json({ tools: { exclude: ['search_file_content'] } }),
    });
    const rules = async (call) => {
      await project.call('gemini', call);
      return parse(project.read('../policy.toml')).rule.toSorted((a, b) => b.priority - a.priority);
    };
    const reading = 'read_file,list_directory,glob,grep_search';
    assert.deepEqual(
      (await rules(READ_ONLY)).map(({ decision, toolName }) => `${decision} ${toolName}`),
      ['deny grep_search', `allow ${reading}`, 'deny glob', `allow ${reading}`, 'deny *'],
    );
    assert.equal((await rules({})).at(-1).priority, 19);
  });

  it("give Copilot's copy the model of a trusted project only", async () => {
    const project = new FakeAgents().install('copilot', '');
    // The temporary folder may have a `.git` of its own, which would pass for the project's top.
    project.write({ '.git/HEAD': '' });
    project.write({ '.github/copilot/settings.local.json': json({ model: 'pinned' }), '../copy/a.txt': '' });
    const isPinned = async () => {
      await project.call('copilot', { ...READ_ONLY, cwd: project.path('../copy'), copyOf: project.root });
      return project.started.args.join(' ').includes('--model pinned');
    };
    assert.equal(await isPinned(), false);
    project.write({ '../home/.copilot/config.json': `// Managed\n${json({ trustedFolders: [project.root] })}` });
    assert.equal(await isPinned(), true);
  });
});

describe('a CLI that is too old', () => {
  const HELP = 'Usage: it [options]\n  --fail-fast  Stop at the first error';
  for (const [name, complaint] of Object.entries({
    claude: "error: unknown option '--restricted'",
    codex: "error: unexpected argument '--ignore-rules' found",
    gemini: 'Unknown arguments: skip-trust, skipTrust',
    copilot: "error: unknown option '--usage-output-file'",
    opencode: 'opencode run [message..]',
    pi: 'Error: Unknown options: --no-approve, --no-mcp',
  })) {
    it(`${name} says which version is needed`, async () => {
      const project = new FakeAgents().install(name, `echo "${complaint}\n${HELP}" >&2; exit 1`);
      const { message, remedy } = (await project.call(name, READ_ONLY)).failure;
      assert.match(`${message} ${remedy}`, /Version \d+\.\d+\.\d+ or later is needed\. Update it with: npm install/);
    });
  }

  it("is not blamed for a flag of the user's own", async () => {
    const entry = { cli_cmd: ['claude'], provider_kind: 'claude', extra_args: ['--typo'] };
    const project = new FakeAgents({ agent: entry }).install(
      'claude',
      `echo "error: unknown option '--typo'" >&2; exit 1`,
    );
    assert.match((await project.call('agent')).failure.message, /unknown option '--typo'/);
  });
});
