import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { command } from '../support/crew';
import { MAIN, Project, workflow } from '../support/project';

const MARKS = workflow([command('mark', [], 'touch mark')]).replace(/## mark[\s\S]*/, '');

describe('the project of a workflow', () => {
  it("is the user's, if the file is linked or named from elsewhere, and its imports come along", async () => {
    const imports = [{ path: 'lib.task.md', as: 'lib' }];
    const main = workflow([command('own', [], 'true')], {}, { imports }).replace(/## own[\s\S]*/, '');
    const team = new Project({ [MAIN]: main, '.crewplane/workflows/lib.task.md': MARKS });
    for (const name of ['team/main', team.path(MAIN)]) {
      const project = new Project({ '.crewplane/workflows/.keep': '' });
      fs.symlinkSync(team.path('.crewplane/workflows'), project.path('.crewplane/workflows/team'));
      const { code, stderr } = await project.cli(['run', name]);
      assert.equal(code, 0, stderr);
      assert.deepEqual([project.has('mark'), team.has('mark')], [true, false]);
    }
  });

  it('is its own, if that lies within, or the user is in none', async () => {
    const nested = new Project({ [`app/${MAIN}`]: MARKS });
    await nested.cli(['run', `app/${MAIN}`]);
    assert.ok(nested.has('app/mark'));
    const other = new Project({ [MAIN]: MARKS });
    await other.cli(['run', other.path(MAIN)], { cwd: other.home });
    assert.ok(other.has('mark'));
  });
});
