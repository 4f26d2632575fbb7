import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { ANSWER, Crew, command, gate, HANG, step, turns, waitFor } from '../support/crew';
import { MAIN, until } from '../support/project';

const LINES = 'one\ntwo\nthree\nfour\nfive\nsix\n';
const SETUP = 'echo setup >> "$OUTSIDE/setups"; mkdir -p deps; touch deps/lib';
const edits = (script: string) => `${script}; ${ANSWER}`;

function onBranch(nodes, { files = {}, front = {}, ...options } = {}) {
  const crew = new Crew(nodes, {
    ...options,
    front: { setup: SETUP, ...front },
    files: { 'app.txt': LINES, '.gitignore': 'deps\ndist\n.env\nprivate\n', ...files },
  });
  crew.git('config', 'user.name', 'Branch owner');
  crew.git('config', 'user.email', 'owner@example.com');
  return crew;
}

const usersState = (crew: Crew) => [
  crew.git('status', '--porcelain'),
  crew.git('rev-parse', 'HEAD'),
  crew.git('diff', 'HEAD'),
  crew.git('ls-files', '--stage'),
];
const onTip = (crew: Crew, file: string, branch = 'cart') => crew.git('show', `${branch}:${file}`);
const subjects = (crew: Crew) => crew.git('log', '--format=%s', 'HEAD..cart').trim().split('\n');
const setups = (crew: Crew) => crew.read('../setups').trim().split('\n').length;
const names = async (crew: Crew, ...stage: string[]) =>
  (await crew.cli(['diff', 'cart', ...stage, '--name-only'])).stdout;
const checkoutOf = async (crew: Crew) => (await crew.show('cart')).checkout;

function assertLeavesNothing(crew: Crew) {
  assert.equal(crew.git('for-each-ref', 'refs/crewdeck'), '');
  assert.equal(crew.git('worktree', 'list').trim().split('\n').length, 1);
}

