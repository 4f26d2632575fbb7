import assert from 'node:assert/strict';
import { MAIN, stage, workflow } from '../support/project';
import { AgentProject } from './agent-project';
import { KEY } from './clis';
import { FakeModel, type ToolCall } from './fake-model';
import { addTo, appendTo, SETUPS } from './setups';

const json = JSON.stringify;

/** Each denies `private/` by its absolute path, and chooses the model or the provider in files that Git ignores. */
const USERS: Record<string, (project: AgentProject, url: string) => void> = {
  claude(project, url) {
    addTo(project, '.claude/settings.json', { permissions: { deny: [`Read(/${project.root}/private/**)`] } });
    project.write({ '.claude/settings.json': json({ model: 'local-model', env: { ANTHROPIC_BASE_URL: url } }) });
  },
  codex(project, url) {
    const profile = `[permissions.mine]\nextends=":workspace"\nfilesystem."${project.root}/private"="deny"\n`;
    appendTo(project, '.codex/config.toml', profile, 'default_permissions="mine"\n');
    SETUPS.codex.pin(project, url);
  },
  gemini(project, url) {
    project.env.GOOGLE_GEMINI_BASE_URL = undefined;
    project.writeHome({
      '.gemini/policies/mine.toml': `[[rule]]\ntoolName="read_file"\nargsPattern='${project.root}/private/'\ndecision="deny"\npriority=10\n`,
    });
    project.write({
      '.gemini/settings.json': json({ model: { name: 'local-model' } }),
      '.env': `GOOGLE_GEMINI_BASE_URL=${url}\nGEMINI_API_KEY=${KEY}\n`,
    });
  },
};

for (const [name, setUp] of Object.entries(USERS))
  describe(`${name}: on a branch,`, () => {
    it('keeps a rule with an absolute path, and the settings that Git ignores', async () => {
      const [model, pinned] = await Promise.all([new FakeModel().start(), new FakeModel().start()]);
      try {
        model.will([], 'Wrong.');
        const project = new AgentProject(name, model);
        project.git('config', 'user.name', 'A User');
        project.git('config', 'user.email', 'user@example.com');
        project.add({
          'open.txt': 'FOR-THE-MODEL',
          'private/key.txt': 'KEPT-FROM-IT',
          '.gitignore': `.${name}/\n.env\n`,
        });
        setUp(project, pinned.url);
        const read = SETUPS[name]?.read ?? ((file_path): ToolCall => ['Read', { file_path }]);
        for (const read_only of [true, false]) {
          project.add({ [MAIN]: workflow([stage('look', [name], { read_only })]) });
          const files = ['private/key.txt', 'open.txt'];
          pinned.willDecide(() => {
            const checkout = project.git('worktree', 'list').match(new RegExp(`^\\S+/b-${read_only}\\b`, 'm'));
            return files.length ? { call: read(`${checkout}/${files.shift()}`) } : { text: 'Done.' };
          });
          const { code, stderr } = await project.cli(['run', 'main', '--branch', `b-${read_only}`]);
          assert.equal(code, 0, stderr);
          const seen = ['FOR-THE-MODEL', 'KEPT-FROM-IT', 'local-model'].map((part) =>
            pinned.requests.at(-1).includes(part),
          );
          assert.deepEqual([...seen, model.requests.length], [true, false, true, 0]);
        }
      } finally {
        for (const each of [model, pinned]) each.stop();
      }
    });
  });
