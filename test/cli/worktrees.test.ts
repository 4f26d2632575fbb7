import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { config, MAIN, Project, stage, workflow } from '../support/project';
import { afterRun, checkoutsOf, fails, inWorktree, picture, succeeds, WORKSPACE } from '../support/tree';

const BRANCHED = { create_branch: true, branch_name: 'result' };
const verdict = (major, word) =>
  `printf '## Major Issues\\n${major}\\n\\n## Minor Issues\\nNone\\n\\n## Nitpicks\\nNone\\n\\n---\\nVERDICT: ${word}\\n'`;
const resultOf = (project, name) =>
  project.read(`.crewplane/execution-results/${project.list('.crewplane/execution-results').at(-1)}/${name}`);

describe('a worktree', () => {
  it('carries edits from stage to stage in an ordinary repository, despite hooks and failing signatures', async () => {
    const scripts = {
      a: '[ -e node_modules/ready ]; echo a >> a.txt; echo "*.tmp" >> sub/.gitattributes',
      b: 'cp a.txt b.txt; chmod +x b.txt',
    };
    const files = {
      '.gitattributes': '* text=auto\n',
      '.gitignore': 'node_modules\n',
      'a.txt': 'base\r\n',
      'sub/x': '',
    };
    const setup_profiles = {
      deps: {
        run: [
          ['mkdir', 'node_modules'],
          ['touch', 'node_modules/ready'],
        ],
      },
    };
    const project = new Project({
      ...files,
      ...inWorktree(scripts, { ...BRANCHED, setup_profile: 'deps' }, { setup_profiles }),
    });
    project.git('config', 'commit.gpgsign', 'true');
    project.git('config', 'gpg.program', 'false');
    for (const hook of ['pre-commit', 'post-checkout', 'post-index-change', 'reference-transaction'])
      fs.writeFileSync(project.path(`.git/hooks/${hook}`), '#!/bin/sh\ntouch "$OUTSIDE/hook"; exit 1\n', {
        mode: 0o755,
      });
    const before = picture(project.root);

    assert.match((await succeeds(project, ['run'])).stderr, /Branch export fulfillment: created 'result'/);
    assert.ok(!project.has('../hook'));
    assert.deepEqual(picture(project.root), before);
    assert.deepEqual(checkoutsOf(project), []);
    assert.equal(project.git('show', 'result:b.txt'), 'base\na\n');
    assert.equal((await succeeds(project, ['diff', 'latest', 'b', '--name-only'])).stdout, 'b.txt\n');

    fs.rmSync(project.path('.git/hooks'), { recursive: true });
    project.git('branch', '-D', 'result');
    project.git('gc', '-q', '--prune=now');
    assert.match((await succeeds(project, ['run'])).stderr, /created 'result'.*Identical context/s);
    project.git('branch', '-f', 'result', 'HEAD');
    await fails(project, ['run'], /'result' already exists at another commit/);
  });

  it('can be applied to the project, all or nothing, and undone', async () => {
    const files = inWorktree({ a: "echo a >> a.txt; printf '\\0\\377' > new.bin", b: 'rm gone.txt' });
    const all = Object.entries({ 'a.txt': 'base\n', 'gone.txt': 'x', ...files });
    const project = new Project(Object.fromEntries(all.map(([name, text]) => [`app/${name}`, text])));
    const options = { cwd: project.path('app') };
    const before = picture(project.root);
    await succeeds(project, ['run'], options);
    assert.match((await succeeds(project, ['undo', 'latest'], options)).stderr, /a, b are in a worktree/);
    project.write({ 'app/new.bin': 'mine' });
    await fails(project, ['apply', 'latest', 'b'], /Nothing was applied.*new.bin/, options);
    fs.rmSync(project.path('app/new.bin'));
    assert.deepEqual(picture(project.root), before);
    assert.equal((await succeeds(project, ['apply', 'latest', 'b'], options)).stdout, 'a.txt\ngone.txt\nnew.bin\n');
    assert.deepEqual([project.read('app/a.txt'), project.list('app')], ['base\na\n', ['a.txt', 'new.bin']]);
    await succeeds(project, ['undo', 'latest', 'b'], options);
    assert.deepEqual(picture(project.root), before);
  });

  it("runs a review loop on the candidate, reads file tokens from it, and drops the reviewer's edits", async () => {
    const agents = {
      maker: 'cat >/dev/null; echo more >> notes.txt; echo "Version $(wc -l < notes.txt)"',
      critic: `cat > "$OUTSIDE/seen"; touch scribble; if [ $(wc -l < notes.txt) = 3 ]; then ${verdict('None', 'NO_FINDINGS')}; else ${verdict('- Add more', 'CHANGES_REQUESTED')}; fi`,
    };
    const loop = stage('loop', ['maker', { provider: 'critic', role: 'reviewer' }], { depth: 2 });
    const project = new Project({ 'notes.txt': 'base\n', '.crewplane/config.yml': config(agents, WORKSPACE) });
    fs.symlinkSync('notes.txt', project.path('link.txt'));
    const worktrees = { work: { kind: 'worktree', ...BRANCHED } };
    project.write({ [MAIN]: workflow([loop], { loop: 'Notes: {{file:link.txt}}' }, { worktrees }) });
    project.commit();
    await succeeds(project, ['run']);
    assert.match(project.read('../seen'), /Notes: base\nmore\nmore\n/);
    assert.equal(project.git('diff', '--name-only', 'main', 'result'), 'notes.txt\n');
    assert.deepEqual(checkoutsOf(project), []);
  });

  it('is apart from a snapshot, which sees no edits and keeps none', async () => {
    const agents = { edit: 'cat >/dev/null; echo edited > a.txt; echo ok', look: 'cat - a.txt; echo x > junk.md' };
    const nodes = [
      stage('a', ['edit'], { worktree: 'work' }),
      stage('b', ['look'], { worktree: 'view', needs: ['a'] }),
    ];
    const worktrees = { work: { kind: 'worktree' }, view: { kind: 'snapshot' } };
    const files = { [MAIN]: workflow(nodes, {}, { worktrees }), '.crewplane/config.yml': config(agents, WORKSPACE) };
    const project = new Project({ 'a.txt': 'base\n', ...files });
    await succeeds(project, ['run']);
    assert.match(resultOf(project, 'b-result.md'), /base.*\[look_executor_0\/junk.md\]/s);
    assert.deepEqual([project.list('.'), checkoutsOf(project)], [['a.txt'], []]);
  });

  it('keeps the checkout of a failed call, and resumes from the last result', async () => {
    const scripts = { a: 'echo a >> "$OUTSIDE/calls"; echo a > a.txt', b: 'echo b > b.txt; [ -e "$OUTSIDE/mended" ]' };
    const project = new Project(inWorktree(scripts, BRANCHED));
    const { stderr } = await fails(project, ['run'], /checkout stays at/);
    const [kept] = checkoutsOf(project);
    assert.ok(stderr.includes(kept) && project.has(`${kept}/b.txt`));
    project.write({ '../mended': '' });
    await succeeds(project, ['run']);
    assert.equal(project.read('../calls'), 'a\n');
    assert.equal(project.git('diff', '--name-only', 'main', 'result'), 'a.txt\nb.txt\n');
  });

  it('is reset for a retry, once its work is stored', async () => {
    const script =
      'cat >/dev/null; [ -e "$OUTSIDE/tried" ] || { touch "$OUTSIDE/tried" first; exit 9; }; touch second; echo ok';
    const agent = { cli_cmd: ['sh', '-c', script], max_retries: 1, retry_on_exit_codes: [9], retry_delay_seconds: 0 };
    const project = new Project({
      ...inWorktree({ a: '' }, BRANCHED),
      '.crewplane/config.yml': config({ a: agent }, WORKSPACE),
    });
    await succeeds(project, ['run']);
    assert.equal(project.git('diff', '--name-only', 'main', 'result'), 'second\n');
    assert.match(project.git('log', '--glob=refs/crewdeck', '--name-only'), /^first$/m);
  });

  it('stays where a commit cannot hold all of its work', async () => {
    const scripts = {
      hides: 'echo secret.txt > .gitignore; echo x > secret.txt',
      nests: 'git init -q nested; echo x > nested/x',
      submodule: 'echo x > sub/x',
    };
    const project = new Project(inWorktree(scripts));
    project.git('-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', new Project().root, 'sub');
    project.commit();
    assert.match((await succeeds(project, ['run'])).stderr, /files that Git could not store/);
    assert.equal(checkoutsOf(project).length, 3);
  });

  it("has the project's submodules, nested ones too, without fetching them", async () => {
    const add = (project, library, name) => {
      project.git('-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', library.root, name);
      project.commit();
    };
    const [inner, library] = [new Project({ 'deep.txt': 'deep\n' }), new Project({ 'lib.txt': 'lib\n' })];
    const project = new Project(inWorktree({ a: 'cat lib/lib.txt lib/inner/deep.txt > seen.txt' }, BRANCHED));
    add(library, inner, 'inner');
    add(project, library, 'lib');
    add(project, inner, 'unused');
    project.git('-c', 'protocol.file.allow=always', 'submodule', 'update', '-q', '--init', '--recursive');
    project.git('submodule', 'deinit', '-q', 'unused');
    for (const each of [inner, library]) fs.rmSync(each.root, { recursive: true });
    assert.match((await succeeds(project, ['run'])).stderr, /the checkout lacks them: unused\./);
    assert.equal(project.git('show', 'result:seen.txt'), 'lib\ndeep\n');
    assert.equal(project.git('diff', '--name-only', 'main', 'result'), 'seen.txt\n');
    assert.deepEqual([checkoutsOf(project), project.git('status', '--porcelain')], [[], '']);
  });

  it('names and copies what an agent wrote under an ignored name, but not what tools or set-up made', async () => {
    const setup_profiles = { deps: { run: [['sh', '-c', 'mkdir -p src/build; touch src/build/generated.ts']] } };
    const a =
      'echo plan > src/build/plan.ts; mkdir -p build node_modules; touch node_modules/x; cd build; touch $(seq 150)';
    const files = inWorktree({ a }, { setup_profile: 'deps' }, { setup_profiles });
    const project = new Project({ '.gitignore': 'build/\nnode_modules/\n', ...files });
    const { stderr } = await succeeds(project, ['run']);
    const [, named, copies] = /in no commit: (.*)\. Copies are in (.*)/.exec(stderr);
    assert.equal(named, 'build/ (too large to copy), src/build/plan.ts');
    assert.deepEqual(Object.keys(picture(copies)), ['src/build/plan.ts']);
    assert.deepEqual(checkoutsOf(project), []);
  });

  it('fails a call that commits, or that breaks its checkout, and touches no repository above it', async () => {
    for (const script of ['git -c user.name=a -c user.email=a@b commit -q --allow-empty -m x', 'rm .git']) {
      const project = new Project(inWorktree({ a: `echo x > x; ${script}` }));
      project.git('init', '-q', project.home);
      project.git('-C', project.home, 'commit', '-q', '--allow-empty', '-m', 'Home');
      const home = picture(project.path('../home/.git'));
      const { stderr } = await fails(project, ['run'], /moved HEAD|not a git repository/);
      assert.ok(project.has(`${/stays at (.*)/.exec(stderr)[1]}/x`));
      await succeeds(project, ['cleanup', 'workspaces', '--yes']);
      assert.deepEqual(picture(project.path('../home/.git')), home);
    }
  });

  it('reports a setup that fails, without its secrets', async () => {
    const setup_profiles = { deps: { run: [['sh', '-c', 'echo "bad $MY_TOKEN" >&2; exit 3']] } };
    const project = new Project(inWorktree({ a: '' }, { setup_profile: 'deps' }, { setup_profiles }));
    await fails(project, ['run'], /setup command.*Exit code 3: bad \[masked\]/, {
      env: { MY_TOKEN: 'zq81-fake-77-value' },
    });
    assert.ok(!project.has('../a.prompt'));
  });

  it('needs a commit and a clean start', async () => {
    await fails(new Project(inWorktree({ a: '' }), { git: false }), ['run'], /need a Git repository with a commit/);
    const project = new Project({ 'a.txt': 'a', ...inWorktree({ a: '[ ! -e loose.txt ]' }) });
    project.write({ 'loose.txt': '' });
    await fails(project, ['run'], /lacks loose.txt/);
    project.write(inWorktree({ a: '[ ! -e loose.txt ]' }, {}, { clean_start: 'tracked_only' }));
    assert.match((await succeeds(project, ['run'])).stderr, /leave out 1 untracked file/);
    project.write({ 'a.txt': 'b' });
    await fails(project, ['run'], /lacks your changes to a.txt/);
  });

  it('gives each instance of a foreach its own branch', async () => {
    const child = workflow(
      [{ id: 'item', mode: 'input', source: '{{file:item.txt}}' }, stage('fix', ['fix'], { needs: ['item'] })],
      { fix: '{{item.output}}' },
      { name: 'Child', inputs: { item: 'item' }, worktrees: { work: { kind: 'worktree', create_branch: true } } },
    );
    const each = {
      id: 'each',
      mode: 'foreach',
      items: [{ name: 'one' }, { name: 'two' }],
      workflow: 'parts/child.task.md',
      item_input: 'item',
    };
    const project = new Project({
      [MAIN]: workflow([each]),
      '.crewplane/workflows/parts/child.task.md': child,
      '.crewplane/config.yml': config({ fix: 'cat > item.txt; echo ok' }, { ...WORKSPACE, max_concurrent_nodes: 2 }),
    });
    await succeeds(project, ['run']);
    const branches = project.git('branch', '--list', '--format=%(refname:short)', 'crewplane/*').trim().split('\n');
    assert.deepEqual(
      branches.map((branch) => /one|two/.exec(project.git('show', `${branch}:item.txt`))[0]),
      ['one', 'two'],
    );
    assert.equal((await succeeds(project, ['run'])).stderr.match(/fulfillment: verified/g).length, 2);
  });
});