describe('a run on its own branch', () => {
  it("commits as the user, frees the branch, and touches nothing of the user's until it is applied", async () => {
    const crew = onBranch(
      [step('build'), command('test', ['build'], 'test -f deps/lib; cat .env; test ! -e private')],
      {
        scripts: { 'a@build': edits('sed -i s/one/ONE/ app.txt; echo new > new.txt') },
        files: { '.worktreeinclude': '.env\n' },
      },
    );
    crew.write({ '.env': 'A=1', private: '', 'mine.txt': 'mine', 'app.txt': LINES.replace('six', 'SIX') });
    crew.git('add', 'mine.txt');
    const before = usersState(crew);
    assert.match(await crew.run(0, ['a@build'], '--branch', 'cart', '--name', 'Fix the cart'), /stay out.*app\.txt/);
    assert.deepEqual(usersState(crew), before);
    assert.equal(crew.git('log', '--format=%an: %s', 'HEAD..cart'), 'Branch owner: Fix the cart\n');
    assert.equal(onTip(crew, 'app.txt'), LINES.replace('one', 'ONE'));
    assert.deepEqual(
      [setups(crew), await names(crew, 'build'), await names(crew, 'test')],
      [1, 'app.txt\nnew.txt\n', ''],
    );
    assert.doesNotMatch(crew.git('worktree', 'list'), /\[cart\]/);

    await crew.expect(0, 'apply', 'cart');
    assert.equal(crew.read('app.txt'), LINES.replace('one', 'ONE').replace('six', 'SIX'));
    assert.match(await crew.expect(0, 'apply', 'cart'), /nothing to apply/);
    await crew.expect(0, 'undo', 'cart');
    assert.deepEqual([usersState(crew), onTip(crew, 'new.txt')], [before, 'new\n']);

    crew.write({ 'app.txt': LINES.replace('one', 'uno') });
    assert.match(await crew.expect(1, 'apply', 'cart'), /Nothing was applied.*app\.txt/);
    assert.ok(!crew.has('new.txt'));
    assert.match(await crew.run(1, [], '--branch', 'cart'), /'cart' already exists/);
    await crew.expect(0, 'discard', 'cart');
    assertLeavesNothing(crew);
    assert.equal(await names(crew), 'app.txt\nnew.txt\n');
    await crew.run(0, ['a@build'], '--branch', 'cart');
  });

  it('starts from --base, brings changes when asked, and leaves out what the set-up made', async () => {
    const crew = onBranch([step('build')], {
      scripts: { 'a@build': edits('cat mine.txt old.txt > new.txt') },
      front: { setup: 'touch made-by-setup' },
    });
    crew.write({ 'old.txt': 'old\n' });
    crew.commit();
    crew.git('tag', 'old');
    crew.git('rm', '-q', 'old.txt');
    crew.commit();
    crew.write({ 'mine.txt': 'mine\n' });
    await crew.run(0, ['a@build'], '--branch', 'cart', '--base', 'old', '--with-changes');
    assert.equal(crew.git('diff', '--name-only', 'old', 'cart'), 'mine.txt\nnew.txt\n');
    assert.equal((await crew.cli(['apply', 'cart'])).stdout, 'new.txt\n');
    assert.equal(crew.read('new.txt'), 'mine\nold\n');
  });

  it('lets stages commit, pauses with its checkout, and undoes a stage with a commit', async () => {
    const nodes = [step('one'), command('commit', ['one'], 'git add -A; git commit -qm First'), gate('ok', ['commit'])];
    const crew = onBranch([...nodes, step('two', ['ok']), command('ship', ['two'], 'git branch --show-current')], {
      scripts: { 'a@one': edits('touch one.txt'), 'a@two': edits('touch two.txt') },
    });
    await crew.run(3, ['a@one'], '--branch', 'cart');
    crew.write({ 'app.txt': 'The user goes on.\n' });
    assert.match(await crew.expect(0, 'cleanup', 'workspaces'), /no checkouts/);
    await crew.expect(0, 'approve', 'cart', 'ok');
    await crew.run(0, ['a@two'], '--branch', 'cart');
    assert.deepEqual([subjects(crew), setups(crew), crew.result('ship')], [['cart', 'First'], 1, 'cart\n']);
    assert.match(await crew.expect(0, 'undo', 'cart', 'one'), /on the branch 'cart'/);
    assert.deepEqual([subjects(crew)[0], crew.git('diff', '--name-only', 'HEAD', 'cart')], ['Undo one', 'two.txt\n']);
    await crew.expect(0, 'redo', 'cart', 'one');
    assert.equal(crew.git('diff', '--name-only', 'HEAD', 'cart'), 'one.txt\ntwo.txt\n');
  });

  it('runs beside other branch runs, and beside one in the project', async () => {
    const crew = onBranch([
      command('work', [], `basename "$PWD" > where.txt; touch "$OUTSIDE/in.$$"; ${waitFor('go')}`),
    ]);
    const runs = [['--branch', 'a'], ['--branch', 'b'], ['--branch', 'c'], []].map(
      (flags) => crew.start(['run', ...flags]).done,
    );
    await until(() => crew.list('..').filter((name) => name.startsWith('in.')).length === 4);
    assert.match(await crew.expect(1, 'discard', 'a'), /is running/);
    crew.write({ '../go': '' });
    assert.deepEqual(
      (await Promise.all(runs)).map(({ code }) => code),
      [0, 0, 0, 0],
    );
    assert.deepEqual(
      [...['a', 'b', 'c'].map((branch) => onTip(crew, 'where.txt', branch)), setups(crew)],
      ['a\n', 'b\n', 'c\n', 3],
    );
  });

  it('takes the starter from a ticket to a pull request, and only on a branch', async () => {
    const crew = onBranch([step('unused')]);
    crew.write({
      '../bin/gh': '#!/bin/sh\necho "$@" > "$OUTSIDE/gh"',
      '../bin/npm': '#!/bin/sh\necho "$@" >> ran.txt',
    });
    for (const name of ['gh', 'npm']) fs.chmodSync(crew.path(`../bin/${name}`), 0o755);
    crew.env.PATH = `${crew.path('../bin')}:${crew.env.PATH}`;
    crew.git('init', '-q', '--bare', '../origin.git');
    crew.git('remote', 'add', 'origin', crew.path('../origin.git'));
    await crew.expect(0, 'init');
    const starter = ['run', 'starters/ticket-to-pull-request', '--input', 'ticket=Free shipping'];
    assert.match(await crew.expect(1, ...starter), /run it on a new branch/);
    await crew.expect(3, ...starter, '--branch', 'cart');
    await crew.expect(0, 'approve', 'cart', 'signoff');
    await crew.expect(3, 'resume', 'cart');
    assert.match(await crew.expect(0, 'runs', 'show', 'cart'), /gh pr create/);
    assert.ok(!crew.has('../gh'));
    await crew.expect(0, 'approve', 'cart', 'publish');
    await crew.expect(0, 'resume', 'cart');
    assert.equal(crew.read('../gh'), 'pr create --fill --head cart\n');
    assert.equal(crew.git('rev-parse', 'origin/cart'), crew.git('rev-parse', 'cart'));
  });

  it('blames no stage for the line endings that Git gave the checkout, and sees an edit of the same size', async () => {
    for (const attributes of ['', '*.txt text eol=crlf']) {
      const crew = new Crew([command('edit', [], 'printf ONE | dd of=app.txt conv=notrunc status=none')], {
        files: { '.gitattributes': attributes, 'app.txt': LINES, 'other.txt': LINES },
      });
      await crew.expect(0, 'run', '--branch', 'cart');
      assert.deepEqual([await names(crew), onTip(crew, 'app.txt')], ['app.txt\n', LINES.replace('one', 'ONE')]);
      assert.equal((await crew.cli(['diff', 'cart'])).stdout.match(/^\+\w/gm).length, 1);
    }
  });

  it('serves ask too', async () => {
    const crew = onBranch([step('unused')], { scripts: { 'a@': edits('touch asked.txt') } });
    await crew.expect(0, 'ask', '--agent', 'a', '--branch', 'cart', 'Add a file');
    assert.deepEqual([crew.has('asked.txt'), onTip(crew, 'asked.txt'), subjects(crew)], [false, '', ['cart']]);
  });

  it('is not discarded with commits from elsewhere, and takes those in when it goes on', async () => {
    const crew = onBranch([step('build')], { scripts: { 'a@build': edits('ls > "seen.$turn"') } });
    await crew.run(0, ['a@build'], '--branch', 'cart');
    crew.git('checkout', '-q', 'cart');
    crew.write({ 'theirs.txt': '' });
    crew.commit();
    for (const args of [
      ['discard', 'cart'],
      ['resume', 'cart', '--from', 'build'],
    ])
      assert.match(await crew.expect(1, ...args), /checked out in/);
    crew.git('checkout', '-q', '-');
    assert.match(await crew.expect(1, 'discard', 'cart'), /commits that the run did not make/);
    await crew.resume(0, ['a@build'], 'cart', '--from', 'build');
    assert.match(onTip(crew, 'seen.2'), /theirs\.txt/);
    assert.match(await crew.expect(1, 'discard', 'cart'), /commits that the run did not make/);
  });
});

