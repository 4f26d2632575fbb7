import assert from 'node:assert/strict';
import { until } from '../support/project';
import { AgentProject } from './agent-project';
import { CLIS, KEY } from './clis';
import { FakeModel } from './fake-model';
import { callAs, PNG, person } from './real-calls';

const AGENTS = {
  gemini: { command: ['gemini', '--acp'], otherModel: 'gemini-2.5-flash' },
  opencode: { command: ['opencode', 'acp'], otherModel: 'anthropic/claude-sonnet-4-5' },
};

for (const [name, { command, otherModel }] of Object.entries(AGENTS)) {
  describe(`${name}: over ACP,`, () => {
    const cli = CLIS[name];
    let model: FakeModel;
    let project: AgentProject;
    beforeEach(async () => {
      model = await new FakeModel().start();
      project = new AgentProject(name, model);
      project.writeHome({ '.config/crewdeck/settings.json': JSON.stringify({ acpAgents: { acp: command } }) });
      project.add({ ...cli.cautious, 'job.js': "require('fs').appendFileSync('ran.txt', process.argv[2])" });
    });
    afterEach(() => model.stop());

    it('edits, waits for an answer and then runs the command, and is denied the next', async () => {
      const calls = [
        cli.write(project.path('new.txt'), 'new\n'),
        cli.shell('node job.js a'),
        cli.shell('node job.js b'),
      ];
      model.will(calls, 'Done.');
      const { asked, askPermission } = person();
      const calling = callAs(project, 'acp', { askPermission });
      const first = await until(() => asked[0]);
      assert.match(first.request.detail, /node job\.js a/);
      assert.ok(!project.has('ran.txt'));
      first.answer('once');
      (await until(() => asked[1])).answer('deny');
      const { edited, denied, events, answer, failure } = await calling;
      // OpenCode ends its turn at a denial.
      assert.equal(failure?.code ?? answer, name === 'opencode' ? 'provider_tool_error' : 'Done.');
      assert.deepEqual(
        events.filter(({ type, name }) => type === 'tool' && name === 'execute').map(({ detail }) => detail),
        ['node job.js a', 'node job.js b'],
      );
      assert.deepEqual(
        [project.read('ran.txt'), edited, denied.length, project.processes()],
        ['a', ['new.txt'], 1, []],
      );
    });

    it('takes a model and an image, goes on in its session, and says when that is lost', async () => {
      project.write({ '../shot.png': Buffer.from(PNG, 'base64') });
      model.will([], 'The first answer.');
      const first = await callAs(project, 'acp', {
        prompt: 'FIRST',
        model: otherModel,
        attachments: [project.path('../shot.png')],
      });
      assert.deepEqual([first.answer, first.failure, first.usage?.input], ['The first answer.', undefined, 1000]);
      assert.ok(model.requests.some((sent) => sent.includes(PNG) && sent.includes(otherModel.replace(/.*\//, ''))));
      model.will([], 'The second answer.');
      const second = await callAs(project, 'acp', { session: first.session });
      assert.deepEqual([second.answer, second.failure, second.usage?.input], ['The second answer.', undefined, 1000]);
      assert.match(model.requests.at(-1), /FIRST/);
      assert.equal(
        (await callAs(project, 'acp', { session: { id: crypto.randomUUID() } })).failure.code,
        'session_lost',
      );
    });

    it('plans without touching the project', async () => {
      const plan = '1. Do it\nPLAN READY';
      // Gemini reads no .env file in a folder that it does not trust, such as the copy.
      Object.assign(project.env, { GEMINI_API_KEY: KEY });
      model.will([cli.write('new.txt', 'new\n')], plan);
      const { stdout, stderr } = await project.cli(['plan', '--agent', 'acp', 'Rename it']);
      assert.deepEqual([stdout.trim(), project.changes()], [plan, ''], stderr);
    });

    it('says to log in on a 401', async () => {
      model.willRefuse(401);
      const { failure } = await callAs(project, 'acp');
      assert.equal(failure.code, 'auth_or_permission', failure.message);
    });
  });
}
