import assert from 'node:assert/strict';
import { execFile, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { promisify } from 'node:util';
import { Worker } from 'node:worker_threads';
import { findRun } from '../../src/core/records/history';
import { CLI, isAlive, Project, until } from '../support/project';
import { chainOf, fails, holdAt, picture, succeeds } from '../support/tree';

const onLinux = process.platform === 'linux' ? it : it.skip;
const mayMount =
  process.platform === 'linux' && spawnSync('unshare', ['-rm', 'mount', '-t', 'tmpfs', 'tmpfs', '/mnt']).status === 0;
const withMounts = mayMount ? it : it.skip;

/** Stage `b` edits a file, starts a child and a daemon, and waits. */
function heldInB(prelude = '') {
  const b = `${prelude} echo b > b.txt; sleep 600 & child=$!; setsid sleep 600 >/dev/null 2>&1 & echo $$ $child $! > "$OUTSIDE/pids"`;
  return new Project(
    chainOf({ a: 'echo a >> "$OUTSIDE/calls"', b: `[ -e "$OUTSIDE/b.go" ] || { ${b}; ${holdAt('b')}; }` }),
  );
}

async function agentsOf(project) {
  await until(() => project.has('../b'));
  return project.read('../pids').trim().split(' ').map(Number);
}

async function assertResumes(project) {
  project.write({ '../b.go': '' });
  await succeeds(project, ['run']);
  assert.equal(project.read('../calls'), 'a\n');
  assert.equal((await succeeds(project, ['undo', 'latest', 'b'])).stdout.split(/\s/)[0], 'b.txt');
}

/** Runs a shell script in a mount namespace of its own, where `crewdeck` is the command. */
async function inMountNamespace(project, script) {
  const prelude = `exec 2>&1; crewdeck() { "${process.execPath}" "${CLI}" "$@"; echo "exit $?"; }`;
  const { stdout } = await promisify(execFile)('unshare', ['-rm', 'sh', '-c', `${prelude}\n${script}`], {
    cwd: project.root,
    env: project.env,
  });
  assert.doesNotMatch(stdout, /^\s+at /m);
  return stdout;
}

describe('a run', () => {
  onLinux('ends its agents on Ctrl-C, and can be resumed', async () => {
    const project = heldInB();
    const run = project.start(['run']);
    const pids = await agentsOf(project);
    run.child.kill('SIGINT');
    assert.equal((await run.done).code, 130);
    assert.deepEqual(pids.filter(isAlive), []);
    await assertResumes(project);
  });

  onLinux(
    'that is killed leaves no agent, not even one that ignores SIGTERM, and resumes past a torn line',
    async () => {
      const project = heldInB("trap '' TERM;");
      const run = project.start(['run']);
      const pids = await agentsOf(project);
      run.child.kill('SIGKILL');
      await run.done;
      const [key] = project.list('.crewplane/execution-stages');
      fs.appendFileSync(
        project.path(`.crewplane/execution-stages/${key}/logs/events.ndjson`),
        '{"event_type":"node_fin',
      );
      assert.match((await succeeds(project, ['diff', 'latest'])).stderr, /was killed in b/);
      await until(() => !pids.some(isAlive));
      await assertResumes(project);
    },
  );

  onLinux('that is killed again while it resumes still repeats no finished stage', async () => {
    const project = heldInB();
    for (const _ of ['first', 'second']) {
      const run = project.start(['run']);
      await agentsOf(project);
      run.child.kill('SIGKILL');
      await run.done;
      fs.rmSync(project.path('../b'));
    }
    const { key } = findRun(project.root, 'latest').folder;
    const journal = `.crewplane/execution-stages/${key}/logs/events.ndjson`;
    project.write({ [journal]: project.read(journal).replace(/^.*"node_started"[\s\S]*/m, '') });
    await assertResumes(project);
  });

  onLinux('in a worker thread that is terminated leaves no agent and no lock', async () => {
    const project = heldInB();
    const argv = [
      'run',
      project.path('.crewplane/workflows/main.task.md'),
      '-c',
      project.path('.crewplane/config.yml'),
    ];
    const worker = new Worker(CLI, { argv, env: project.env, execArgv: [], stdout: true, stderr: true });
    const pids = await agentsOf(project);
    await fails(project, ['run'], /already holds the lock/);
    await worker.terminate();
    await until(() => !pids.some(isAlive));
    await until(async () => (await project.latestRun()).status === 'interrupted');
    await assertResumes(project);
  });

  onLinux('leaves no daemon of an agent that finished', async () => {
    const daemon = `setsid sh -c '${holdAt('daemon')}' >/dev/null 2>&1 & until [ -e "$OUTSIDE/daemon" ]; do sleep 0.02; done`;
    const project = new Project(chainOf({ a: daemon }));
    await succeeds(project, ['run']);
    const pid = Number(project.read('../daemon'));
    assert.ok(await until(() => !isAlive(pid)));
  });

  onLinux('survives being killed at random points', async () => {
    const soak = path.resolve(__dirname, '../../scripts/soak.mjs');
    assert.match((await promisify(execFile)(process.execPath, [soak, '8'])).stdout, /^8 of 8 rounds passed/);
  });

  for (const [what, script] of Object.entries({
    'its records are': 'rm -rf .crewplane/execution-stages .crewplane/execution-results .crewplane/locks',
  })) {
    it(`ends cleanly when ${what} deleted under it, and the next one works`, async () => {
      const project = new Project(
        chainOf({ a: `echo a > a.txt; [ -e "$OUTSIDE/once" ] || ${script}; touch "$OUTSIDE/once"`, b: '' }),
      );
      await fails(project, ['run'], /deleted|removed/);
      await succeeds(project, ['run']);
      assert.equal((await project.latestRun()).status, 'succeeded');
    });
  }

  it('goes on, and says what is lost, when its checkpoints are deleted', async () => {
    const project = new Project(chainOf({ a: 'echo a > a.txt; rm -rf .crewplane/checkpoints', b: 'echo b > b.txt' }));
    assert.match((await succeeds(project, ['run'])).stderr, /checkpoint from before this stage was deleted/);
    assert.equal((await succeeds(project, ['undo', 'latest'])).stdout, 'b.txt\n');
  });

  it('keeps a secret that comes in two chunks out of every record and the terminal', async () => {
    const split = "printf zq81-fake; sleep 0.05; printf '%s\\n' -77-value";
    const project = new Project(
      chainOf({ a: 'sh "$OUTSIDE/say"; sh "$OUTSIDE/say" >&2', b: 'sh "$OUTSIDE/say" >&2; exit 1' }),
    );
    project.write({ '../say': split });
    const options = { env: { MY_TOKEN: 'zq81-fake-77-value' } };
    const printed = await fails(project, ['run'], /\[masked\]/, options);
    assert.doesNotMatch(JSON.stringify([printed, picture(project.path('.crewplane'))]), /zq81|77-value/);
  });

  withMounts('on a full disk says so, ends its agent, and resumes once there is room', async () => {
    const fill =
      '[ -e "$OUTSIDE/pid" ] || { echo $$ > "$OUTSIDE/pid"; cat /dev/zero > filler.tmp || true; echo more; sleep 600; }';
    const project = new Project({ '.gitignore': '*.tmp\n', ...chainOf({ a: 'echo a >> "$OUTSIDE/calls"', b: fill }) });
    const script = `mkdir ../small; mount -t tmpfs -o size=2m tmpfs ../small; cp -a . ../small; cd ../small
      crewdeck run; crewdeck run; rm filler.tmp; crewdeck run`;
    assert.match(await inMountNamespace(project, script), /disk is full.*exit 1.*disk is full.*exit 1.*exit 0/s);
    assert.equal(project.read('../calls'), 'a\n');
    assert.ok(!isAlive(Number(project.read('../pid'))));
  });

  withMounts('in a read-only folder names it, and starts no agent', async () => {
    const project = new Project(chainOf({ a: '' }));
    const said = await inMountNamespace(
      project,
      'mount --bind -o ro "$PWD" "$PWD"; cd "$PWD"; crewdeck run -n; crewdeck run',
    );
    assert.match(said, /exit 0\n✗ .*\.crewplane.*exit 1/s);
    assert.ok(!project.has('../a.prompt'));
  });
});

describe('an undo', () => {
  withMounts('that cannot write one file changes none', async () => {
    const project = new Project({ a: 'old', 'z/b': 'old', ...chainOf({ edit: 'echo new | tee a added z/b' }) });
    await succeeds(project, ['run']);
    const after = picture(project.root);
    const said = await inMountNamespace(project, 'mount --bind -o ro z z; crewdeck undo latest');
    assert.match(said, /No file was changed.*read-only.*exit 1/s);
    assert.deepEqual(picture(project.root), after);
  });
});
