import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { execa } from 'execa';
import { UserError } from '../../../src/core/errors';
import { startDetached } from '../../../src/core/process/start';
import { listProcesses } from '../../../src/core/process/table';
import { isAlive, scratchFolder, until } from '../../support/project';

const env = { PATH: process.env.PATH };

describe('a detached program', () => {
  it('gets its input, logs both outputs and carries no mark', async () => {
    const cwd = scratchFolder();
    const logFile = path.join(cwd, 'log');
    const { exited } = await startDetached(['sh', '-c', 'cat; echo "[$CREWDECK_CALL]" >&2'], {
      cwd,
      env: { ...env, CREWDECK_CALL: 'outer' },
      input: 'request\n',
      logFile,
    });
    await exited;
    assert.equal(fs.readFileSync(logFile, 'utf8'), 'request\n[]\n');
  });

  it('lets its starter end, and still reads all of a long input afterwards', async () => {
    const cwd = scratchFolder();
    const script =
      'head -c 990000 >first; until [ -e go ] || [ ! -e first ]; do sleep 0.02; done; cat first - >all; touch done';
    const starter = `require(${JSON.stringify(require.resolve('../../../src/core/process/start'))})
      .startDetached(['sh', '-c', process.argv[1]], { cwd: process.argv[2], env: process.env, input: 'x'.repeat(992000) })
      .then(({ pid }) => console.log(pid))`;
    const pid = Number(
      (await execa(process.execPath, ['-r', 'execa', '-r', 'tsx/cjs', '-e', starter, script, cwd])).stdout,
    );
    assert.equal(listProcesses().find((entry) => entry.pid === pid)?.group, pid);
    fs.writeFileSync(path.join(cwd, 'go'), '');
    await until(() => fs.existsSync(path.join(cwd, 'done')));
    assert.equal(fs.statSync(path.join(cwd, 'all')).size, 992_000);
  });

  it('may end without reading its input', async () => {
    const { pid, exited } = await startDetached(['false'], { cwd: scratchFolder(), env, input: 'x'.repeat(2_000_000) });
    await exited;
    assert.ok(!isAlive(pid));
  });

  it('that cannot start says why', async () => {
    const cwd = scratchFolder();
    const says = (pattern) => (error) => error instanceof UserError && pattern.test(error.message);
    await assert.rejects(startDetached(['no-such-program'], { cwd, env }), says(/no-such-program.*ENOENT/));
    await assert.rejects(startDetached(['true'], { cwd, env, logFile: path.join(cwd, 'no/log') }), says(/log.*ENOENT/));
  });
});