describe('stages that edit at once on a branch', () => {
  const meet = (own: string, other: string) => `touch "$OUTSIDE/${own}"; ${waitFor(other)}`;

  it('each have a checkout, a diff and an undo, and hand on commits and ignored output', async () => {
    const left = `${meet('l', 'r')}; sed -i s/one/ONE/ app.txt; mkdir dist; touch dist/built; git commit -qam Left`;
    const right = `${meet('r', 'l')}; sed -i s/six/SIX/ app.txt; touch right.txt; git add -A; git commit -qm Right`;
    const check = 'test -f dist/built; test -f deps/lib; grep -c "ONE\\|SIX" app.txt';
    const crew = onBranch(
      [step('left'), step('right'), ...['x', 'y'].map((id) => command(id, ['left', 'right'], check))],
      { scripts: { 'a@left': edits(left), 'a@right': edits(right) } },
    );
    await crew.expect(0, 'run', '--branch', 'cart');
    assert.deepEqual([crew.result('x'), crew.result('y'), setups(crew)], ['2\n', '2\n', 3]);
    assert.deepEqual([await names(crew, 'left'), await names(crew, 'right')], ['app.txt\n', 'app.txt\nright.txt\n']);
    assert.deepEqual(subjects(crew).sort(), ['Left', 'Right']);
    assert.equal(crew.git('worktree', 'list').trim().split('\n').length, 2);
    await crew.expect(0, 'undo', 'cart', 'right');
    assert.equal(onTip(crew, 'app.txt'), LINES.replace('one', 'ONE'));
  });

  it('run once more on the merged code after a conflict, and then fail with both versions kept', async () => {
    const isMerged = (id: string) =>
      `until grep -qs '"node_finished","node_id":"${id}"' "$OUTSIDE"/project/.crewplane/execution-stages/*/logs/events.ndjson; do sleep 0.02; done`;
    const sign = (word: string) => edits(`sed -i "1s/$/ ${word}/" app.txt`);
    const crew = onBranch([step('first'), step('late'), step('third', ['first'])], {
      scripts: {
        'a@first': `${waitFor('a@late.1')}; ${sign('first')}`,
        'a@third': `${waitFor('a@late.2')}; ${sign('third')}`,
        'a@late': turns(`${isMerged('first')}; ${sign('late')}`, `${isMerged('third')}; ${sign('late')}`, sign('late')),
      },
    });
    const said = await crew.expect(1, 'run', '--branch', 'cart');
    const [, commit] = /conflict.*app\.txt.*commit (\w+)/.exec(said) ?? assert.fail(said);
    assert.match(crew.git('show', `${commit}:app.txt`), /^one first late\n/);
    assert.equal((await crew.show()).stages.find(({ id }) => id === 'late').error_code, 'merge_conflict');
    crew.calls();
    await crew.resume(0, ['a@late']);
    assert.match(onTip(crew, 'app.txt'), /^one first third late\n/);
  });

  it('keep their edits through a kill', async () => {
    const half = (id: string) =>
      turns(`touch ${id}.half "$OUTSIDE/${id}"; ${HANG}`, edits(`cat ${id}.half; touch ${id}.rest`));
    const crew = onBranch([step('p'), step('q')], { scripts: { 'a@p': half('p'), 'a@q': half('q') } });
    const { child, done } = crew.start(['run', '--branch', 'cart']);
    await until(() => crew.has('../p') && crew.has('../q'));
    child.kill('SIGKILL');
    await done;
    await crew.expect(0, 'resume', 'cart');
    assert.deepEqual(
      [await names(crew, 'p'), await names(crew, 'q'), setups(crew)],
      ['p.half\np.rest\n', 'q.half\nq.rest\n', 3],
    );
  });
});