describe('generated files', () => {
  const script = `mkdir -p out; for name in linked.md 'with space.md' bare.csv unlisted.md; do echo x > "out/$name"; done
    echo "key $MY_TOKEN" > top.txt; ln -s ../old.md out/link.md; echo x > ../outside.md
    printf '### generated FILES\\n- [a](out/linked.md)\\n- [b](out/with%%20space.md)\\n- out/bare.csv\\n'
    printf -- '- \`top.txt\` \`old.md\` out/link.md ../outside.md\\n# Next\\nout/unlisted.md\\n'`;

  it('are those that the answer lists and that changed, with secrets masked', async () => {
    const { project } = await afterRun({ 'old.md': 'old' }, { a: script }, { env: { MY_TOKEN: 'zq81-fake-77-value' } });
    const listed = Array.from(resultOf(project, 'a-result.md').matchAll(/\[a_executor_0\/(.*)\]/g), ([, name]) => name);
    assert.deepEqual(listed, ['out/bare.csv', 'out/linked.md', 'out/with space.md', 'top.txt']);
    assert.equal(resultOf(project, 'generated-files/a/a_executor_0/top.txt'), 'key [masked]\n');
  });

  it('are not kept outside Git', async () => {
    const { project } = await afterRun({}, { a: script }, { git: false });
    assert.doesNotMatch(resultOf(project, 'a-result.md'), /generated-files/);
  });

  it('are at most 100 a call, with a warning', async () => {
    const project = new Project(inWorktree({ a: 'for n in $(seq 101); do echo x > $n.txt; done' }));
    assert.match((await succeeds(project, ['run'])).stderr, /Too many or too large/);
    assert.equal(resultOf(project, 'a-result.md').match(/^- \[/gm).length, 100);
  });
});
