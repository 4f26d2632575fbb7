import assert from 'node:assert/strict';
import { config, MAIN, Project, stage, workflow } from '../support/project';

const project = (files) => new Project(files, { git: false });
const VALID = workflow([stage('a')]);
const INVALID = workflow([stage('build'), stage('b', ['mokc'], { needs: ['biuld'] })]);

describe('crewdeck validate', () => {
  it('finds the only workflow from a subfolder, and writes nothing', async () => {
    const here = project({ [MAIN]: VALID, 'src/x': '' });
    const { code, stdout, stderr } = await here.cli(['validate'], { cwd: here.path('src') });
    assert.deepEqual([code, stderr, here.list('.crewplane')], [0, '', ['workflows']]);
    assert.match(stdout, /Valid.*1 stage/);
  });

  it('lists every problem with its file, line, column and fix', async () => {
    const { code, stdout, stderr } = await project({ [MAIN]: INVALID }).cli(['validate']);
    assert.deepEqual([code, stdout], [1, '']);
    assert.deepEqual(stderr.trimEnd().split('\n'), [
      `${MAIN}:5:49: error: Unknown provider 'mokc'. Did you mean 'mock'?`,
      `${MAIN}:5:66: error: Unknown stage 'biuld'. Did you mean 'build'?`,
      '✗ Invalid: 2 errors',
    ]);
  });

  it('answers scripts in JSON', async () => {
    const { code, stdout } = await project({ [MAIN]: INVALID }).cli(['validate', '--json']);
    const { valid, problems } = JSON.parse(stdout);
    assert.deepEqual(
      [code, valid, problems.map((each) => each.code)],
      [1, false, ['unknown-stage', 'unknown-provider']],
    );
  });

  it('checks the repository of a workflow with worktrees, also in JSON', async () => {
    const here = project({
      [MAIN]: workflow([stage('a')], {}, { worktrees: { w: { kind: 'snapshot' } } }),
      '.crewplane/config.yml': config({}, { workspace: { enabled: true } }),
    });
    const { code, stdout } = await here.cli(['validate', '--json']);
    assert.equal(code, 1);
    assert.match(JSON.parse(stdout).problems[0].message, /Git repository/);
  });

  it('wants the programs, except with --mock, and takes another config', async () => {
    const here = project({
      [MAIN]: workflow([stage('a', ['x'])]),
      'ci.yml': config({ x: { cli_cmd: ['no-such-cli'] } }),
    });
    assert.match((await here.cli(['validate', '-c', 'ci.yml'])).stderr, /error: .*no-such-cli/);
    assert.equal((await here.cli(['validate', '-c', 'ci.yml', '--mock'])).code, 0);
  });

  it('says which workflow is missing, or that there are several', async () => {
    const here = project({ [MAIN]: VALID, '.crewplane/workflows/other.task.md': VALID });
    assert.match((await here.cli(['validate'])).stderr, /Multiple workflow files.*other\.task\.md/s);
    assert.match((await here.cli(['validate', 'gone.task.md'])).stderr, /File not found: .*gone\.task\.md/);
  });

  it("prints a workflow's control characters harmlessly", async () => {
    const { stderr } = await project({ [MAIN]: workflow([stage('a', ['\u001b[2Jx\ny'])]) }).cli(['validate']);
    assert.deepEqual([stderr.includes('\u001b'), stderr.trimEnd().split('\n').length], [false, 2]);
  });
});
