import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { openComments } from '../../src/core/plan/comments';
import { Plan } from '../../src/core/plan/store';
import { Project } from '../support/project';

// Each fixture is a whole project as a release left it, at /project. None is ever made again; a new format gets a new one.
const FIXTURES = path.resolve(__dirname, '../fixtures/stored');

function restore(name: string) {
  const project = new Project({}, { git: false });
  const stored = fs.readFileSync(path.join(FIXTURES, name), 'utf8').replaceAll('"/project/', `"${project.root}/`);
  for (const [file, content] of Object.entries(JSON.parse(stored)))
    project.write({ [file]: content.base64 ? Buffer.from(content.base64, 'base64') : content });
  fs.mkdirSync(project.path('.crewplane/checkpoints/refs'));
  return project;
}

function assertPlanOpens({ root }: Project) {
  const [plan] = Plan.list(root);
  assert.deepEqual([plan.info.title, plan.info.status], ['Shorten the notes', 'approved']);
  assert.deepEqual(
    openComments(plan).map(({ text, quote }) => [text, quote]),
    [['Keep the first line.', '2. Make the change: Shorten the notes']],
  );
}

describe('a paused review loop of format 1', () => {
  it('opens the run, with its logs, and undoes and redoes its changes', async () => {
    const project = restore('format-1.json');
    assert.deepEqual(
      (await project.latestRun()).stages.map(({ status }) => status),
      ['succeeded', 'waiting', 'pending'],
    );
    assert.match((await project.cli(['runs', 'logs', 'latest'])).stdout, /Edited\./);
    assert.match((await project.cli(['diff', 'latest', 'edit'])).stdout, /-original\n\+changed/);
    await project.cli(['undo', 'latest']);
    assert.deepEqual([project.read('notes.txt'), project.has('added.txt')], ['original\n', false]);
    await project.cli(['redo', 'latest']);
    assert.deepEqual([project.read('notes.txt'), project.read('added.txt')], ['changed\n', 'new\n']);
  });

  it('goes on with the paused run without repeating its finished stage', async () => {
    const project = restore('format-1.json');
    await project.cli(['approve', 'latest', 'signoff']);
    const { code, stderr } = await project.cli(['run']);
    assert.equal(code, 0, stderr);
    assert.doesNotMatch(stderr, /edit: editor/);
    assert.equal(project.list('.crewplane/execution-stages').length, 1);
  });

  it('opens the plan, with its approval and its comment', () => assertPlanOpens(restore('format-1.json')));
});

for (const format of [1, 2]) {
  describe(`stored runs of format ${format}`, () => {
    let project: Project;
    const keys = (workflow: string) =>
      project.list('.crewplane/execution-stages').filter((key) => key.startsWith(workflow));
    /** Runs the CLI, and insists on its exit code and on the programs that it starts. */
    async function expect(code: number, calls: string, ...args: string[]) {
      project.write({ '../calls': '' });
      const { stdout, stderr, ...ended } = await project.cli(args);
      assert.deepEqual([ended.code, project.read('../calls').replace(/\s+/g, ' ').trim()], [code, calls], stderr);
      return stdout + stderr;
    }
    beforeEach(() => {
      project = restore(`format-${format}-runs.json`);
    });

    it('are all listed, with the plan and its comment', async () => {
      const listed = JSON.parse(await expect(0, '', 'runs', 'list', '--json'));
      assert.deepEqual(
        listed.map(({ workflow, status }) => `${workflow} ${status}`),
        [
          'killed interrupted',
          'budget paused',
          'review failed',
          'tickets paused',
          'tickets paused',
          'finished succeeded',
        ],
      );
      assertPlanOpens(project);
    });

    it("keep a finished run's diff, undo and results", async () => {
      fs.rmSync(project.path('half.txt'));
      assert.match(await expect(0, '', 'run', 'finished'), /Identical context detected/);
      assert.match(await expect(0, '', 'diff', 'finished--'), /-original\n\+changed/);
      await expect(0, '', 'undo', 'finished--');
      assert.deepEqual([project.read('notes.txt'), project.has('added.txt')], ['original\n', false]);
      await expect(0, '', 'redo', 'finished--');
      assert.equal(project.read('added.txt'), 'new\n');
    });

    it('go on with each paused ticket, with its input and config, and repeat no stage', async () => {
      const [alpha, beta] = keys('tickets');
      for (const key of [alpha, beta]) await expect(0, '', 'approve', key, 'signoff');
      await expect(0, 'echo', 'run', 'tickets', '--input', 'ticket=Alpha');
      await expect(0, 'echo', 'resume', beta);
      await expect(0, 'echo', 'resume', beta, '--from', 'build');
      const built = (key: string) => project.read(`.crewplane/execution-results/${key}/build-result.md`);
      assert.match(built(alpha), /\n\s*Build Alpha/);
      assert.match(built(beta), /Other config:\s+Build Beta/);
      assert.equal(keys('tickets').length, 2);
    });

    it("keep a stopped ticket's input for when it is resumed", async () => {
      const [alpha] = keys('tickets');
      await expect(0, '', 'stop', alpha);
      await expect(3, '', 'resume', alpha);
      assert.equal(project.read(`.crewplane/execution-results/${alpha}/ticket-result.md`), 'Alpha');
    });

    it('go on with a review that ran out, a spent budget and a killed stage', async () => {
      assert.match(await expect(1, '', 'wait', 'review--'), /--one-more-round draft/);
      await expect(0, '', 'resume', 'review--', '--accept', 'draft');
      assert.match(await expect(3, '', 'wait', 'budget--'), /--budget tokens=MORE/);
      await expect(0, 'echo', 'resume', 'budget--', '--budget', 'tokens=1000');
      project.write({ '../go': '' });
      await expect(0, 'hanger', 'resume', 'killed--');
      assert.match(await expect(0, '', 'diff', 'killed--', '--name-only'), /^half\.txt\n/);
    });
  });
}
