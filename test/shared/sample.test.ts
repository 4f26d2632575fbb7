import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { Project } from '../support/project';

const SAMPLE = path.join(process.env.CREWDECK_SHARED ?? path.resolve(__dirname, '../../../shared'), 'crewplane-sample');

describe("Crewplane's sample", () => {
  const expected = JSON.parse(fs.readFileSync(path.join(SAMPLE, 'expected.json'), 'utf8'));

  for (const [file, results] of Object.entries(expected)) {
    it(`runs ${path.basename(file)}`, async () => {
      const project = new Project();
      fs.cpSync(path.join(SAMPLE, 'project'), project.root, { recursive: true });
      project.commit();
      const { code, stdout, stderr } = await project.cli(['run', '--tasks', file, '--json']);
      assert.equal(code, 0, stderr);
      assert.deepEqual(
        project.list(JSON.parse(stdout).results).filter((name) => name.endsWith('.md')),
        results,
      );
      assert.equal(project.git('status', '--porcelain'), '');
    });
  }

  it('lists, shows and prints the logs of the runs that Crewplane left', async () => {
    const project = new Project();
    fs.cpSync(path.join(SAMPLE, 'records'), project.path('.crewplane'), { recursive: true });
    const printed = async (...args: string[]) => {
      const { code, stdout, stderr } = await project.cli(['runs', ...args]);
      assert.equal(code, 0, stderr);
      return stdout;
    };
    assert.match(
      await printed('list'),
      /090955 +failed .*Design Review Example.*\n.*090834 +done .*Code Review Example/,
    );
    assert.match(
      await printed('show', 'latest'),
      /design\.discovery: done.*\n.*design\.iteration: failed.*\n.*could not resolve fixture.*\n.*design\.decision: blocked/,
    );
    const finished = JSON.parse(await printed('show', 'code-review', '--json'));
    assert.deepEqual(
      finished.stages.map(({ id, status, result }) => [id, status, fs.existsSync(result)]),
      ['review.context', 'review.iterate', 'review.summary'].map((id) => [id, 'succeeded', true]),
    );
    assert.match(await printed('logs', '20270102-090834'), /==> review\.context: [\s\S]*==> review\.summary: /);
    assert.doesNotMatch(
      await printed('logs', 'latest', '--node', 'design.iteration', '--follow'),
      /==> design\.discovery/,
    );
    assert.match(await printed('show', 'code-review', '--report'), /## review\.summary: done/);
  });
});
