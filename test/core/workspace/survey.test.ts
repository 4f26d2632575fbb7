import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { Checkpoints } from '../../../src/core/workspace/checkpoints';
import { Store } from '../../../src/core/workspace/store';
import { readClock, stampInProject, stampOutside, stillHolds, takeSurvey } from '../../../src/core/workspace/survey';
import { Project, scratchFolder, until } from '../../support/project';

const PATHS = [
  'a',
  'b.log',
  'd',
  'd/a',
  'd/e/a',
  'd/e/b.log',
  'build/a',
  'build/x/a',
  'build/x',
  'd/build/a',
  'd/build',
];
const RULES = ['', '*.log\n', 'build/\n', '*\n', 'a\n!d/a\n', 'd/*\n!d/a\n'];
const RULE_FILES = [
  '.gitignore',
  'd/.gitignore',
  '.git/info/exclude',
  '../home/.config/git/ignore',
  '../one',
  '../two',
];
const SETTINGS_FILES = ['../system', '../home/.gitconfig', '../home/included', '.git/included'];
const SETTINGS = [
  '',
  '[core]\nexcludesFile = ../one\n',
  '[core]\nexcludesFile = ~/../two\n',
  '[include]\npath = ~/included\n',
];

const outerEnvironment = { ...process.env };
let ticks = 0;

function setVariables(project: Project, variables) {
  Object.assign(project.env, variables);
  Object.assign(process.env, variables);
}

/** A project whose Git settings, at every level, are files of the test's own. */
function isolated(files) {
  const project = new Project({ '../one': 'a\n', '../two': '*.log\n', ...files });
  project.git('config', 'include.path', 'included');
  setVariables(project, {
    HOME: project.home,
    XDG_CONFIG_HOME: '',
    GIT_CONFIG_SYSTEM: project.path('../system'),
    GIT_CONFIG_COUNT: '0',
  });
  return project;
}

/** Dates back each file that was just written, since a survey trusts none of the present second. */
function age(folder: string) {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    const file = join(folder, entry.name);
    if (entry.isDirectory() && !['objects', 'hooks'].includes(entry.name)) age(file);
    // Each gets a time of its own, or Git would take two texts of one size for the same.
    else if (entry.isFile() && !entry.name.startsWith('index-') && fs.statSync(file).mtimeMs > Date.now() - 5000)
      fs.utimesSync(file, 1e9, 1e9 + ticks++);
  }
}

/** Takes checkpoints until one needs no Git, which a store with a broken HEAD would show by being mended. */
async function settle(project: Project, checkpoints) {
  for (let tries = 0; tries < 200; tries++) {
    age(project.outside);
    await sleep(12);
    await checkpoints.take();
    await checkpoints.take();
    if (!(await asksGit(project, checkpoints))) return;
  }
  assert.fail('The survey never stands in for Git.');
}

async function asksGit(project: Project, checkpoints) {
  const head = project.path('.crewplane/checkpoints/HEAD');
  const intact = fs.readFileSync(head);
  fs.writeFileSync(head, 'broken');
  await checkpoints.take();
  const wasMended = fs.readFileSync(head, 'utf8') !== 'broken';
  fs.writeFileSync(head, intact);
  return wasMended;
}

/** What the project's own Git would commit, with no help from any earlier look. */
function byGitAlone(project: Project) {
  const names = new Set(project.git('ls-files', '--cached', '--others', '--exclude-standard').split('\n'));
  const files = [...names].sort().flatMap((name) => {
    const file = project.path(name);
    if (!fs.existsSync(dirname(file)) || fs.realpathSync(dirname(file)) !== dirname(file)) return [];
    const stats = fs.statSync(dirname(file)).isDirectory() ? fs.lstatSync(file, { throwIfNoEntry: false }) : undefined;
    if (stats?.isSymbolicLink()) return [`${name} 120000 ${fs.readlinkSync(file)}`];
    return stats?.isFile() ? [`${name} ${stats.mode & 0o100 ? 100755 : 100644} ${project.read(name)}`] : [];
  });
  const isStaged = project.git('diff', '--cached', '--name-only') !== '';
  return { files, head: project.git('rev-parse', 'HEAD').trim(), isStaged };
}

async function held(checkpoints) {
  const { tree, head, staged } = await checkpoints.take();
  const entries = await checkpoints.store.list(tree);
  const blobs = await checkpoints.store.read(entries.map(({ blob }) => blob));
  const files = entries.map(({ path, mode, blob }) => `${path} ${mode} ${blobs.get(blob)}`);
  return { files, head, isStaged: staged !== '' };
}