describe('a branch run that meets trouble', () => {
  it('says why it cannot start, and leaves no run', async () => {
    const crew = onBranch([step('build')]);
    crew.git('branch', 'taken');
    for (const [code, cause, ...flags] of [
      [1, /'taken' already exists/, '--branch', 'taken'],
      [1, /'taken' already exists/, '--branch', 'taken/part'],
      [2, /not a valid name/, '--branch', 'a b'],
      [1, /'nowhere' is no commit/, '--branch', 'cart', '--base', 'nowhere'],
      [2, /go with --branch/, '--with-changes'],
    ] as const)
      assert.match(await crew.run(code, [], ...flags), cause);
    crew.git('checkout', '-q', '--orphan', 'empty');
    assert.match(await crew.run(1, [], '--branch', 'cart'), /repository with a commit/);
    assert.deepEqual(crew.runKeys(), []);
    assertLeavesNothing(crew);
  });

  it('calls no agent after a failing setup, and goes on once that is mended', async () => {
    const crew = onBranch([step('build')], { front: { setup: 'echo no registry; exit 7' } });
    assert.match(await crew.run(1, [], '--branch', 'cart'), /setup command.*code 7: no registry/);
    crew.edit(MAIN, 'exit 7', 'true');
    await crew.resume(0, ['a@build'], 'cart');
  });

  it('makes a deleted checkout again, with the work that was not committed', async () => {
    const crew = onBranch(
      [step('one'), gate('ok', ['one']), command('two', ['ok'], 'cat deps/lib one.txt > two.txt')],
      {
        scripts: { 'a@one': edits('echo kept > one.txt') },
      },
    );
    await crew.run(3, ['a@one'], '--branch', 'cart');
    fs.rmSync(await checkoutOf(crew), { recursive: true });
    assert.equal(await names(crew), 'one.txt\n');
    await crew.expect(0, 'approve', 'cart', 'ok');
    assert.match(await crew.resume(0, [], 'cart'), /made again/);
    assert.equal(onTip(crew, 'two.txt'), 'kept\n');
    fs.rmSync(path.dirname(await checkoutOf(crew)), { recursive: true });
    await crew.expect(0, 'apply', 'cart');
    assert.equal(crew.read('two.txt'), 'kept\n');
  });

  it('fails clearly where the checkout is deleted under a stage', async () => {
    const crew = onBranch([step('one'), step('two', ['one'])], {
      scripts: { 'a@one': edits('touch one.txt'), 'a@two': turns(edits('rm -rf "$PWD"'), ANSWER) },
    });
    assert.match(await crew.run(1, ['a@one', 'a@two'], '--branch', 'cart'), /was deleted\. Resume/);
    await crew.resume(0, ['a@two'], 'cart');
    assert.equal(onTip(crew, 'one.txt'), '');
  });

  it('says that the disk is full', async function () {
    const crew = onBranch([step('build')], { files: { 'large.bin': 'x'.repeat(1 << 20) } });
    const cache = crew.path('../small');
    fs.mkdirSync(cache);
    try {
      execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=256k', 'none', cache], { stdio: 'ignore' });
    } catch {
      this.skip();
    }
    try {
      const { code, stderr } = await crew.cli(['run', '--branch', 'cart'], { env: { XDG_CACHE_HOME: cache } });
      assert.deepEqual([code, /disk may be full/.test(stderr)], [1, true], stderr);
      assertLeavesNothing(crew);
      await crew.run(0, ['a@build'], '--branch', 'cart');
    } finally {
      execFileSync('umount', [cache]);
    }
  });

  it('leaves only its branch, with all its work, after a cleanup', async () => {
    const crew = onBranch([step('build'), command('test', ['build'], 'false')], {
      scripts: { 'a@build': edits('touch new.txt') },
    });
    await crew.run(1, ['a@build'], '--branch', 'cart');
    await crew.expect(0, 'cleanup', 'workspaces', '--yes');
    await crew.expect(0, 'cleanup', 'runs', '--keep', '0', '--yes');
    assertLeavesNothing(crew);
    assert.deepEqual(
      [subjects(crew), onTip(crew, 'new.txt'), crew.list('.crewplane/checkpoints/branches')],
      [['cart (unfinished)'], '', []],
    );
  });
});

