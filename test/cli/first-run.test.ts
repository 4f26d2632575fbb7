import assert from 'node:assert/strict';
import { MAIN, Project, stage, workflow } from '../support/project';

// Nothing here needs a shell, so this also runs on Windows.
describe('the first run', () => {
  it('finds a workflow by its name, and takes the latest run where none is named', async () => {
    const project = new Project({
      [MAIN]: workflow([stage('one')]),
      '.crewplane/workflows/more/other.task.md': workflow([stage('two')]),
    });
    assert.match((await project.cli(['run', 'more/other'])).stderr, /two: done/);
    assert.match((await project.cli(['diff'])).stderr, /No file was changed/);
    assert.match((await project.cli(['undo'])).stderr, /nothing to undo/);
  });

  it('inits, validates, runs, reuses and plans on the mock, in a folder with spaces and accents', async () => {
    const project = new Project({ 'mon dossier é/a.txt': 'a\r\n' }, { git: false });
    const cli = (...args: string[]) => project.cli(args, { cwd: project.path('mon dossier é') });
    for (const command of ['init', 'validate', 'run']) assert.equal((await cli(command)).code, 0, command);
    assert.match((await cli('run')).stderr, /Identical context detected/);
    assert.match(
      (await cli('plan', '--agent', 'mock', '--with-file', 'a.txt', 'Tidy')).stdout,
      /`a\.txt`[\s\S]*PLAN READY\n$/,
    );
  });
});
