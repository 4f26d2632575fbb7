import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { commandRules } from '../../../src/core/agents/adapters/commands';
import { unwrapShim } from '../../../src/core/process/find';
import { core, FakeAgents } from './fakes';

async function start(entry, call = {}, program = entry.cli_cmd[0]) {
  const project = new FakeAgents({ agent: entry }).install(program, 'echo done');
  const result = await project.call('agent', call);
  return { ...project.started, result, project };
}

describe("a config entry's command line", () => {
  const common = { default_model: 'm', extra_args: ['--extra'] };
  for (const [kind, cli_cmd, more, expected] of [
    ['generic', ['tool', 'a b'], { model_arg: '-M', prompt_transport_arg: '-' }, 'a b|-M|m|--extra|-'],
    ['generic', ['tool'], { model_arg: null }, '--extra'],
    [
      'claude',
      ['claude'],
      { model_arg: '-M' },
      '--model|m|--effort|high|--extra|-p|--output-format|stream-json|--verbose|--include-partial-messages',
    ],
    [
      'codex',
      ['codex', 'exec'],
      { prompt_transport_arg: '-' },
      'exec|--model|m|--config|model_reasoning_effort="high"|--extra|--json|--output-last-message|FILE|-',
    ],
    ['gemini', ['gemini'], {}, '--model|m|--extra|--output-format|stream-json'],
    ['kilo', ['kilo', 'run'], {}, 'run|--model|m|--variant|high|--extra|--format|json'],
    ['pi', ['pi'], {}, '--model|m|--thinking|high|--extra|--print|--mode|json|--no-session|--approve'],
    [
      'deepseek',
      ['dsh', '--profile', 'headless'],
      { prompt_transport: 'argv', prompt_transport_arg: '--', default_model: null, extra_args: [] },
      '--profile|headless|--|--|Hello',
    ],
  ]) {
    it(`of kind ${kind} is ${expected}`, async () => {
      const { args, stdin } = await start({ cli_cmd, provider_kind: kind, ...common, ...more }, { effort: 'high' });
      assert.equal(args.join('|').replace(/[^|]+answer\.md/, 'FILE'), expected);
      assert.equal(stdin, kind === 'deepseek' ? '' : 'Hello');
    });
  }

  it('takes its variables from `environment` and from a leading env', async () => {
    const entry = { cli_cmd: ['env', 'A=1=2', 'tool', 'x'], environment: { B: 'b' } };
    const { args, env } = await start(entry, {}, 'tool');
    assert.deepEqual([args, env.A, env.B], [['x'], '1=2', 'b']);
  });

  it('keeps only program, model and environment for a read-only call', async () => {
    const bypass = { provider_kind: 'claude', default_model: 'm', extra_args: ['--dangerously-skip-permissions'] };
    const { args } = await start({ cli_cmd: ['claude', '--bare'], ...bypass }, { access: 'read-only' });
    assert.match(args.join(' '), /--strict-mcp-config --tools Read,Grep,Glob .* --model m$/);
    assert.doesNotMatch(args.join(' '), /bare|dangerously/);
  });

  it('counts as guarded only where the flags hold and reach the CLI itself', () => {
    const commands = { own: 'claude', absolute: '/opt/claude', wrapper: 'sh', local: 'bin/claude' };
    const entries = Object.entries(commands).map(([name, program]) => [
      name,
      { cli_cmd: [program], provider_kind: 'claude' },
    ]);
    const agents = new FakeAgents(Object.fromEntries(entries)).open().agents;
    const unguarded = agents.names.filter((name) => !core.isGuarded(agents.get(name)));
    assert.deepEqual(unguarded, ['wrapper', 'local', 'copilot', 'deepseek', 'crewship']);
  });

  it("drops Copilot's bypass flags for a read-only call, although that runs in a copy", async () => {
    const entry = { cli_cmd: ['copilot'], provider_kind: 'copilot', extra_args: ['--allow-all-tools'] };
    const { args, env } = await start(
      { ...entry, environment: { COPILOT_ALLOW_ALL: 'true' } },
      { access: 'read-only' },
    );
    assert.ok(args.includes('--deny-tool=write') && !args.includes('--allow-all-tools'));
    assert.equal(env.COPILOT_ALLOW_ALL, undefined);
  });
});

