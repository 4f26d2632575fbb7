import assert from 'node:assert/strict';
import * as path from 'node:path';
import { GITHUB_TOKEN, PlanningProject, SAY_PLAN } from '../support/planning';
import { until } from '../support/project';

describe('crewdeck ask', () => {
  describe('the prompt', () => {
    const dryRun = (project, args, options = {}) => project.cli(['ask', '--dry-run', ...args], options);

    it('comes from words, -p, a file or stdin', async () => {
      const project = new PlanningProject({}, { 'request.md': 'From a file\n' });
      const results = await Promise.all([
        dryRun(project, ['two', '@words']),
        dryRun(project, ['dropped', '-p', 'given']),
        dryRun(project, ['-p', '@request.md']),
        dryRun(project, ['-p', '@-'], { input: 'piped\n' }),
        dryRun(project, [], { input: 'a ~~~~ run\n\n' }),
      ]);
      assert.deepEqual(
        results.map(({ stdout }) => stdout),
        ['two @words\n', 'given\n', 'From a file\n', 'piped\n', '~~~~~ stdin\na ~~~~ run\n~~~~~\n'],
      );
    });

    it('has its context in a fixed order, with untracked files and a failing command', async () => {
      const project = new PlanningProject({}, { 'x,y.ts': 'comma' });
      project.write({ 'staged.ts': 'is staged\n', 'new.ts': 'is untracked\n' });
      project.git('add', 'staged.ts');
      project.git('init', '-q', 'nested');
      project.install('pbpaste', '#!/bin/sh\nexit 1');
      project.install('xclip', '#!/bin/sh\necho "copied with $*"');
      const status = project.git('status', '--short');
      const flags = ['--with-git-log', '--with-git-status', '--with-git-staged', '--with-git-diff'];
      const command = 'echo out; echo err >&2; exit 4';
      const { stdout } = await dryRun(
        project,
        ['--paste', '--with-cmd', command, '--with-file', 'x,y.ts', ...flags, 'Why?'],
        { input: 'in' },
      );
      assert.deepEqual(stdout.match(/(?<=^~~~ ).*/gm), [
        'stdin',
        'git diff',
        'git diff --staged',
        'git status',
        'git log',
        'file: x,y.ts',
        `$ ${command}`,
        'clipboard',
      ]);
      assert.match(
        stdout,
        /\+is untracked.*\+is staged.*out\n\[stderr\]\nerr\n\[Exit code 4\].*copied with -selection clipboard -o/s,
      );
      assert.equal(project.git('status', '--short'), status);
    });

    it('has an empty log before the first commit, and no diff outside Git', async () => {
      const project = new PlanningProject({}, {}, { git: false });
      assert.match((await dryRun(project, ['--with-git-diff'])).stderr, /needs a Git repository/);
      project.git('init', '-q');
      const { code, stdout, stderr } = await dryRun(project, ['--with-git-log', '--with-git-diff']);
      assert.equal(code, 0);
      assert.match(stdout, /\+old/);
      assert.match(stderr, /'git log' is empty/);
    });

    it('has all that a branch changed', async () => {
      const project = new PlanningProject();
      project.git('checkout', '-qb', 'feature');
      project.write({ 'a.ts': 'committed\n' });
      project.commit();
      project.write({ 'b.ts': 'not yet\n' });
      assert.match((await dryRun(project, ['--with-git-branch'])).stdout, /\+committed.*\+not yet/s);
    });

    it('says why the clipboard cannot be read', async () => {
      const project = new PlanningProject();
      for (const name of ['pbpaste', 'wl-paste', 'xclip', 'xsel'])
        project.install(name, '#!/bin/sh\necho no display >&2; exit 1');
      const { code, stderr } = await dryRun(project, ['--paste'], { env: { PATH: project.path('../bin') } });
      assert.equal(code, 1);
      assert.match(stderr, /xsel: no display/);
    });

    it('reaches the agent whole and without secrets, whose files are named', async () => {
      const filler = 'const line = 1;\n'.repeat(20_000);
      const project = new PlanningProject(
        { keep: 'cat >"$OUTSIDE/prompt"; echo ok' },
        { 'request.md': `Use ${GITHUB_TOKEN}` },
      );
      project.write({ 'big.ts': filler, 'keys.ts': `send('${GITHUB_TOKEN}', 'zq81-fake-77-x');\n` });
      const { stderr } = await project.cli(['ask', '--agent', 'keep', '-p', '@request.md', '--with-git-diff'], {
        env: { MY_TOKEN: 'zq81-fake-77-x' },
      });
      assert.match(stderr, /Secrets were masked in: request\.md, keys\.ts\./);
      const prompt = project.read('../prompt');
      assert.match(prompt, /^Use \[masked\].*send\('\[masked\]', '\[masked\]'\)/s);
      assert.equal(prompt.match(/const line/g).length, 20_000);
    });

    it('is refused above 16 MB', async () => {
      const project = new PlanningProject({}, { '../big': 'x'.repeat(9 * 2 ** 20) });
      const { code, stdout, stderr } = await dryRun(project, ['--with-file', '../big', '--with-file', '../big']);
      assert.deepEqual([code, stdout], [1, '']);
      assert.match(stderr, /is 18 MB; the limit is 16 MB/);
    });

    it('is estimated with no agent', async () => {
      const { stdout } = await new PlanningProject().cli(['ask', '--estimate', '😀'.repeat(4000)]);
      assert.match(stdout, /^Characters: 4000\nLines: 1\nTokens: about 1000\nInput cost: \$0\.0010 at \$1 /);
    });

    it('is not sent after Ctrl-C in a command', async () => {
      const project = new PlanningProject();
      const { child, done } = project.start(['ask', '--agent', 'claude', '--with-cmd', 'touch ../began; sleep 600']);
      await until(() => project.has('../began'));
      child.kill('SIGINT');
      assert.deepEqual([(await done).code, project.calls], [130, []]);
    });
  });

  describe('the reply', () => {
    it('goes to stdout, and what the agent does to stderr', async () => {
      const project = new PlanningProject();
      const ask = (...flags) => project.cli(['ask', '--agent', 'claude', ...flags, 'Hi']);
      const loud = await ask();
      assert.equal(loud.stdout, 'Claude answers.\n');
      assert.match(loud.stderr, /^\[agent: claude\]\n\[thinking\] Let me ponder\.\n\[tool\] Read a\.ts\n\[done\]/);
      assert.deepEqual(await ask('-q', '--show-thinking', '--no-stream'), {
        code: 0,
        stdout: 'Let me ponder.\nClaude answers.\n',
        stderr: '',
      });
    });

    it('is styled on request, saved plain, and cannot steer the terminal', async () => {
      const project = new PlanningProject({ fancy: "cat >/dev/null; printf '# Title\\n**bold** \\033]0;x\\007'" });
      const { stdout } = await project.cli(['ask', '--agent', 'fancy', '--markdown', '--save', '../out/reply.md', 'x']);
      assert.ok(stdout.includes('\u001b[1mbold\u001b[22m ]0;x\n'));
      assert.match(project.read('../out/reply.md'), /^# Title\n\*\*bold\*\*/);
      const plain = await project.cli(['ask', '--agent', 'fancy', '--markdown', '--no-color', 'x']);
      assert.equal(plain.stdout, '# Title\n**bold** ]0;x\n');
    });

    for (const command of ['ask', 'plan']) {
      it(`of ${command} ends at --timeout, and then replaces no saved file`, async () => {
        const project = new PlanningProject({ slow: 'echo half; exec sleep 600' }, { 'reply.md': 'earlier' });
        const { code, stderr } = await project.cli([
          command,
          '--agent',
          'slow',
          '--timeout',
          '0.3',
          '--save',
          'reply.md',
          'x',
        ]);
        assert.equal(code, 1);
        assert.match(stderr, /\[error\] Timed out\. Raise --timeout/);
        assert.equal(project.read('reply.md'), 'earlier');
      });
    }
  });

  it('may edit, takes the prompt as text, and can be undone', async () => {
    const project = new PlanningProject({ editor: 'cat >a.ts; echo done' });
    const prompt = '{{env:HOME}} $(touch x)';
    const { stderr } = await project.cli(['ask', prompt], { env: { CREWDECK_AGENT: 'editor' } });
    assert.equal(project.read('a.ts').trim(), prompt);
    await project.cli(['undo', /crewdeck undo (\S+)'/.exec(stderr)[1]]);
    assert.equal(project.read('a.ts'), 'old\n');
  });

  it('guards a prompt that starts with [plan-mode]', async () => {
    const project = new PlanningProject({ editor: `cat >a.ts; ${SAY_PLAN}` });
    assert.equal((await project.cli(['ask', '--agent', 'editor', '[plan-mode] x'])).code, 0);
    assert.equal(project.read('a.ts'), 'old\n');
  });

  it("keeps the editor's ELECTRON_RUN_AS_NODE from agents", async () => {
    const project = new PlanningProject({ env: 'cat >/dev/null; echo "[$ELECTRON_RUN_AS_NODE]"' });
    const { stdout } = await project.cli(['ask', '--agent', 'env', 'x'], { env: { ELECTRON_RUN_AS_NODE: '1' } });
    assert.equal(stdout, '[]\n');
  });

  describe('--agents', () => {
    it('asks each once, together and read-only, and a failure costs only its own reply', async () => {
      const meet = (own, other) =>
        `cat >/dev/null; echo >>"$OUTSIDE/${own}"; until [ -e "$OUTSIDE/${other}" ]; do sleep 0.05; done`;
      const project = new PlanningProject({
        a: `${meet('a', 'b')}; echo x >a.ts; echo first`,
        b: `${meet('b', 'a')}; echo half; exit 1`,
      });
      const { code, stdout, stderr } = await project.cli(['ask', '--agents', 'b, a,b', '--save', '../all.md', 'x']);
      assert.deepEqual([code, stdout], [1, '=== a ===\nfirst\n\n=== b ===\nhalf\n\n']);
      assert.match(stderr, /a wrote in its throwaway copy.*\[error\] b: /s);
      assert.equal(project.read('../all.md'), '=== a ===\nfirst\n\n=== b ===\nhalf\n');
      assert.deepEqual([project.read('a.ts'), project.read('../b')], ['old\n', '\n']);
    });

    it('saves a plan of each', async () => {
      const project = new PlanningProject();
      assert.equal((await project.cli(['plan', '--agents', 'mock,claude', 'x'])).code, 0);
      assert.deepEqual(project.plans.map((text) => /agent: (.*)/.exec(text)[1]).sort(), ['claude', 'mock']);
    });
  });

  it('offers the agents that it finds on a terminal', async () => {
    const project = new PlanningProject();
    const terminal = project.terminal(['ask', 'Hi']);
    await terminal.sees('Which agent?');
    await terminal.type('claude\r', 'the default?');
    await terminal.type('y\r', 'Claude answers.');
    assert.equal(await terminal.exited, 0);
    assert.match(project.read(path.join(project.home, '.config/crewdeck/settings.json')), /"defaultAgent": "claude"/);
  });
});
