import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { Checkpoints } from '../../src/core/workspace/checkpoints';
import { Store } from '../../src/core/workspace/store';
import { Project, until } from '../support/project';
import { chainOf, checkoutsOf, fails, holdAt, inWorktree, picture, succeeds } from '../support/tree';

const MB = 1 << 20;

function storeSize(project: Project) {
  const folder = project.path('.crewplane/checkpoints');
  const stats = fs.readdirSync(folder, { recursive: true }).map((name) => fs.statSync(`${folder}/${name}`));
  return stats.reduce((total, each) => total + (each.isFile() ? each.size : 0), 0);
}

describe('cleanup workspaces', () => {
  const clean = (project, ...flags) => succeeds(project, ['cleanup', 'workspaces', ...flags]);

  it('only lists without --yes, and stores the work that it removes', async () => {
    const project = new Project(inWorktree({ a: 'echo precious > untracked.txt; exit 1' }));
    project.git('config', 'commit.gpgsign', 'true');
    project.git('config', 'gpg.program', 'false');
    await fails(project, ['run'], /stays at/);
    const [kept] = checkoutsOf(project);
    assert.equal((await clean(project, '--yes', '--dry-run')).stdout, `failed  ${kept}\n`);
    for (const filter of [['--successful'], ['--older-than', '1h'], ['--run', 'other']])
      await clean(project, '--yes', ...filter);
    assert.deepEqual(checkoutsOf(project), [kept]);

    const [, commit] = /its work is commit (\w+)/.exec((await clean(project, '--yes', '--failed')).stdout);
    project.git('gc', '-q', '--prune=now');
    assert.equal(project.git('show', `${commit}:untracked.txt`), 'precious\n');
    assert.deepEqual([checkoutsOf(project), project.has(kept)], [[], false]);
  });

  it('names and copies what was written under an ignored name', async () => {
    const project = new Project({ '.gitignore': '*.local\n', ...inWorktree({ a: 'echo idea > a.local; exit 1' }) });
    await fails(project, ['run'], /stays at/);
    const [, copies] = /in no commit: a\.local\. Copies are in (.*)/.exec((await clean(project, '--yes')).stderr);
    assert.equal(project.read(`${copies}/a.local`), 'idea\n');
  });

  it('keeps a checkout whose work cannot be stored', async () => {
    const project = new Project(inWorktree({ a: 'git init -q nested; echo x > nested/x; exit 1' }));
    await fails(project, ['run'], /stays at/);
    assert.match((await clean(project, '--yes')).stdout, /^Kept /);
    assert.ok(project.has(`${checkoutsOf(project)[0]}/nested/x`));
  });

  it('spares a live run, and finds the orphan of a killed one', async () => {
    const project = new Project(inWorktree({ a: `echo x > x; ${holdAt('a')}` }));
    const run = project.start(['run']);
    await until(() => project.has('../a'));
    assert.match((await clean(project, '--yes')).stderr, /no checkouts/);
    run.child.kill('SIGKILL');
    await run.done;
    assert.match((await clean(project, '--yes', '--orphans')).stdout, /^Removed .* commit/);
  });

  it('refuses options that make no sense', async () => {
    for (const flags of [
      ['--older-than', 'soon'],
      ['--all-projects', '--failed'],
    ])
      assert.equal((await new Project().cli(['cleanup', 'workspaces', ...flags])).code, 2);
  });
});

describe('cleanup runs', () => {
  it('frees the checkpoints of removed runs, and leaves the others undoable and the next one working', async () => {
    const project = new Project({ 'a.txt': 'kept\n', ...chainOf({ a: 'echo "version $$" > version.txt' }) });
    const versions = [];
    for (let count = 0; count < 3; count++) {
      await succeeds(project, ['run', '--force']);
      versions.push({ files: picture(project.root), blob: project.git('hash-object', 'version.txt').trim() });
    }
    assert.match((await succeeds(project, ['cleanup', 'runs', '--keep', '1'])).stderr, /2 runs would be removed/);
    await succeeds(project, ['cleanup', 'runs', '--keep', '1', '--yes']);

    assert.equal(project.list('.crewplane/execution-results').length, 1);
    assert.throws(() => project.git('--git-dir=.crewplane/checkpoints', 'cat-file', '-e', versions[0].blob));
    await succeeds(project, ['undo', 'latest']);
    assert.deepEqual(picture(project.root), versions[1].files);
    await succeeds(project, ['cleanup', 'runs', '--keep', '0', '--yes']);
    await succeeds(project, ['run']);
    await succeeds(project, ['undo', 'latest']);
    assert.deepEqual(picture(project.root), versions[1].files);
  });

  it('keeps only the differences between versions of a large file, and frees it with the last run', async () => {
    const project = new Project(chainOf({ a: 'printf x >> data.bin' }));
    const data = randomBytes(6 * MB);
    project.write({ 'data.bin': data });
    for (let count = 0; count < 4; count++) await succeeds(project, ['run', '--force']);
    assert.ok(storeSize(project) < 7 * MB);
    await succeeds(project, ['undo']);
    assert.ok(fs.readFileSync(project.path('data.bin')).equals(Buffer.concat([data, Buffer.from('xxx')])));
    await succeeds(project, ['cleanup', 'runs', '--keep', '0', '--yes']);
    assert.ok(storeSize(project) < MB / 10);
  });

  it('leaves the checkpoints while a plan or a starting run has them open', async () => {
    const project = new Project({ 'a.txt': 'a' });
    const checkpoints = await Checkpoints.open(new Store(project.root));
    const { tree } = await checkpoints.take();
    assert.match((await succeeds(project, ['cleanup', 'runs', '--yes'])).stderr, /checkpoints are in use/);
    assert.equal((await checkpoints.store.list(tree)).length, 1);
    await checkpoints.close();
    await succeeds(project, ['cleanup', 'runs', '--yes']);
    await assert.rejects(checkpoints.store.list(tree));
  });

  it('spares a run that is under way', async () => {
    const project = new Project(chainOf({ a: holdAt('a') }));
    const run = project.start(['run']);
    await until(() => project.has('../a'));
    assert.match((await succeeds(project, ['cleanup', 'runs', '--keep', '0', '--yes'])).stderr, /Removed 0 runs/);
    project.write({ '../a.go': '' });
    assert.equal((await run.done).code, 0);
  });
});