describe("a branch run's work, once others have had a hand in it", () => {
  const build = (script: string, options = {}) =>
    onBranch([step('build')], { scripts: { 'a@build': edits(script) }, ...options });
  const applied = async (crew: Crew, ...stage: string[]) => {
    const { code, stdout, stderr } = await crew.cli(['apply', 'cart', ...stage]);
    assert.equal(code, 0, stderr);
    return stdout;
  };
  const commitOn = (crew: Crew, files: Record<string, string>, ...flags: string[]) => {
    crew.git('switch', '-q', 'cart');
    crew.write(files);
    crew.git('add', ...Object.keys(files));
    crew.git('commit', '-qm', 'Mine', ...flags);
    crew.git('switch', '-q', '-');
  };

  it('never includes what only a set-up made, nor takes that back', async () => {
    const setup = 'echo made > made; echo normal >> lock; echo 2 > version';
    const crew = build('echo dependency >> lock; test -e "$OUTSIDE/mended" || exit 1', {
      front: { setup },
      files: { lock: 'a\n', version: '1\n' },
    });
    await crew.run(1, ['a@build'], '--branch', 'cart');
    crew.write({ '../mended': '', made: 'made\n', version: '2\n' });
    crew.edit(MAIN, 'echo normal >> lock', 'touch second');
    await crew.resume(0, ['a@build'], 'cart');
    assert.equal(crew.git('diff', '--name-only', 'HEAD', 'cart'), 'lock\n');
    await crew.expect(0, 'cleanup', 'workspaces', '--yes');
    assert.deepEqual([await applied(crew), crew.read('lock')], ['lock\n', onTip(crew, 'lock')]);
  });

  it('follows an amended branch, and keeps what was done in the checkout through a cleanup', async () => {
    const crew = build('echo bad > new.txt');
    await crew.run(0, ['a@build'], '--branch', 'cart');
    commitOn(crew, { 'new.txt': 'good\n' }, '--amend');
    assert.deepEqual([await applied(crew), crew.read('new.txt')], ['new.txt\n', 'good\n']);
    execFileSync('sh', ['-c', 'touch c d; git add c; git commit -qm C'], {
      cwd: await checkoutOf(crew),
      env: crew.env,
    });
    await crew.expect(0, 'cleanup', 'workspaces', '--yes');
    assert.equal(await applied(crew), 'c\nd\n');
    await crew.expect(0, 'cleanup', 'runs', '--keep', '0', '--yes');
    assert.equal(crew.git('diff', '--name-only', 'HEAD', 'cart'), 'c\nd\nnew.txt\n');
  });

  it("is told from that of a later run which took its deleted branch's name", async () => {
    const crew = onBranch([step('build')], { scripts: { 'a@build': edits('touch $turn.txt') } });
    await crew.run(0, ['a@build'], '--branch', 'cart');
    const { run_id: id } = await crew.show('cart');
    crew.git('branch', '--move', 'cart', 'kept');
    await crew.run(0, ['a@build'], '--branch', 'cart', '--base', 'kept');
    const tip = crew.git('rev-parse', 'cart');
    await crew.expect(0, 'apply', id);
    assert.deepEqual([crew.has('1.txt'), crew.has('2.txt')], [true, false]);
    await crew.expect(0, 'undo', id, 'build');
    assert.equal(crew.git('log', '-1', '--format=%s', `cart-${id}`), 'Undo build\n');
    await crew.expect(0, 'discard', id);
    assert.deepEqual([crew.git('rev-parse', 'cart'), crew.git('branch', '--list', 'cart-*')], [tip, '']);
  });

  it('keeps a commit that the branch got while its checkout was gone', async () => {
    const crew = build('touch new.txt; test -e mine.txt || exit 1');
    await crew.run(1, ['a@build'], '--branch', 'cart');
    await crew.expect(0, 'cleanup', 'workspaces', '--yes');
    commitOn(crew, { 'mine.txt': 'mine\n' });
    await crew.resume(0, ['a@build'], 'cart');
    assert.equal(crew.git('diff', '--name-only', 'HEAD', 'cart'), 'mine.txt\nnew.txt\n');
  });

  it('is applied after a rebase, after one of its stages, and over other line endings', async () => {
    const nodes = [step('one'), step('two', ['one']), command('commit', ['two'], 'git commit -qam Work')];
    const crew = onBranch([...nodes, gate('ok', ['commit']), command('up', ['ok'], 'git rebase trunk')], {
      scripts: { 'a@one': edits('sed -i s/one/1/ app.txt'), 'a@two': edits('sed -i s/1/2/ app.txt run.bat') },
      files: { '.gitattributes': '*.bat text eol=crlf\n', 'run.bat': '0\n1\n' },
    });
    crew.git('branch', '-m', 'trunk');
    await crew.run(3, ['a@one', 'a@two'], '--branch', 'cart');
    crew.write({ 'other.txt': 'second\n' });
    crew.commit();
    await crew.expect(0, 'approve', 'cart', 'ok');
    await crew.resume(0, [], 'cart');
    crew.write({ 'other.txt': 'third\n' });
    assert.deepEqual([await applied(crew, 'one'), await applied(crew)], ['app.txt\n', 'app.txt\nrun.bat\n']);
    assert.deepEqual([crew.read('app.txt'), crew.read('run.bat')], [LINES.replace('one', '2'), '0\n2\n']);
  });

  it('shows after a kill, and is not discarded with a commit made since', async () => {
    const half = (id: string) => `touch ${id}.half "$OUTSIDE/${id}"; ${HANG}`;
    const crew = onBranch([step('p'), step('q')], { scripts: { 'a@p': half('p'), 'a@q': half('q') } });
    const { child, done } = crew.start(['run', '--branch', 'cart']);
    await until(() => crew.has('../p') && crew.has('../q'));
    child.kill('SIGKILL');
    await done;
    assert.deepEqual([await names(crew), await names(crew, 'q')], ['p.half\nq.half\n', 'q.half\n']);
    const inCheckout = {
      cwd: await checkoutOf(crew),
      env: { ...crew.env, GIT_COMMITTER_DATE: '2099-01-01T00:00:00Z' },
    };
    execFileSync('git', ['commit', '-qm', 'Mine', '--allow-empty'], inCheckout);
    assert.match(await crew.expect(1, 'discard', 'cart'), /commits that the run did not make/);
    execFileSync('git', ['reset', '-q', 'HEAD~1'], inCheckout);
    assert.match(await crew.expect(0, 'discard', 'cart'), /commit \w+ and commit \w+/);
  });

  it('moves no branch that a stage switched to, and loses no commit to one that went back', async () => {
    const crew = onBranch([step('p'), step('q')], {
      scripts: {
        'a@p': turns(edits('git switch -q old'), ANSWER),
        'a@q': edits('touch q; git add q; git commit -qm Q'),
      },
    });
    crew.git('branch', 'old');
    const old = crew.git('rev-parse', 'old');
    crew.write({ 'later.txt': '' });
    crew.commit();
    assert.match((await crew.cli(['run', '--branch', 'cart'])).stderr, /left the branch/);
    await crew.expect(0, 'resume', 'cart');
    assert.deepEqual([crew.git('rev-parse', 'old'), crew.git('diff', '--name-only', 'HEAD', 'cart')], [old, 'q\n']);
  });

  it('stays in its checkout where it is in a submodule, and brings back no branch that was merged', async () => {
    const crew = build('echo precious > sub/app.txt; touch new.txt');
    crew.git('-c', 'protocol.file.allow=always', 'submodule', '-q', 'add', crew.root, 'sub');
    crew.commit();
    assert.match(await crew.run(0, ['a@build'], '--branch', 'cart'), /in sub is not on the branch/);
    const checkout = await checkoutOf(crew);
    crew.git('merge', '-q', 'cart');
    crew.git('branch', '-qd', 'cart');
    await crew.expect(0, 'cleanup', 'runs', '--keep', '0', '--yes');
    assert.equal(fs.readFileSync(path.join(checkout, 'sub/app.txt'), 'utf8'), 'precious\n');
    assert.equal(crew.git('branch', '--list', 'cart'), '');
  });
});
