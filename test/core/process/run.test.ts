import assert from 'node:assert/strict';
import * as path from 'node:path';
import { captureProgram, runProgram } from '../../../src/core/process/run';
import { isAlive, scratchFolder } from '../../support/project';

const base = () => ({ cwd: scratchFolder(), environment: { PATH: process.env.PATH } });
const capture = (command, more = {}) => captureProgram({ ...base(), command, ...more }, 10_000);
const DONE = { kind: 'exit', code: 0 };
const onLinux = process.platform === 'linux' ? it : it.skip;

/** Cancels the program once it has printed a line of pids, and gives those. */
async function cancelOnceStarted(command) {
  const stopper = new AbortController();
  let printed = '';
  const onStdout = (text) => {
    printed += text;
    if (printed.includes('\n')) stopper.abort();
  };
  const exit = await runProgram({ ...base(), command, signal: stopper.signal, onStdout, onStderr() {} });
  assert.deepEqual(exit, { kind: 'cancelled' });
  return printed.trim().split(' ').map(Number);
}

describe('a program', () => {
  it('that hangs is ended by its time-out, and a silent one by its idle time-out', async () => {
    assert.deepEqual((await capture('sleep 600', { timeoutSeconds: 0.1 })).exit, { kind: 'timeout', seconds: 0.1 });
    assert.deepEqual((await capture('sleep 600', { idleSeconds: 0.1 })).exit, { kind: 'idle', seconds: 0.1 });
  });

  onLinux('that ignores SIGTERM is killed, with its children in and outside its group', async () => {
    const pids = await cancelOnceStarted(
      `trap '' TERM; sleep 600 & a=$!; env -i setsid sleep 600 & echo $$ $a $!; wait`,
    );
    assert.equal(pids.length, 3);
    assert.deepEqual(pids.filter(isAlive), []);
  });

  it('need not read its input, even where a child of it holds that open', async () => {
    const input = 'x'.repeat(2_000_000);
    assert.deepEqual((await capture('true', { input })).exit, DONE);
    assert.deepEqual((await capture('exec 3<&0; sleep 600 <&3 & exit 0', { input })).exit, DONE);
  });

  it('that reads its input to the end gets an end', async () => {
    assert.equal((await capture('wc -c')).stdout.trim(), '0');
    assert.equal((await capture('wc -c', { input: 'x'.repeat(300_000) })).stdout.trim(), '300000');
  });

  it('that floods a pipe or a file is still timed out', async () => {
    for (const stdoutFile of [undefined, path.join(scratchFolder(), 'out')]) {
      const { exit, stdout } = await capture('while :; do echo flood; done', { timeoutSeconds: 0.2, stdoutFile });
      assert.equal(exit.kind, 'timeout');
      assert.ok(stdout.length <= 10_000);
    }
  });

  it('may print UTF-8 a byte at a time, or bytes that are no UTF-8', async () => {
    const bytes = [...Buffer.from('é日😀')].map((byte) => `printf '\\${byte.toString(8)}'; sleep 0.01`).join('; ');
    for (const stdoutFile of [undefined, path.join(scratchFolder(), 'out')])
      assert.equal((await capture(bytes, { stdoutFile })).stdout, 'é日😀');
    assert.equal((await capture("printf 'a\\377b\\303'")).stdout, 'a\uFFFDb\uFFFD');
  });

  for (const prefix of ['', 'setsid ']) {
    onLinux(`that leaves '${prefix}sleep' holding its pipes ends, and the child too`, async () => {
      const { exit, stdout } = await capture(
        `${prefix}sh -c 'echo $$; touch up; exec sleep 600' & until [ -e up ]; do sleep 0.01; done`,
      );
      assert.deepEqual(exit, DONE);
      assert.ok(Number(stdout) && !isAlive(Number(stdout)));
    });
  }

  it('that cannot start says why', async () => {
    assert.deepEqual((await capture(['no-such-program'])).exit, { kind: 'not-started', code: 'ENOENT' });
    assert.deepEqual((await capture(['echo', 'x'.repeat(3_000_000)])).exit, { kind: 'not-started', code: 'E2BIG' });
    assert.match((await capture(['echo', 'a\0b'])).exit.code, /NUL/);
    assert.match((await capture('true', { environment: { A: 'a\0b' } })).exit.code, /NUL/);
  });

  it('inherits no variable that it was not given', async () => {
    assert.ok(process.env.HOME);
    assert.doesNotMatch((await capture(['env'])).stdout, /^HOME=/m);
  });

  it('that a signal ends says which', async () => {
    assert.deepEqual((await capture('kill -KILL $$')).exit, { kind: 'signal', signal: 'SIGKILL' });
  });

  it('is ended when its output cannot be recorded', async () => {
    let pid = 0;
    const onStdout = (text) => {
      pid = Number(text);
      throw new Error('disk full');
    };
    await assert.rejects(
      runProgram({ ...base(), command: 'echo $$; sleep 600', onStdout, onStderr() {} }),
      /disk full/,
    );
    assert.ok(!isAlive(pid));
  });
});
