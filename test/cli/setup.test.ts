import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { Project } from '../support/project';

const SETTINGS = '../home/.config/crewdeck/settings.json';
const WORKFLOWS = '.crewplane/workflows';
const NAMES = ['claude', 'codex', 'gemini', 'copilot', 'opencode', 'kilo', 'pi', 'deepseek', 'ollama', 'crewship'];

/** Has a fake Claude that is logged in and a fake Codex that is not. Real agents on this machine stay out of reach. */
function withAgents() {
  const project = new Project();
  const agentPaths = Object.fromEntries(NAMES.map((name) => [name, path.join(project.outside, name)]));
  for (const [name, loginCode] of Object.entries({ claude: 0, codex: 1 }))
    fs.writeFileSync(
      agentPaths[name],
      `#!/bin/sh\n[ "$1" = --version ] || exit ${loginCode}\necho "${name} 1.2.3 (fake)"`,
      { mode: 0o755 },
    );
  project.write({ [SETTINGS]: JSON.stringify({ agentPaths, fromNewerVersion: true }) });
  return project;
}

describe('crewdeck init', () => {
  it('writes a project that runs at once, and overwrites nothing', async () => {
    const project = new Project();
    assert.equal((await project.cli(['init'])).code, 0);
    assert.deepEqual(project.list(WORKFLOWS), ['first-look.task.md', 'starters']);
    const { code, stderr } = await project.cli(['run']);
    assert.equal(code, 0, stderr);
    project.write({ [`${WORKFLOWS}/first-look.task.md`]: 'mine' });
    assert.match((await project.cli(['init'])).stderr, /Nothing was changed/);
    assert.equal(project.read(`${WORKFLOWS}/first-look.task.md`), 'mine');
  });

  it("puts no workflow beside the project's own", async () => {
    const project = new Project({ [`${WORKFLOWS}/own.task.md`]: 'mine' });
    await project.cli(['init']);
    assert.deepEqual(project.list(WORKFLOWS), ['own.task.md', 'starters']);
  });
});

describe('crewdeck onboarding', () => {
  it('lists versions, logins and billing variables, without their values', async () => {
    const { stdout } = await withAgents().cli(['onboarding'], { env: { ANTHROPIC_API_KEY: 'fake-key-value' } });
    assert.match(stdout, /claude .*1\.2\.3 · logged in · ANTHROPIC_API_KEY is set/);
    assert.match(stdout, /codex .*not logged in; run: codex login/);
    assert.match(stdout, /gemini .*not found; install: npm install -g @google\/gemini-cli/);
    assert.doesNotMatch(stdout, /fake-key/);
  });

  it('sets the default, and switches only the unedited starters, which stay valid', async () => {
    const project = withAgents();
    await project.cli(['init']);
    const edited = `${WORKFLOWS}/starters/review-diff.task.md`;
    const mine = `${project.read(edited)}\nMine.\n`;
    project.write({ [edited]: mine });
    assert.equal((await project.cli(['onboarding', '--agent', 'claude'])).code, 0);
    const { defaultAgent, fromNewerVersion } = JSON.parse(project.read(SETTINGS));
    assert.deepEqual([defaultAgent, fromNewerVersion, project.read(edited)], ['claude', true, mine]);
    const starters = project.list(`${WORKFLOWS}/starters`).map((name) => `${WORKFLOWS}/starters/${name}`);
    for (const file of [`${WORKFLOWS}/first-look.task.md`, ...starters]) {
      if (file === edited || !file.endsWith('.task.md')) continue;
      assert.doesNotMatch(project.read(file), /\bmock\b/, file);
      const { code, stderr } = await project.cli(['validate', file]);
      assert.equal(code, 0, stderr);
    }
  });

  it('refuses an agent that is unknown or missing', async () => {
    const project = withAgents();
    assert.match((await project.cli(['onboarding', '--agent', 'cluade'])).stderr, /Did you mean 'claude'/);
    assert.equal((await project.cli(['onboarding', '--agent', 'gemini'])).code, 1);
    assert.equal(JSON.parse(project.read(SETTINGS)).defaultAgent, undefined);
  });
});

describe('the per-user settings', () => {
  it('keep allowed commands by project, once each, and never an empty one', async () => {
    const project = new Project();
    for (const command of ['npm test', 'npm test']) await project.cli(['allow', command]);
    assert.equal((await project.cli(['allow', ' '])).code, 1);
    assert.deepEqual(JSON.parse(project.read(SETTINGS)).allowedCommands, { [project.root]: ['npm test'] });
  });

  it('are not overwritten when broken, and the error names the key', async () => {
    const broken = '\uFEFF{"withheldVariables": "KEY"}';
    const project = new Project({ [SETTINGS]: broken });
    assert.match(
      (await project.cli(['allow', 'ls'])).stderr,
      /settings\.json has a wrong type of value at 'withheldVariables'/,
    );
    assert.equal(project.read(SETTINGS), broken);
  });
});