function perform(project: Project, { write, text, remove, folder, link, chmod, git }) {
  const swapped = remove ?? folder ?? link;
  try {
    const moved = project.path(`../moved${ticks++}`);
    if (swapped && project.has(swapped)) fs.renameSync(project.path(swapped), moved);
    if (folder) fs.mkdirSync(project.path(folder), { recursive: true });
    if (link) fs.symlinkSync(moved, project.path(link));
    if (write) project.write({ [write]: text });
    if (chmod) fs.chmodSync(project.path(chmod), 0o755);
    if (git) project.git(...git);
  } catch {
    // The step does not fit the files as they are.
  }
}

/** Each step meets a survey that holds, in the same process or from the one before. */
async function assertSeesAll(files, steps) {
  const project = isolated(files);
  let checkpoints = await Checkpoints.open(new Store(project.root));
  for (const step of steps) {
    await settle(project, checkpoints);
    if (step.reopen) await checkpoints.close();
    if (step.variables) setVariables(project, step.variables);
    perform(project, step);
    if (step.reopen) checkpoints = await Checkpoints.open(new Store(project.root));
    assert.deepEqual(await held(checkpoints), byGitAlone(project), JSON.stringify(step));
  }
}

describe('a checkpoint after a survey', () => {
  afterEach(() => {
    for (const name of Object.keys(process.env)) if (!(name in outerEnvironment)) delete process.env[name];
    Object.assign(process.env, outerEnvironment);
  });

  it('is what Git alone would take, after any changes', async () => {
    const path = fc.constantFrom(...PATHS);
    const writing = (names, texts) => fc.record({ write: fc.constantFrom(...names), text: fc.constantFrom(...texts) });
    const change = fc.oneof(
      { weight: 4, arbitrary: writing(PATHS, ['1', '2', 'long']) },
      { weight: 2, arbitrary: writing(RULE_FILES, RULES) },
      // A file that includes itself is an error to Git.
      writing(SETTINGS_FILES, SETTINGS).filter(
        ({ write, text }) => !(write === '../home/included' && text.includes('include')),
      ),
      ...['remove', 'folder', 'link', 'chmod'].map((kind) => fc.record({ [kind]: path })),
      path.map((name) => ({ git: ['add', '-f', name] })),
      fc.constantFrom({ git: ['commit', '--allow-empty', '-m', 'More'] }, { git: ['rm', '-r', '--cached', 'd'] }),
    );
    const step = fc.tuple(change, fc.boolean()).map(([each, reopen]) => ({ ...each, reopen }));
    const property = fc.asyncProperty(fc.array(step, { minLength: 8, maxLength: 12 }), (steps) =>
      assertSeesAll({ '.gitignore': 'build/\n', a: '1', 'd/a': '1', 'd/e/b.log': '1' }, steps),
    );
    await fc.assert(property, { seed: 7, numRuns: Number(process.env.FUZZ_RUNS ?? 6), endOnFailure: true });
  });

  const write = (name: string, text = '1') => ({ write: name, text });
  const excluding = (name: string) => `[core]\nexcludesFile = ../${name}\n`;
  for (const [name, steps] of Object.entries({
    'rules that the system, an included file or the repository names': [
      write('../system', `${excluding('one')}[include]\npath = ~/included\n`),
      write('new.log'),
      write('d/a'),
      write('../home/included', excluding('two')),
      write('../two', ''),
      write('../two', '*.log\n'),
      write('.git/included', excluding('one')),
    ],
    'rules that variables name for the next process': [
      write('new.log'),
      {
        reopen: true,
        variables: { GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'core.excludesFile', GIT_CONFIG_VALUE_0: '../two' },
      },
    ],
    'a file in a folder that was empty, or held only ignored files': [
      { folder: 'd/e' },
      write('d/e/a'),
      write('x/y/build/a'),
      write('x/y/a'),
    ],
    'a tracked file that comes back after it became ignored': [{ remove: 'a' }, write('.gitignore', 'a\n'), write('a')],
    'a tracked file in an ignored folder that ends up behind a link': [
      write('build/x/a'),
      write('build/y'),
      { git: ['add', '-f', 'build'] },
      { link: 'build/x' },
    ],
    'an edit in a folder that is called .gitignore': [write('d/.gitignore/a'), write('d/.gitignore/a', 'more')],
    'a commit on the branch behind a second symbolic ref': [
      { git: ['symbolic-ref', 'refs/heads/alias', 'refs/heads/main'] },
      { git: ['symbolic-ref', 'HEAD', 'refs/heads/alias'] },
      { git: ['branch', 'other'] },
      { git: ['commit', '--allow-empty', '-m', 'More'] },
      { git: ['update-ref', 'refs/heads/main', 'other'] },
    ],
  })) {
    it(`sees ${name}`, () => assertSeesAll({ '.gitignore': 'build/\n', a: '1' }, steps));
  }

  it('needs no Git in the next process either, while nothing changes', async () => {
    const project = isolated({ a: '1', 'd/a': '1' });
    const first = await Checkpoints.open(new Store(project.root));
    await settle(project, first);
    await first.close();
    assert.equal(await asksGit(project, await Checkpoints.open(new Store(project.root))), false);
  });

  it('sees an edit, and then a new file, in a project too large to survey whole', async () => {
    const project = isolated(Object.fromEntries(Array.from({ length: 2100 }, (_, n) => [`d${n % 9}/f${n}`, '1'])));
    const checkpoints = await Checkpoints.open(new Store(project.root));
    for (const name of ['d0/f0', 'd1/new']) {
      age(project.outside);
      await sleep(12);
      const before = await checkpoints.take();
      project.write({ [name]: '2' });
      const changes = await checkpoints.store.changes(before.tree, (await checkpoints.take()).tree);
      assert.deepEqual(
        changes.map((change) => change.path),
        [name],
      );
    }
  });

  it('does not take over the survey of the project that it was copied from', async () => {
    const project = isolated({ a: '1' });
    const first = await Checkpoints.open(new Store(project.root));
    await settle(project, first);
    await first.close();
    const copy = new Project({}, { git: false });
    fs.cpSync(project.root, copy.root, { recursive: true, preserveTimestamps: true });
    copy.write({ a: '2' });
    assert.deepEqual((await held(await Checkpoints.open(new Store(copy.root)))).files, ['a 100644 2']);
  });
});

