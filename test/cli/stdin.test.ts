import assert from 'node:assert/strict';
import { execa } from 'execa';
import { CLI, Project, until } from '../support/project';

describe('stdin that stays open', () => {
  it('is named as what the command waits for, and what comes late still counts', async () => {
    const { root, env } = new Project();
    const child = execa(process.execPath, [CLI, 'plan', '--dry-run', 'Why?'], { cwd: root, env, extendEnv: false });
    let said = '';
    child.stderr.on('data', (text) => {
      said += text;
    });
    await until(() => said.includes('Waiting for stdin'));
    child.stdin.end('a late log');
    assert.match((await child).stdout, /Why\?.*a late log/s);
  });
});