describe('prompt transport', () => {
  const argv = { cli_cmd: ['tool'], prompt_transport: 'argv', prompt_transport_arg: '-p' };

  it('carries 300 kB on stdin', async () => {
    const prompt = 'é日😀 $(touch x)\n'.repeat(15_000);
    assert.equal((await start({ cli_cmd: ['tool'] }, { prompt })).stdin, prompt);
  });

  it('bears a program that never reads its prompt', async () => {
    const { answer } = await new FakeAgents({ deaf: 'echo done' }).call('deaf', { prompt: 'x'.repeat(2_000_000) });
    assert.equal(answer, 'done\n');
  });

  it('passes an argument as it is, and closes stdin', async () => {
    const prompt = `a&b "c" %PATH% $(touch x) it's\n`;
    const { args, stdin } = await start(argv, { prompt });
    assert.deepEqual([args, stdin], [['-p', prompt], '']);
  });

  it('explains what no argument can hold', async () => {
    const project = new FakeAgents({ agent: argv }).install('tool', 'echo done');
    const failure = async (prompt: string) => (await project.call('agent', { prompt })).failure.message;
    assert.match(await failure('x'.repeat(2_000_000)), /too long to pass as an argument.*prompt_transport: stdin/);
    assert.match(await failure('a\0b'), /NUL byte/);
  });
});

describe('built-in agents', () => {
  const PROGRAMS = { claude: '', codex: '', gemini: '', copilot: '', opencode: '', kilo: '', pi: '', deepseek: 'dsh' };

  it('never bypass permissions', async () => {
    for (const [name, program] of Object.entries(PROGRAMS)) {
      const project = new FakeAgents().install(program || name, '');
      await project.call(name);
      assert.doesNotMatch(project.started.args.join(' '), /dangerous|yolo|bypass|allow-all|--auto\b/i, name);
    }
  });

  it("leave Claude's attachments on unless the prompt names a file", async () => {
    const project = new FakeAgents().install('claude', '');
    project.write({ 'src/a.ts': '' });
    for (const [prompt, switched] of [
      ['@@ -1 +1 @@ @Override me@src.com', undefined],
      ['see @src/a.ts.', '1'],
      ['see @~/notes', '1'],
      ['see @nowhere/../../x', '1'],
    ]) {
      await project.call('claude', { prompt });
      assert.equal(project.started.env.CLAUDE_CODE_DISABLE_ATTACHMENTS, switched, prompt);
    }
  });

  it('escape for Gemini only the mentions that it would resolve', async () => {
    const project = new FakeAgents().install('gemini', '');
    project.write({ 'src/cart.test.ts': '' });
    await project.call('gemini', { prompt: '@@ -1 +1 @@ @Override @Test @src/cart.test.ts:3 "@scope/name"' });
    const [text, , note] = project.started.stdin.split('\n');
    assert.equal(text, '@@ -1 +1 @@ @Override \\@Test \\@src/cart.test.ts:3 "@scope/name"');
    assert.match(note, /backslash/);
  });

  it('are allowed each part of an allowed line, and nothing inside its quotes', () => {
    const line = `cd app && git commit -m "a; b | c" 2>&1 | tail`;
    const commit = 'git commit -m "a; b | c"';
    assert.deepEqual(commandRules([line]), [line, 'cd app', `${commit} 2>&1`, 'tail', commit]);
  });

  it('lack the variables that the user withholds, and name those that would be billed', async () => {
    const project = new FakeAgents().install('claude', '');
    project.env.ANTHROPIC_API_KEY = 'fake-key-value-1';
    const consent = core.consentFor(project.open(), ['claude']);
    assert.deepEqual(consent.billing, ['ANTHROPIC_API_KEY']);
    assert.doesNotMatch(JSON.stringify(consent), /fake-key/);
    project.write({ '../home/.config/crewdeck/settings.json': '{"withheldVariables": ["ANTHROPIC_API_KEY"]}' });
    project.env.XDG_CONFIG_HOME = project.path('../home/.config');
    await project.call('claude');
    assert.equal(project.started.env.ANTHROPIC_API_KEY, undefined);
    assert.notEqual(consent.digest, consent.digestWithoutBilling);
    assert.equal(core.consentFor(project.open(), ['claude']).digest, consent.digestWithoutBilling);
  });
});