describe('a stamp', () => {
  /** An old file, and a moment after it was made. */
  async function oldFile() {
    const folder = scratchFolder();
    const file = join(folder, 'a');
    fs.writeFileSync(file, '1');
    fs.utimesSync(file, 1e9, 1e9);
    await sleep(12);
    const probe = join(scratchFolder(), 'probe');
    return { folder, file, clock: await until(() => readClock(probe)) };
  }

  it('no longer holds after an edit that keeps the size and the time', async () => {
    const { file, clock } = await oldFile();
    const stamp = stampInProject([file], clock);
    assert.ok(stillHolds(stamp));
    fs.writeFileSync(file, '2');
    fs.utimesSync(file, 1e9, 1e9);
    assert.ok(!stillHolds(stamp));
  });

  it('is not made of what changed or went while Git was reading', async () => {
    const { folder, file, clock } = await oldFile();
    assert.ok(takeSurvey(folder, new Set(), [], clock));
    fs.chmodSync(file, 0o600);
    assert.equal(stampInProject([file], clock), undefined);
    fs.rmSync(file);
    assert.equal(stampOutside([file], clock), undefined);
    assert.equal(takeSurvey(folder, new Set(), [], clock), undefined);
  });

  it('is not made of a file that was written in the second in which Git began', async () => {
    const { file, clock } = await oldFile();
    const second = Math.ceil(clock.diskTime / 1000) + 60;
    fs.utimesSync(file, second, second);
    assert.equal(stampInProject([file], { ...clock, diskTime: second * 1000 + 900 }), undefined);
    assert.ok(stampInProject([file], { ...clock, diskTime: second * 1000 + 1100 }));
  });

  it('is made on another file system only of settings, once even a coarse clock has moved on', async () => {
    const { folder, file, clock } = await oldFile();
    const elsewhere = { ...clock, device: clock.device + 1, systemTime: fs.statSync(file).ctimeMs + 1000 };
    const later = { ...elsewhere, systemTime: elsewhere.systemTime + 2000 };
    assert.equal(stampOutside([file], elsewhere), undefined);
    assert.ok(stampOutside([file], later));
    assert.equal(takeSurvey(folder, new Set(), [], later), undefined);
  });
});
