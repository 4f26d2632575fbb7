import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { Checkpoints, differences } from '../../../src/core/workspace/checkpoints';
import { projectOnly } from '../../../src/core/workspace/outside';
import { spellingsIn } from '../../../src/core/workspace/spelling';
import { Store } from '../../../src/core/workspace/store';
import { Project } from '../../support/project';
import { picture } from '../../support/tree';

async function open(root, preview = false) {
  const checkpoints = await Checkpoints.open(new Store(root), preview);
  assert.ok(checkpoints instanceof Checkpoints, String(checkpoints));
  return checkpoints;
}

async function takeOne(root, preview = false) {
  const checkpoints = await open(root, preview);
  return checkpoints.take().finally(() => checkpoints.close());
}

async function contents(root, { tree }) {
  const store = new Store(root);
  const entries = await store.list(tree);
  const blobs = await store.read(entries.map(({ blob }) => blob));
  return Object.fromEntries(entries.map(({ path, blob }) => [path, blobs.get(blob).toString()]));
}

const SHIELD = ['exclude', 'crewdeck-shield'];

const captured = async (root) => contents(root, await takeOne(root));

describe('a checkpoint', () => {
  it('holds the exact bytes under line-ending rules and filters', async () => {
    const files = {
      '.gitattributes': '* text=auto\n*.up filter=upper\n*.id ident\n',
      'dos.txt': 'one\r\ntwo\r\n',
      'mixed.txt': 'one\r\ntwo\n',
      'a.up': 'lower\n',
      'a.id': '$Id: kept $\n',
    };
    const project = new Project(files);
    project.git('config', 'core.autocrlf', 'true');
    project.git('config', 'filter.upper.clean', 'tr a-z A-Z');
    assert.deepEqual(await captured(project.root), files);
  });

  it('works outside Git, with its .gitignore and without installed packages', async () => {
    const kept = { '.gitignore': '*.log\n', 'a.txt': 'a' };
    const project = new Project({ ...kept, 'a.log': '', 'node_modules/x/index.js': '' }, { git: false });
    assert.deepEqual(await captured(project.root), kept);
    assert.ok(!project.has('.git'));
  });

  it('works before the first commit, and in an empty project', async () => {
    const project = new Project({}, { git: false });
    project.git('init', '-q');
    assert.deepEqual(await captured(project.root), {});
    project.write({ 'a.txt': 'a' });
    assert.deepEqual(await captured(project.root), { 'a.txt': 'a' });
  });

  it('has a project in a subfolder at its root, under the rules above it', async () => {
    const project = new Project({ '.gitignore': '*.log\n/app*/out\n', 'other.txt': '', 'app [1]/a.txt': 'a' });
    project.write({ 'app [1]/a.log': '', 'app [1]/out/b': '' });
    assert.deepEqual(await captured(project.path('app [1]')), { 'a.txt': 'a' });
    fs.rmSync(project.path('app [1]/a.txt'));
    assert.deepEqual(await captured(project.path('app [1]')), {});
  });

  it('treats a project that its enclosing repository ignores as outside Git', async () => {
    const project = new Project({ '.gitignore': 'scratch/\n', 'scratch/a.txt': 'a' });
    assert.deepEqual(await captured(project.path('scratch')), { 'a.txt': 'a' });
  });

  it('follows HEAD and the shared excludes in a linked worktree', async () => {
    const project = new Project({ 'a.txt': 'a' });
    project.git('worktree', 'add', '-q', '-b', 'side', '../linked');
    project.write({ '.git/info/exclude': 'mine\n', '../linked/mine': '' });
    const checkpoints = await open(project.path('../linked'));
    const before = await checkpoints.take();
    project.git('-C', '../linked', 'commit', '-q', '--allow-empty', '-m', 'More');
    assert.equal((await checkpoints.take()).head, project.git('rev-parse', 'side').trim());
    assert.deepEqual(await contents(project.path('../linked'), before), { 'a.txt': 'a' });
  });

  it('sees the files of nested repositories and submodules, and leaves their Git folders alone', async () => {
    const library = new Project({ 'lib.txt': 'lib' });
    const project = new Project();
    project.git('-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', library.root, 'sub');
    project.git('clone', '-q', library.root, 'cloned');
    for (const name of ['fresh', 'empty']) project.git('init', '-q', name);
    project.write({ 'fresh/new.txt': 'new', 'sub/lib.txt': 'edited' });
    const before = picture(project.root, ['.crewplane', ...SHIELD]);
    for (const _ of ['first', 'again']) {
      const { '.gitmodules': _modules, ...files } = await captured(project.root);
      assert.deepEqual(files, { 'cloned/lib.txt': 'lib', 'fresh/new.txt': 'new', 'sub/lib.txt': 'edited' });
    }
    assert.deepEqual(picture(project.root, ['.crewplane', ...SHIELD]), before);
  });

  it('covers an ignored file for as long as the repository tracks it', async () => {
    const project = new Project({ 'dist/kept.js': 'one' });
    project.write({ '.gitignore': 'dist/\n', 'dist/other.js': '' });
    const checkpoints = await open(project.root);
    const kept = async () => (await contents(project.root, await checkpoints.take()))['dist/kept.js'];
    assert.deepEqual(Object.keys(await contents(project.root, await checkpoints.take())), [
      '.gitignore',
      'dist/kept.js',
    ]);
    fs.rmSync(project.path('dist/kept.js'));
    assert.equal(await kept(), undefined);
    project.write({ 'dist/kept.js': 'two' });
    assert.equal(await kept(), 'two');
    project.git('rm', '-qf', '--cached', 'dist/kept.js');
    assert.equal(await kept(), undefined);
  });

  it('drops a file that becomes ignored, unless it is tracked', async () => {
    const project = new Project({ 'app/tracked.log': 'a' });
    project.write({ 'app/loose.log': 'b', 'app/cache/c': 'c' });
    const root = project.path('app');
    assert.equal(Object.keys(await captured(root)).length, 3);
    project.write({ '.gitignore': '*.log\n', 'app/cache/.gitignore': '*\n' });
    assert.deepEqual(await captured(root), { 'tracked.log': 'a' });
  });

  it('sees edits of the same size within one second', async () => {
    const project = new Project({ 'a.txt': '0' });
    const checkpoints = await open(project.root);
    for (const digit of '123456') {
      project.write({ 'a.txt': digit });
      const checkpoint = await (Number(digit) % 2 ? checkpoints.take() : takeOne(project.root));
      assert.deepEqual(await contents(project.root, checkpoint), { 'a.txt': digit });
    }
  });

  it('keeps odd file names', async () => {
    const names = ['a b', '-rf', ':(top)x', '*', 'é日😀', 'line\nbreak', 'tab\t"quote\'', 'back\\slash', ' dir /x'];
    const files = Object.fromEntries(names.map((name) => [name, name]));
    assert.deepEqual(await captured(new Project(files).root), files);
  });

  it("writes only its shield in the user's repository, shows in no status, and survives its garbage collection", async () => {
    const project = new Project({ 'a.txt': 'committed' });
    project.write({ 'a.txt': 'stashed' });
    project.git('stash', '-q');
    project.write({ 'a.txt': 'staged' });
    project.git('add', 'a.txt');
    project.write({ 'a.txt': 'on disk' });
    const before = picture(project.path('.git'), SHIELD);
    const checkpoint = await takeOne(project.root);
    assert.deepEqual(picture(project.path('.git'), SHIELD), before);
    assert.equal(project.git('status', '--porcelain'), 'MM a.txt\n');
    project.git('reset', '-q', '--hard');
    project.git('clean', '-fdq');
    project.git('gc', '-q', '--prune=now');
    assert.deepEqual(await contents(project.root, checkpoint), { 'a.txt': 'on disk' });
  });

  it('notes what is staged and committed, which changes no code', async () => {
    const project = new Project({ 'a.txt': 'a' });
    project.write({ 'a.txt': 'b' });
    const checkpoints = await open(project.root);
    const before = await checkpoints.take();
    project.git('add', 'a.txt');
    const staged = await checkpoints.take();
    project.commit();
    const committed = await checkpoints.take();
    assert.notEqual(staged.staged, before.staged);
    assert.notEqual(committed.head, before.head);
    for (const after of [staged, committed])
      assert.deepEqual(await differences(checkpoints.store, before, after, new Set()), []);
  });

  it('leaves nothing behind as a preview, and agrees with the real one', async () => {
    const project = new Project({ 'a.txt': 'a' });
    assert.equal(typeof (await Checkpoints.open(new Store(project.root), true)), 'string');
    assert.ok(!project.has('.crewplane'));
    await takeOne(project.root);
    project.write({ 'b.txt': 'b' });
    const before = picture(project.root, []);
    const preview = await takeOne(project.root, true);
    assert.deepEqual(picture(project.root, []), before);
    assert.deepEqual(preview, await takeOne(project.root));
  });

  it('recovers from a corrupt index and from lost objects', async () => {
    const project = new Project({ 'app/a.txt': 'a' });
    const root = project.path('app');
    fs.utimesSync(project.path('app/a.txt'), 1, 1);
    await takeOne(root);
    project.write({ 'app/.crewplane/checkpoints/index': 'torn' });
    assert.deepEqual(await captured(root), { 'a.txt': 'a' });
    fs.rmSync(project.path('app/.crewplane/checkpoints/objects'), { recursive: true });
    assert.deepEqual(await captured(root), { 'a.txt': 'a' });
  });

  it("puts its own settings back in a store that has another's", async () => {
    const project = new Project({ 'a.txt': 'a' });
    await takeOne(project.root);
    project.write({ '.crewplane/checkpoints/config': '[core]\nautocrlf = true\n', 'a.txt': 'a\r\n' });
    project.write({ '.crewplane/checkpoints/info/attributes': '* text\n' });
    assert.deepEqual(await captured(project.root), { 'a.txt': 'a\r\n' });
  });

  it('sees an edit that keeps the size and an old time, also within one second', async () => {
    const project = new Project({ '.gitignore': '*.log\n' });
    project.write({ 'forced.log': '' });
    project.git('add', '-f', 'forced.log');
    const checkpoints = await open(project.root);
    for (const digit of '123456') {
      const files = { 'a.txt': digit, 'forced.log': digit };
      project.write(files);
      for (const name of Object.keys(files)) fs.utimesSync(project.path(name), 1e9, 1e9);
      const checkpoint = await (digit < '4' ? checkpoints.take() : takeOne(project.root));
      assert.deepEqual(await contents(project.root, checkpoint), { '.gitignore': '*.log\n', ...files });
    }
  });

  it("holds the rest of the repository, but no other project's records or settings as code", async () => {
    const project = new Project({ '.gitignore': '*.log\n', 'é/web/a': '1', 'é/api/b': '1', top: '1' });
    const checkpoints = await open(project.path('é/web'));
    const before = await checkpoints.take();
    project.write({ 'é/web/a': '2', 'é/api/b': '2', 'é/api/c.log': '', 'é/api/.crewplane/config.yml': '' });
    fs.rmSync(project.path('top'));
    const after = await checkpoints.take();
    const { store } = checkpoints;
    assert.deepEqual((await differences(store, before, after, new Set())).sort(), ['../../top', '../api/b', 'a']);
    const patch = await store.patch(await store.changes(before.tree, after.tree));
    assert.match(patch, /^--- a\/\.\.\/api\/b\n.*\n.*\n-1\n.*\n\+2$/m);
    assert.equal((await store.list(before.tree, ':(literal)../..')).length, 2);
    // As an earlier release stored it.
    const older = await projectOnly(store, before.tree);
    assert.deepEqual(await differences(store, { ...before, tree: older }, after, new Set()), ['a']);
  });

  it('does not take a file beside the project that is no longer ignored for a new one', async () => {
    const project = new Project({ '.gitignore': '.env\n', 'web/a': '', 'api/.env': 'mine' });
    const checkpoints = await open(project.path('web'));
    const before = await checkpoints.take();
    project.write({ '.gitignore': '' });
    const after = await checkpoints.take();
    const { tree, revealed } = await checkpoints.baseline(before, after);
    assert.deepEqual(revealed, ['../api/.env']);
    assert.deepEqual(await differences(checkpoints.store, { ...before, tree }, after, new Set()), ['../.gitignore']);
  });

  it('is taken while files come and go', async () => {
    const project = new Project({ 'a.txt': 'a' });
    const script = 'echo; while [ -e a.txt ]; do for n in 1 2 3 4 5 6 7 8; do echo $n > temp$n; done; rm temp?; done';
    const churn = spawn('sh', ['-c', script], { cwd: project.root });
    try {
      await once(churn.stdout, 'data');
      const checkpoints = await open(project.root);
      for (let count = 0; count < 15; count++)
        assert.equal((await contents(project.root, await checkpoints.take()))['a.txt'], 'a');
    } finally {
      churn.kill();
    }
  });
});

describe('a path on a disk that ignores case', () => {
  it('is spelled as the disk has it, as far as it exists', () => {
    const spelling = spellingsIn(new Project({ 'Src/README': '', 'e\u0301': '' }, { git: false }).root);
    assert.deepEqual(['src/readme', 'SRC/New/a', '\u00c9'].map(spelling), ['Src/README', 'Src/New/a', 'e\u0301']);
  });
});