describe('consent', () => {
  it('shows commands and bypass flags without their secrets, and is not needed for the mock', () => {
    const agents = new FakeAgents({
      bold: { cli_cmd: ['tool', '--token=hunter2-hunter2'], extra_args: ['--yolo'] },
    }).open();
    const { commands, bypasses } = core.consentFor(agents, ['bold', 'mock']);
    assert.match(commands.join(), /^Agent bold: tool .*--token.* --yolo$/);
    assert.doesNotMatch(commands.join(), /hunter2/);
    assert.deepEqual(bypasses, ['--yolo']);
    assert.equal(core.consentFor(agents, ['mock']), undefined);
  });
});

describe('finding a program', () => {
  it('looks in the newest nvm folder, which also gives the program its node', async () => {
    const project = new FakeAgents({ agent: { cli_cmd: ['nvm-tool'] } });
    project.env.PATH = project.bin;
    for (const version of ['v9.0.0', 'v22.1.0']) {
      const folder = path.join(project.home, '.nvm/versions/node', version, 'bin');
      fs.mkdirSync(folder, { recursive: true });
      fs.writeFileSync(path.join(folder, 'node'), `#!/bin/sh\necho ${version}`, { mode: 0o755 });
      fs.writeFileSync(path.join(folder, 'nvm-tool'), '#!/usr/bin/env node\n', { mode: 0o755 });
    }
    assert.equal((await project.call('agent')).answer, 'v22.1.0\n');
  });

  it("prefers the user's setting, and says what to do when nothing is there", async () => {
    const project = new FakeAgents({ gone: { cli_cmd: ['no-such-claude'], provider_kind: 'claude' } });
    project.install('elsewhere', 'echo found').preferences.agentPaths = { deepseek: '../bin/elsewhere', pi: '/no/pi' };
    assert.equal((await project.call('deepseek')).answer, 'found\n');
    assert.match((await project.call('pi')).failure.remedy, /agentPaths/);
    const { code, message, remedy } = (await project.call('gone')).failure;
    assert.equal(code, 'not_installed');
    assert.match(message, /not found in PATH, nor where npm, nvm/);
    assert.match(remedy, /npm install -g @anthropic-ai\/claude-code/);
  });

  it('starts what a .cmd shim would start, so that cmd.exe never sees an argument', () => {
    const project = new FakeAgents();
    project.write({
      'my tools/script.cmd':
        'IF EXIST "%dp0%\\node.exe" (\r\n  SET "_prog=%dp0%\\node.exe"\r\n)\r\n"%_prog%"  "%dp0%\\node_modules\\a\\cli.js" %*\r\n',
      'my tools/native.cmd': '@"%~dp0\\..\\a\\agent.exe"   %*\r\n',
      'my tools/own.cmd': 'echo %*\r\n',
    });
    const unwrap = (name: string) => unwrapShim(project.path(`my tools/${name}.cmd`));
    assert.deepEqual(unwrap('script'), ['node', project.path('my tools/node_modules/a/cli.js')]);
    assert.deepEqual(unwrap('native'), [project.path('a/agent.exe')]);
    assert.deepEqual(unwrap('own'), [project.path('my tools/own.cmd')]);
  });

  it('gives no prompt to a batch file as an argument', async () => {
    const entry = { cli_cmd: ['own.cmd'], prompt_transport: 'argv', prompt_transport_arg: '-p' };
    const project = new FakeAgents({ agent: entry }).install('own.cmd', '');
    assert.match((await project.call('agent')).failure.message, /batch file/);
    assert.ok(!project.has('../starts'));
  });
});
