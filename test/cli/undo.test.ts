import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { findRun } from '../../src/core/records/history';
import { announceSaves } from '../../src/core/records/saves';
import { undoChanges } from '../../src/core/run/changes/undo';
import { MAIN, Project, scratchFolder, until, workflow } from '../support/project';
import { afterRun, chainOf, fails, holdAt, picture, succeeds } from '../support/tree';

const LINES = 'one\ntwo\nthree\nfour\nfive\n';
const names = async (project, ...stage) =>
  (await succeeds(project, ['diff', 'latest', ...stage, '--name-only'])).stdout.split('\n').filter(Boolean);

describe('diff, undo and redo', () => {
  for (const git of [true, false]) {
    it(`restore bytes, modes, links and swapped files and folders ${git ? 'after git gc' : 'outside Git'}`, async () => {
      const script = `printf 'a\\nb\\n' > dos.txt; printf '\\0\\377' > image.bin; rm loose.txt private.pem tool.sh link
        chmod +x plain.sh; ln -s /nowhere link; mkdir -p new/deep; echo x > 'new/deep/é *'
        rm was-file; mkdir was-file; echo x > was-file/x; rm -r was-folder; echo x > was-folder; rm -r linked; ln -s .. linked`;
      const files = {
        '.gitattributes': '* text=auto\n',
        'dos.txt': 'a\r\nb\r\n',
        'image.bin': Buffer.from([0, 1, 255]),
        ...Object.fromEntries(['plain.sh', 'was-file', 'was-folder/a/b', 'linked/file'].map((name) => [name, name])),
      };
      const project = new Project({ ...files, ...chainOf({ edit: script }) }, { git });
      project.write({ 'loose.txt': 'untracked' });
      fs.writeFileSync(project.path('private.pem'), 'key', { mode: 0o600 });
      fs.writeFileSync(project.path('tool.sh'), '', { mode: 0o750 });
      fs.symlinkSync('dos.txt', project.path('link'));
      const before = picture(project.root);
      await succeeds(project, ['run']);
      const after = picture(project.root);
      if (git) project.git('gc', '-q', '--prune=now');

      assert.match((await succeeds(project, ['undo', 'latest'])).stderr, /Ignored files are not covered/);
      assert.deepEqual(picture(project.root), before);
      assert.ok(!project.has('new'));
      await succeeds(project, ['redo', 'latest']);
      assert.deepEqual(picture(project.root), after);
      assert.ok(!project.has('../file'));
    });
  }

  it('take one stage or one file, and only list on a dry run', async () => {
    const scripts = { a: 'echo a >> shared.txt; echo a > a.txt', b: 'echo b > b.txt; echo c > c.txt' };
    const { project, before, after } = await afterRun({ 'shared.txt': LINES }, scripts);
    assert.match(
      (await succeeds(project, ['diff', 'latest', 'a'])).stdout,
      /^--- a\/shared.txt\n.*\n@@.*\n( .*\n)+\+a\n$/m,
    );
    assert.equal((await succeeds(project, ['undo', 'latest', 'a', '-n'])).stdout, 'a.txt\nshared.txt\n');
    await fails(project, ['undo', 'latest', 'a', '--file', 'b.txt'], /Not among the changes: b.txt/);
    await fails(project, ['undo', 'latest', 'nope'], /no stage 'nope'. It has: a, b/);
    assert.deepEqual(picture(project.root), after);
    await succeeds(project, ['undo', 'latest', 'a']);
    await succeeds(project, ['undo', 'latest', '--file', './b.txt']);
    assert.deepEqual(picture(project.root), { ...before, 'c.txt': after['c.txt'] });
  });

  it("merge with the user's later edits, or change nothing and name the files", async () => {
    const { project } = await afterRun({ 'a.txt': LINES }, { edit: 'echo six >> a.txt; echo new > new.txt' });
    project.write({ 'a.txt': `zero\n${LINES}six\n`, 'new.txt': 'new\nmine\n', 'notes.txt': 'notes' });
    const edited = picture(project.root);
    await fails(project, ['undo', 'latest'], /Nothing was undone.*conflict in: new.txt\./);
    assert.deepEqual(picture(project.root), edited);
    project.write({ 'new.txt': 'new\n' });
    await assert.rejects(undoChanges(findRun(project.root, 'latest'), { unsaved: ['a.txt'] }), /unsaved edits: a.txt/);
    assert.match((await succeeds(project, ['undo', 'latest'])).stdout, /a.txt \(merged/);
    assert.deepEqual([project.read('a.txt'), project.list('.')], [`zero\n${LINES}`, ['a.txt', 'notes.txt']]);
  });

  it("refuse where a folder of the user's, or a link, is in the way", async () => {
    const { project } = await afterRun({ gone: 'x', 'sub/file': 'x' }, { edit: 'rm -r gone sub' });
    project.write({ 'gone/mine.txt': 'mine' });
    const elsewhere = scratchFolder();
    fs.symlinkSync(elsewhere, project.path('sub'));
    await fails(project, ['undo', 'latest'], /conflict in: gone, sub\/file/);
    assert.deepEqual(fs.readdirSync(elsewhere), []);
  });

  it('never delete, overwrite or show a file that was ignored before or after', async () => {
    const script = `printf 'notes.txt\\n' > .gitignore; rm venv/.gitignore; : > .git/info/exclude
      echo agent >> notes.txt; echo new > logs/readme`;
    const files = { '.gitignore': '.env\n*.log\n', '.env': 'hidden', 'venv/.gitignore': '*', 'venv/lib/x': 'hidden' };
    const project = new Project({ ...files, 'logs/a.log': 'hidden', ...chainOf({ edit: script }) });
    project.write({ '.git/info/exclude': 'mine\n', mine: 'hidden', 'notes.txt': 'notes\n' });
    const { 'venv/.gitignore': _, ...before } = picture(project.root);
    await succeeds(project, ['run']);
    const after = picture(project.root);
    assert.deepEqual(await names(project), ['.gitignore', 'logs/readme']);
    await fails(project, ['undo', 'latest'], /Cannot be restored: notes.txt, venv\/\.gitignore\./);
    assert.deepEqual(picture(project.root), { ...before, 'notes.txt': after['notes.txt'] });
    await succeeds(project, ['redo', 'latest']);
    assert.deepEqual(picture(project.root), after);
  });

  it('restore uncommitted work in a nested repository, and name one that the stage made', async () => {
    const project = new Project(chainOf({ a: 'echo agent > lib/x', b: 'git init -q vendor; echo x > vendor/x' }));
    project.git('init', '-q', 'lib');
    project.write({ 'lib/x': 'mine' });
    await succeeds(project, ['run']);
    await succeeds(project, ['undo', 'latest', 'a']);
    assert.equal(project.read('lib/x'), 'mine');
    await fails(project, ['undo', 'latest'], /Cannot be restored: vendor\/\.git/);
    assert.deepEqual([project.has('vendor/x'), project.has('vendor/.git')], [false, true]);
  });

  it('name what stays staged in a nested repository', async () => {
    const project = new Project(chainOf({ a: 'echo agent > lib/x; git -C lib add x' }));
    project.git('init', '-q', 'lib');
    project.write({ 'lib/x': 'mine' });
    await succeeds(project, ['run']);
    await fails(project, ['undo'], /Cannot be restored: what is staged of lib\/x/);
    assert.equal(project.read('lib/x'), 'mine');
  });

  it('put back what the stage staged, and leave what the user staged', async () => {
    const script = 'echo agent >> both; echo new > new; rm gone; git add -A';
    const files = { both: 'old\n', gone: 'x', kept: 'old', dirty: 'old', later: 'old', ...chainOf({ edit: script }) };
    const project = new Project(Object.fromEntries(Object.entries(files).map(([name, text]) => [`app/${name}`, text])));
    const options = { cwd: project.path('app') };
    project.write({ 'app/both': 'mine\n', 'app/kept': 'mine' });
    project.git('add', '-A');
    project.write({ 'app/dirty': 'mine', 'app/later': 'mine' });
    await succeeds(project, ['run'], options);
    project.write({ 'app/later': 'staged since' });
    project.git('add', 'app/later');
    const state = () => [project.git('status', '--porcelain'), project.git('show', ':app/both'), picture(project.root)];
    const after = state();

    project.write({ '.git/index.lock': '' });
    await fails(project, ['undo'], /No file was changed, because the index/, options);
    fs.rmSync(project.path('.git/index.lock'));
    assert.deepEqual(state(), after);
    assert.match((await succeeds(project, ['undo'], options)).stderr, /Unstaged: both, dirty, gone, new\./);
    assert.deepEqual(state().slice(0, 2), ['M  app/both\n M app/dirty\nM  app/kept\nM  app/later\n', 'mine\n']);
    await succeeds(project, ['redo'], options);
    assert.deepEqual(state(), after);
  });

  it('name a commit that stays, and exit with 1', async () => {
    const commit = 'git -c user.name=a -c user.email=a@example.com commit -qm agent';
    const { project } = await afterRun({}, { edit: `echo x > x; git add x; ${commit}` });
    await fails(project, ['undo'], /Cannot be restored: HEAD/);
    assert.equal(project.git('status', '--porcelain'), ' D x\n');
  });

  it('take back a killed stage at once, and leave what changed after the kill unless it is named', async () => {
    const project = new Project({
      old: 'old',
      ...chainOf({ a: `echo a > old; echo a > new; git add new; ${holdAt('a')}` }),
    });
    const run = project.start(['run']);
    await until(() => project.has('../a'));
    run.child.kill('SIGKILL');
    await run.done;
    assert.deepEqual(await names(project, 'a'), ['new', 'old']);
    project.write({ mine: 'mine' });
    assert.match((await succeeds(project, ['undo'])).stderr, /Left alone: mine, because it may be yours/);
    assert.equal(project.git('status', '--porcelain'), '?? mine\n');
    await succeeds(project, ['undo', '--file', 'mine']);
    assert.deepEqual(project.list('.'), ['old']);
    await succeeds(project, ['redo']);
    assert.deepEqual(project.list('.'), ['mine', 'new', 'old']);
  });

  it('name the ignored files that a stage deleted or overwrote, and exit with 1', async () => {
    const project = new Project({
      '.gitignore': '.env*\n*.tmp\n',
      ...chainOf({ tidy: 'rm .env a.tmp; echo B=22 > .env.local; touch new.txt' }),
    });
    project.write({ '.env': 'A=1', '.env.local': 'B=1', 'a.tmp': '' });
    await succeeds(project, ['run']);
    const { code, stderr } = await project.cli(['undo']);
    assert.deepEqual([code, project.has('new.txt')], [1, false]);
    assert.match(stderr, /\.env, because.*ignored[\s\S]*\.env\.local/);
    assert.doesNotMatch(stderr, /a\.tmp/);
  });

  it('work for a project in a subfolder', async () => {
    const files = Object.entries({ 'a.txt': 'a', ...chainOf({ edit: 'echo b > a.txt; echo b > ../beside.txt' }) });
    const project = new Project(Object.fromEntries(files.map(([name, text]) => [`app/${name}`, text])));
    const options = { cwd: project.path('app') };
    await succeeds(project, ['run'], options);
    assert.equal((await succeeds(project, ['undo', 'latest'], options)).stdout, 'a.txt\n');
    assert.equal(project.git('status', '--porcelain'), '?? beside.txt\n');
    await succeeds(project, ['undo', 'latest', '--file', '../beside.txt'], options);
    assert.equal(project.git('status', '--porcelain'), '');
  });

  it('keep out what the user saved meanwhile, and wait for the run to end', async () => {
    const project = new Project(chainOf({ a: `echo a > a.txt; ${holdAt('a')}`, b: 'echo b >> mine.txt' }));
    const run = project.start(['run']);
    await until(() => project.has('../a'));
    project.write({ 'mine.txt': 'mine\n' });
    announceSaves(project.root, ['mine.txt']);
    await fails(project, ['undo', 'latest'], /still running/);
    project.write({ '../a.go': '' });
    assert.equal((await run.done).code, 0);
    assert.deepEqual(await names(project, 'a'), ['a.txt']);
    await succeeds(project, ['undo', 'latest']);
    assert.deepEqual([project.list('.'), project.read('mine.txt')], [['mine.txt'], 'mine\n']);
  });

  it('cover all attempts of a stage, and a stage that was reused', async () => {
    const files = chainOf({ build: 'echo try >> tries.txt' });
    const build = { id: 'build', mode: 'sequential', providers: ['build'] };
    const test = { id: 'test', mode: 'command', needs: ['build'], send_back: { to: 'build', max: 2 } };
    const project = new Project({
      ...files,
      [MAIN]: workflow([build, { ...test, run: '[ $(wc -l < tries.txt) = 2 ]' }]),
    });
    await succeeds(project, ['run']);
    assert.match((await succeeds(project, ['run'])).stderr, /from 1 validated/);
    assert.match((await succeeds(project, ['diff', 'latest', 'build'])).stdout, /\+try\n\+try\n/);
    await succeeds(project, ['undo', 'latest', 'build']);
    assert.ok(!project.has('tries.txt'));
    await succeeds(project, ['redo', 'latest', 'build']);
    assert.equal(project.read('tries.txt'), 'try\ntry\n');
  });

  it('cover a stage that failed, and mask secrets in its diff', async () => {
    const env = { MY_TOKEN: 'zq81-fake-77-value' };
    const project = new Project(chainOf({ edit: 'echo $MY_TOKEN > leak.txt; exit 1' }));
    await fails(project, ['run'], /failed/, { env });
    assert.match((await succeeds(project, ['diff', 'latest'], { env })).stdout, /^\+\[masked\]$/m);
    await succeeds(project, ['undo', 'latest', 'edit']);
    assert.ok(!project.has('leak.txt'));
  });

  it('take back a config that the stage broke', async () => {
    const { project } = await afterRun({}, { edit: 'echo "[" >> .crewplane/config.yml' });
    assert.match((await succeeds(project, ['diff', 'latest'])).stdout, /^\+\}\[$/m);
    await succeeds(project, ['undo', 'latest']);
    assert.equal(project.git('status', '--porcelain'), '');
  });

  it('say so when the checkpoints are gone', async () => {
    const { project } = await afterRun({}, { edit: 'echo x > x' });
    fs.rmSync(project.path('.crewplane/checkpoints'), { recursive: true });
    await fails(project, ['undo', 'latest'], /checkpoints of this run are gone/);
  });
});
