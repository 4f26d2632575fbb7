import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { Checkpoints } from '../../../src/core/workspace/checkpoints';
import { Project } from '../../support/project';

const PATHS = ['a', 'b.log', 'd/a', 'd/e/a', 'd/b.log', 'build/a', 'd/build/a', 'd/build'];
const RULES = ['', '*.log\n', 'build/\n', '*\n', 'a\n!d/a\n'];

const path = fc.constantFrom(...PATHS);
const step = fc.oneof(
  { weight: 3, arbitrary: fc.record({ write: path, text: fc.constantFrom('1', '2', 'long') }) },
  fc.record({
    write: fc.constantFrom('.gitignore', 'd/.gitignore', '.git/info/exclude'),
    text: fc.constantFrom(...RULES),
  }),
  fc.record({ remove: path }),
  fc.record({ folder: fc.constantFrom('d/e', 'd/build', 'build') }),
  fc.record({ chmod: path }),
  fc.record({ track: path }),
  fc.record({ reopen: fc.constant(true) }),
);

function perform(project: Project, { write, text, remove, folder, chmod, track }) {
  try {
    if (write) project.write({ [write]: text });
    if (remove) fs.rmSync(project.path(remove), { recursive: true });
    if (folder) fs.mkdirSync(project.path(folder), { recursive: true });
    if (chmod) fs.chmodSync(project.path(chmod), 0o755);
    if (track) project.git('add', '-f', track);
  } catch {
    // The step does not fit the files as they are.
  }
}

/** The files that the project's own Git would commit, each with its mode and text. */
function expected(project: Project) {
  const names = new Set(project.git('ls-files', '--cached', '--others', '--exclude-standard').split('\n'));
  return [...names].sort().flatMap((name) => {
    const stats = project.has(name) ? fs.statSync(project.path(name)) : undefined;
    return stats?.isFile() ? [`${name} ${stats.mode & 0o100 ? 100755 : 100644} ${project.read(name)}`] : [];
  });
}

async function held(checkpoints) {
  const entries = await checkpoints.store.list((await checkpoints.take()).tree);
  const blobs = await checkpoints.store.read(entries.map(({ blob }) => blob));
  return entries.map(({ path: name, mode, blob }) => `${name} ${mode} ${blobs.get(blob)}`);
}

/** A survey is made only of files that are older than the checkpoint. */
async function settle(checkpoints) {
  for (let takes = 0; takes < 2; takes++) await sleep(12).then(() => checkpoints.take());
}

describe('a checkpoint after a survey', () => {
  it('misses no change, in the same process or the next', async () => {
    const property = fc.asyncProperty(fc.array(step, { minLength: 6, maxLength: 12 }), async (steps) => {
      const project = new Project({ '.gitignore': 'build/\n', a: '1', 'd/a': '1' });
      let checkpoints = await Checkpoints.open(project.root);
      for (const each of steps) {
        await settle(checkpoints);
        if (each.reopen) await checkpoints.close();
        perform(project, each.reopen ? steps[0] : each);
        if (each.reopen) checkpoints = await Checkpoints.open(project.root);
        assert.deepEqual(await held(checkpoints), expected(project));
      }
    });
    await fc.assert(property, { seed: 7, numRuns: 12 });
  });

  it('needs no Git while nothing changes', async () => {
    const project = new Project({ a: '1', 'd/a': '1' });
    const first = await Checkpoints.open(project.root);
    await settle(first);
    const { tree } = await first.take();
    await first.close();
    // Git would refuse to work with this.
    const head = project.path('.crewplane/checkpoints/HEAD');
    const second = await Checkpoints.open(project.root);
    fs.writeFileSync(head, 'broken');
    assert.equal((await second.take()).tree, tree);
    assert.equal(fs.readFileSync(head, 'utf8'), 'broken');
  });

  it('sees an edit, and then a new file, in a project too large to survey whole', async () => {
    const project = new Project(Object.fromEntries(Array.from({ length: 2100 }, (_, n) => [`d${n % 9}/f${n}`, '1'])));
    const checkpoints = await Checkpoints.open(project.root);
    for (const name of ['d0/f0', 'd1/new']) {
      await settle(checkpoints);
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
    const project = new Project({ a: '1' });
    const first = await Checkpoints.open(project.root);
    await settle(first);
    await first.close();
    const copy = new Project({}, { git: false });
    fs.cpSync(project.root, copy.root, { recursive: true, preserveTimestamps: true });
    copy.write({ a: '2' });
    assert.deepEqual(await held(await Checkpoints.open(copy.root)), ['a 100644 2']);
  });
});
