import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { openComments } from '../../src/core/plan/comments';
import { Plan } from '../../src/core/plan/store';
import { Project } from '../support/project';

// Each fixture is a whole project as a release left it: a run paused at a gate, its checkpoints, and an
// approved plan with a comment. A fixture is never made again; a new format gets a new one.
const FIXTURES = path.resolve(__dirname, '../fixtures/stored');

for (const name of fs.readdirSync(FIXTURES)) {
  describe(`stored data in ${name}`, () => {
    function restore() {
      const files = Object.entries(JSON.parse(fs.readFileSync(path.join(FIXTURES, name), 'utf8')));
      const project = new Project(
        Object.fromEntries(
          files.map(([file, content]) => [file, content.base64 ? Buffer.from(content.base64, 'base64') : content]),
        ),
        { git: false },
      );
      fs.mkdirSync(project.path('.crewplane/checkpoints/refs'));
      return project;
    }

    it('opens the run, with its logs, and undoes and redoes its changes', async () => {
      const project = restore();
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
      const project = restore();
      await project.cli(['approve', 'latest', 'signoff']);
      const { code, stderr } = await project.cli(['run']);
      assert.equal(code, 0, stderr);
      assert.doesNotMatch(stderr, /edit: editor/);
      assert.equal(project.list('.crewplane/execution-stages').length, 1);
    });

    it('opens the plan, with its approval and its comment', () => {
      const [plan] = Plan.list(restore().root);
      assert.deepEqual([plan.info.title, plan.info.status], ['Shorten the notes', 'approved']);
      assert.deepEqual(
        openComments(plan).map(({ text, quote }) => [text, quote]),
        [['Keep the first line.', '2. Make the change: Shorten the notes']],
      );
    });
  });
}
