import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { MAIN, Project, until } from '../support/project';
import { chainOf, fails, holdAt, succeeds } from '../support/tree';

const heldProject = () => new Project(chainOf({ a: `echo a >> "$OUTSIDE/calls"; ${holdAt('a')}` }));
const locksOf = (project) => project.list('.crewplane/locks').filter((name) => name.endsWith('.lock'));

async function withDeadOwner() {
  const project = heldProject();
  const run = project.start(['run']);
  await until(() => project.has('../a'));
  run.child.kill('SIGKILL');
  await run.done;
  for (const name of ['../a', '../calls']) fs.rmSync(project.path(name));
  const ownerFile = `.crewplane/locks/${locksOf(project)[0]}/owner.json`;
  const rewrite = (fields) =>
    project.write({ [ownerFile]: JSON.stringify({ ...JSON.parse(project.read(ownerFile)), ...fields }) });
  return { project, ownerFile, rewrite };
}

/** A process that runs the workflow in the editor's worker. SIGUSR2 crashes that worker. */
function openWindow({ root, env }) {
  return fork(path.resolve(__dirname, '../../scripts/soak-host.mjs'), [MAIN], {
    cwd: root,
    env,
    execArgv: [],
    silent: true,
  });
}

async function assertRuns(project) {
  project.write({ '../a.go': '' });
  await succeeds(project, ['run']);
  assert.deepEqual(locksOf(project), []);
}

describe('the lock of a workflow', () => {
  for (const dead of [false, true]) {
    it(`lets one of three simultaneous starts run${dead ? ', after a dead owner' : ''}`, async () => {
      const project = dead ? (await withDeadOwner()).project : heldProject();
      const ended = [];
      const runs = [1, 2, 3].map(() => project.cli(['run', '--force']).then((result) => ended.push(result)));
      await until(() => ended.length === 2);
      project.write({ '../a.go': '' });
      await Promise.all(runs);
      assert.deepEqual(
        ended.map(({ code, stderr }) => `${code} ${/already holds the lock/.test(stderr)}`),
        ['1 true', '1 true', '0 false'],
      );
      assert.equal(project.read('../calls'), 'a\n');
    });
  }

  it('lets one of two windows and a terminal run', async () => {
    const project = heldProject();
    const codes = [];
    const inWindow = () => once(openWindow(project), 'exit').then(([code]) => ({ code }));
    const runs = [inWindow(), inWindow(), project.cli(['run'])].map((run) => run.then(({ code }) => codes.push(code)));
    await until(() => codes.length === 2);
    project.write({ '../a.go': '' });
    await Promise.all(runs);
    assert.deepEqual(codes, [1, 1, 0]);
    assert.equal(project.read('../calls'), 'a\n');
  });

  it('is taken from a crashed worker whose stubborn agent is still being ended, once that is gone', async () => {
    const second = `ps -o stat= -p "$(cat "$OUTSIDE/a")" | grep -v Z > "$OUTSIDE/beside" || true`;
    const project = new Project(
      chainOf({ a: `if [ -e "$OUTSIDE/a" ]; then ${second}; else trap '' TERM; ${holdAt('a')}; fi` }),
    );
    const host = openWindow(project);
    try {
      await until(() => project.has('../a'));
      host.kill('SIGUSR2');
      await once(host, 'message');
      await succeeds(project, ['run']);
      assert.equal(project.read('../beside'), '');
    } finally {
      host.kill();
    }
  });

  it("is taken from a dead owner whose pid is now another's, and its run is marked", async () => {
    const { project, rewrite } = await withDeadOwner();
    const [key] = project.list('.crewplane/execution-stages');
    rewrite({ pid: process.pid, process_start_identity: 'long ago' });
    await assertRuns(project);
    const manifest = JSON.parse(project.read(`.crewplane/execution-stages/${key}/manifests/run.json`));
    assert.deepEqual([manifest.status, manifest.cancel_reason], ['cancelled', 'stale_lock_recovered']);
  });

  it('is taken where its owner file is torn', async () => {
    const { project, ownerFile } = await withDeadOwner();
    project.write({ [ownerFile]: '{"pid":' });
    await assertRuns(project);
  });

  it('holds for another machine only while that keeps touching it', async () => {
    const { project, ownerFile, rewrite } = await withDeadOwner();
    const touch = (seconds) => fs.utimesSync(project.path(`${ownerFile}/..`), seconds, seconds);
    rewrite({ hostname: 'elsewhere' });
    touch(Date.now() / 1000 + 600);
    await fails(project, ['run'], /on elsewhere already holds the lock/);
    touch(1000);
    await assertRuns(project);
  });
});
