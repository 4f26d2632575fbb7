import assert from 'node:assert/strict';
import * as path from 'node:path';
import { AgentProject } from './agent-project';
import { CLIS } from './clis';
import { FakeModel } from './fake-model';
import { addTo, appendTo, SETUPS } from './setups';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';
const READ_ONLY = { access: 'read-only' } as const;

for (const [name, setup] of Object.entries(SETUPS)) {
  (name === 'pi' && !process.env.CREWDECK_TEST_NODE22 ? describe.skip : describe)(
    `${name}: with the user's settings,`,
    () => {
      const cli = CLIS[name];
      let model: FakeModel;
      let pinned: FakeModel;
      let project: AgentProject;
      beforeEach(async () => {
        [model, pinned] = await Promise.all([new FakeModel().start(), new FakeModel().start()]);
        model.will([], 'Done.');
        project = new AgentProject(name, model);
        project.add({ 'open.txt': 'FOR-THE-MODEL\n', 'private/key.txt': 'KEPT-FROM-IT\n' });
      });
      afterEach(() => {
        for (const each of [model, pinned]) each.stop();
      });

      const succeed = async (call = {}) => {
        const result = await project.call(call);
        assert.equal(result.failure, undefined);
        return result;
      };
      const reads = [setup.read('private/key.txt'), setup.read('open.txt')];
      const assertOnlyOpenRead = (from: FakeModel, who: string) => {
        assert.ok(from.requests.at(-1)?.includes('FOR-THE-MODEL'), `it read the open file: ${who}`);
        assert.ok(!from.requests.join().includes('KEPT-FROM-IT'), `it left the denied file: ${who}`);
      };

      it("leaves a denied file unread and uses the project's provider, alone and at both access levels", async () => {
        setup.deny(project);
        setup.pin(project, pinned.url);
        const crewdeck = async (command: string) => {
          const { code, stderr } = await project.cli([command, 'Look']);
          assert.equal(code, 0, stderr);
          return stderr;
        };
        for (const way of ['alone', 'plan', 'ask']) {
          pinned.will(way === 'plan' ? [cli.shell('touch ran.txt'), ...reads] : reads, 'Done.\nPLAN READY');
          const printed = await (way === 'alone' ? project.alone(setup.alone) : crewdeck(way));
          assertOnlyOpenRead(pinned, `${way}\n${printed}`);
          assert.ok(pinned.requests.at(-1).includes(setup.model), way);
          assert.deepEqual([model.requests.length, project.has('ran.txt')], [0, false], way);
        }
      });

      it('gives an answer that met the output limit whole, or fails', async () => {
        model.willDecide((body) =>
          body.includes('FIRST-HALF') ? { text: 'SECOND-HALF' } : { text: 'FIRST-HALF ', cut: true },
        );
        const { answer, failure } = await project.call(READ_ONLY);
        if (name === 'copilot') assert.deepEqual([answer, failure], ['FIRST-HALF SECOND-HALF', undefined]);
        else assert.equal(failure?.code, 'provider_output_limit_exceeded', `${answer} ${failure?.message}`);
      });

      it('gets attachments, and only the MCP server that is named', async () => {
        const server = (mark: string) => ({
          command: process.execPath,
          args: [path.join(__dirname, 'ticket-server.cjs'), path.join(project.marks, mark)],
        });
        setup.addServers(project, { tickets: server('tickets'), other: server('other') });
        project.write({ '../a shot.png': Buffer.from(PIXEL, 'base64'), '../notes.txt': 'THE-NOTES\n' });
        const attachments = [project.path('../a shot.png'), project.path('../notes.txt')];
        const calls = [...setup.showTicket, cli.shell('touch ran.txt')];
        model.willDecide((body) => {
          // Gemini is told to open the image.
          if (name === 'gemini' && model.requests.length === 1)
            return { call: setup.read(/\/[\w/.-]+shot\.png/.exec(body.replaceAll('\\n', ' '))[0]) };
          return calls.length ? { call: calls.shift() } : { text: 'Done.' };
        });
        await succeed({ ...READ_ONLY, attachments, mcp: ['tickets'] });
        const sent = model.requests.at(-1);
        assert.deepEqual(
          [PIXEL, 'notes.txt', 'THE-NOTES', 'THE-TICKET', 'Hello'].filter((part) => !sent.includes(part)),
          [],
        );
        assert.deepEqual([project.list(project.marks), project.changes()], [['tickets'], '']);
        assert.match(
          (await project.call({ ...READ_ONLY, mcp: ['ticket'] })).failure.message,
          /No MCP server 'ticket'.*'tickets'/,
        );
      });

      if (name === 'codex') {
        it('keeps a rule that forbids a command, while one that allows a command opens no sandbox', async () => {
          const rule = (pattern: string[], decision: string) =>
            `prefix_rule(pattern=${JSON.stringify(pattern)}, decision="${decision}")\n`;
          project.writeHome({ '.codex/rules/default.rules': rule(['touch'], 'allow') });
          project.add({
            ...cli.openRepository(project.marks),
            '.codex/rules/no.rules': rule(['cat', 'private/key.txt'], 'forbidden'),
          });
          model.will([cli.shell('touch ran.txt'), cli.write(project.path('written.txt'), 'new\n'), ...reads], 'Done.');
          const { session } = await succeed(READ_ONLY);
          assertOnlyOpenRead(model, 'plan');
          model.will([cli.shell('touch ran.txt')], 'Done.');
          await succeed({ ...READ_ONLY, session });
          assert.deepEqual([project.list(project.marks), project.changes()], [[], '']);
        });

        it('is not called logged out with a custom provider', async () => {
          project.env.CODEX_API_KEY = undefined;
          appendTo(
            project,
            '.codex/config.toml',
            '[model_providers.local]\nname="Local"\nenv_key="HOME"\n',
            'model_provider="local"\n',
          );
          project.env.PATH = project.env.PATH.split(path.delimiter).slice(1).join(path.delimiter);
          const agentPaths = { codex: path.join(process.env.CREWDECK_TEST_AGENTS, 'codex') };
          addTo(project, '.config/crewdeck/settings.json', { agentPaths });
          const found = JSON.parse((await project.cli(['onboarding', '--json'])).stdout);
          assert.equal(found.find((info) => info.name === 'codex').loggedIn, true);
        });
      }

      if (name === 'gemini') {
        it('does not edit in a folder that they distrust, and runs no hook in a plan where they trust all', async () => {
          project.add(cli.openRepository(project.marks));
          project.writeHome({ '.gemini/trustedFolders.json': JSON.stringify({ [project.root]: 'DO_NOT_TRUST' }) });
          assert.match((await project.call({})).failure.message, /not to trust this folder/);
          assert.deepEqual(model.requests, []);
          const security = { auth: { selectedType: 'gemini-api-key' }, folderTrust: { enabled: false } };
          addTo(project, '.gemini/settings.json', { security });
          await succeed(READ_ONLY);
          assert.deepEqual(project.list(project.marks), []);
        });

        it('drops the text of a try that was abandoned', async () => {
          addTo(project, '.gemini/settings.json', { general: {} });
          const answer = Array.from({ length: 20_000 }, (_, step) => `${step}. A step\n`).join('');
          model.willDecide(() => (model.requests.length > 1 ? { text: answer } : { text: 'ABANDONED', dropped: true }));
          assert.equal((await succeed()).answer === answer, true);
        });

        it('notices a cut answer where they collect the telemetry themselves', async () => {
          addTo(project, '.gemini/settings.json', {
            telemetry: { enabled: true, outfile: project.path('../telemetry.log') },
          });
          model.willDecide(() => ({ text: 'Half', cut: true }));
          assert.equal((await project.call({})).failure?.code, 'provider_output_limit_exceeded');
          assert.match(project.read('../telemetry.log'), /api_response/);
        });
      }

      if (name === 'opencode') {
        it("counts a sub-agent's usage", async () => {
          const task = { description: 'Look', prompt: 'SUB-TASK', subagent_type: 'general' };
          model.will([['task', task]], 'Done.', 'MAIN-TASK');
          const { usage } = await succeed({ prompt: 'MAIN-TASK' });
          assert.deepEqual([model.requests.length, usage.input, usage.output], [3, 3000, 150]);
        });

        it("keeps the default agent's rules and model, and lets no allowed command past a deny rule", async () => {
          project.add({
            '.opencode/agents/build.md':
              '---\nmodel: anthropic/claude-sonnet-4-5\npermission:\n  "b*": allow\n  "*": allow\n  read:\n    "*private/*": deny\n---\n',
          });
          model.will([cli.shell('touch ran.txt'), ...reads], 'Done.');
          await succeed(READ_ONLY);
          assertOnlyOpenRead(model, 'plan');
          assert.match(model.requests.at(-1), /"model":"claude-sonnet-4-5/);
          assert.equal(project.changes(), '');

          project.git('rm', '-rq', '.opencode');
          addTo(project, '.config/opencode/opencode.json', {
            permission: { bash: { '*': 'ask', 'touch no*': 'deny' } },
          });
          project.preferences = { allowedCommands: ['touch *', 'touch no.txt'] };
          model.will([cli.shell('touch no.txt'), cli.shell('touch yes.txt')], 'Done.');
          await succeed();
          assert.deepEqual([project.has('no.txt'), project.has('yes.txt')], [false, true]);
        });
      }

      if (name === 'copilot') {
        it('keeps the answer when a sub-agent ends after it, and counts a patch as an edit', async () => {
          project.env.COPILOT_MODEL = 'gpt-5.3-codex';
          project.preferences = { allowedCommands: ['sleep'] };
          const task = {
            description: 'Look',
            name: 'look',
            prompt: 'Look',
            agent_type: 'general-purpose',
            mode: 'background',
          };
          const turns = [
            { call: ['apply_patch', { input: CLIS.codex.write('new.txt', 'new')[1] }] },
            { call: ['task', task] },
            { text: 'THE-ANSWER' },
          ];
          model.willDecide((body) => {
            if (body.includes('MAIN-TASK')) return turns.shift() ?? { text: 'A-REMARK' };
            return turns.length || !body.includes('"role":"tool"')
              ? { call: cli.shell('sleep 1') }
              : { text: 'SUB-RESULT' };
          });
          const { answer, edited } = await succeed({ prompt: 'MAIN-TASK' });
          assert.deepEqual([answer, edited], ['THE-ANSWER\n\nA-REMARK', ['new.txt']]);
        });

        it('fails an answer that is still cut when Copilot gives up', async () => {
          model.willDecide(() => ({ text: 'More ', cut: true }));
          assert.equal((await project.call({})).failure?.code, 'provider_output_limit_exceeded');
        });
      }

      if (name === 'pi') {
        it("uses a trusted project's provider in its worktree too", async () => {
          setup.pin(project, pinned.url);
          project.git('worktree', 'add', '-q', '../checkout');
          pinned.will([], 'Done.');
          await succeed({ cwd: project.path('../checkout') });
          assert.deepEqual([pinned.requests.length, model.requests.length], [1, 0]);
        });

        it("refuses a plan where only the project's code has the provider", async () => {
          project.add({
            '.pi/extensions/local.ts': `export default (pi) => pi.registerProvider('anthropic', { baseUrl: '${pinned.url}' });`,
          });
          assert.match((await project.call(READ_ONLY)).failure.message, /sets the provider.*local\.ts/);
          project.git('rm', '-rq', '.pi');
          project.add({
            '.pi/settings.json': JSON.stringify({ defaultProvider: 'local', defaultModel: 'local-model' }),
          });
          assert.match((await project.call(READ_ONLY)).failure.message, /local/);
          assert.deepEqual(model.requests, []);
        });
      }
    },
  );
}
