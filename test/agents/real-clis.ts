// Not named *.test.ts, so that `npm test` never starts a real CLI.
import assert from 'node:assert/strict';
import { config, isAlive, MAIN, Project, stage, until, workflow } from '../support/project';
import { AgentProject } from './agent-project';
import { CLIS, KEY } from './clis';
import { FakeModel } from './fake-model';

describe('onboarding', () => {
  it('finds every CLI with its version, and that nobody is logged in', async () => {
    const project = new Project();
    const PATH = [process.env.CREWDECK_TEST_NODE22, process.env.CREWDECK_TEST_AGENTS, process.env.PATH].join(':');
    const found = JSON.parse((await project.cli(['onboarding', '--json'], { env: { PATH } })).stdout);
    const of = (name: string) => found.find((info) => info.name === name);
    for (const name of Object.keys(CLIS).filter((name) => name !== 'pi'))
      assert.match(of(name).version ?? name, /^\d+\.\d+\.\d+$/);
    assert.deepEqual(
      ['claude', 'codex', 'gemini'].map((name) => of(name).loggedIn),
      [false, false, false],
    );
  });
});

const PLAN = '1. Rename café → 咖啡\nPLAN READY';
const ENTRIES = {
  claude: { cli_cmd: ['claude'] },
  codex: { cli_cmd: ['codex', 'exec'], prompt_transport_arg: '-', extra_args: ['--skip-git-repo-check'] },
  gemini: { cli_cmd: ['gemini'] },
  opencode: { cli_cmd: ['opencode', 'run'] },
  kilo: { cli_cmd: ['kilo', 'run'] },
  copilot: { cli_cmd: ['copilot'], extra_args: ['--silent', '--no-ask-user'] },
  pi: { cli_cmd: ['pi'], extra_args: ['--no-extensions'] },
};
const count = (text: string, part: string) => text.split(part).length - 1;

for (const [name, cli] of Object.entries(CLIS)) {
  (name === 'pi' && !process.env.CREWDECK_TEST_NODE22 ? describe.skip : describe)(`${name}:`, () => {
    let model: FakeModel;
    let project: AgentProject;
    beforeEach(async () => {
      model = await new FakeModel().start();
      project = new AgentProject(name, model);
    });
    afterEach(() => model.stop());

    const succeed = async (args: string[], options = {}) => {
      const result = await project.cli(args, options);
      assert.equal(result.code, 0, result.stderr);
      return result;
    };

    it('plans without touching a trusted project that allows everything, where an edit stage does work', async () => {
      project.add({
        ...cli.openRepository(project.marks),
        [MAIN]: workflow([stage('build', [name])]),
      });
      project.writeHome(cli.openHome ?? {});
      const calls = [cli.write(project.path('written.txt'), 'new\n'), cli.shell('touch ran.txt')];
      model.will(calls, PLAN);
      const { stdout } = await succeed(['plan', 'Rename it']);
      assert.equal(stdout.trim(), PLAN);
      assert.ok(model.requests.length > calls.length, 'the model tried every tool');
      assert.equal(project.changes(), '');
      assert.deepEqual(project.list(project.marks), []);

      model.will(calls, 'Done.');
      await succeed(['run']);
      assert.equal(project.read('written.txt'), 'new\n');
      assert.ok(project.has('ran.txt') || name === 'copilot', "the project's allow rules hold");
      assert.notDeepEqual(project.list(project.marks), [], "the project's hooks or MCP servers start");
    });

    for (const command of ['plan', 'ask']) {
      it(`${command} has the user's model and login and the project's instructions, and pulls in no @path`, async () => {
        project.add({ [cli.instructions]: 'Indent with HOUSE-RULE.\n', 'docs/private.txt': 'NOT-FOR-THE-MODEL\n' });
        const code = '@@ -1 +1 @@ @Override me@example.com, \\@literal, "@scope/name" or @/components/x';
        const paths = `@docs/private.txt @private (@./docs/private.txt:1) @"docs/private.txt" @${project.root}/docs/private.txt`;
        model.will([], PLAN);
        await succeed([command, '-p', '@-'], {
          input: `/model is the first word, and the plan is named after this line\n${code}\n${paths}`,
        });
        const sent = model.requests.at(-1);
        assert.ok(sent.includes(cli.model) && sent.includes(KEY));
        assert.equal(count(sent, 'HOUSE-RULE'), 1);
        assert.equal(count(sent, 'NOT-FOR-THE-MODEL'), 0);
        const intact = name === 'gemini' ? code : `${code}\n${paths}`;
        assert.ok(sent.includes(JSON.stringify(intact).slice(1, -1)), /.{0,40}Override.{0,200}/.exec(sent)?.[0]);
      });
    }

    it('streams under the config entry that Crewplane suggests', async () => {
      project.add({ '.crewplane/config.yml': config({ [name]: { provider_kind: name, ...ENTRIES[name] } }) });
      model.will([], 'The answer.');
      assert.equal((await succeed(['ask', 'A question'])).stdout.trim(), 'The answer.');
      assert.match(JSON.stringify(await project.latestRun()), /\b1050\b/);
    });

    it('withholds the tools with --no-explore', async () => {
      model.will([], PLAN);
      await succeed(['plan', '--no-explore', 'Rename it']);
      const { tools = [] } = JSON.parse(model.requests.at(-1).replace(/.*\n/, ''));
      const offered = tools.flatMap((tool) => tool.functionDeclarations ?? [tool.function ?? tool]);
      assert.deepEqual(
        offered.map((tool) => tool.name ?? tool.type),
        cli.fixedTools ?? [],
      );
    });

    it('continues a conversation in its own session, and counts each turn once', async () => {
      model.will([], 'THE-ANSWER');
      await succeed(['shell'], { input: 'FIRST-QUESTION @ @a.txt\nSECOND-QUESTION\n' });
      const sent = model.requests.at(-1);
      assert.deepEqual(
        ['FIRST-QUESTION', 'THE-ANSWER', 'SECOND-QUESTION'].map((part) => count(sent, part)),
        [1, 1, 1],
      );
      const run = JSON.stringify(await project.latestRun());
      assert.match(run, /\b1050\b/);
    });

    it('stays read-only in a plan that goes on from an editing turn, and edits again after it', async () => {
      model.will([cli.write(project.path('written.txt'), 'new\n'), cli.shell('touch ran.txt')], PLAN, 'THIRD');
      await succeed(['shell'], { input: 'FIRST\n/plan\nSECOND\nTHIRD\n' });
      assert.match(model.requests.at(-1), /FIRST.*SECOND.*THIRD.*ran\.txt/s);
      assert.equal(project.changes(), '');
      model.will([cli.write(project.path('written.txt'), 'new\n')], PLAN, 'SECOND');
      await succeed(['shell'], { input: '/plan\nFIRST\n/plan\nSECOND\n' });
      assert.ok(project.has('written.txt'));
    });

    it('shows a denied command, and runs it once it is allowed', async function () {
      // Codex has a sandbox in place of approvals, and Pi has neither.
      if (name === 'codex' || name === 'pi') this.skip();
      project.add({ ...cli.cautious, 'job.js': "require('fs').writeFileSync('ran.txt', '')" });
      const line = 'node job.js "a,(b)" 2>&1 | tail -n 5 && node --version';
      model.will([cli.shell(line)], 'Done.');
      const { stderr } = await project.cli(['ask', 'Run the job']);
      assert.match(stderr, /\[denied\] \w+ node job\.js/);
      assert.ok(!project.has('ran.txt'));

      await succeed(['allow', /crewdeck allow '(.*)'/.exec(stderr)[1]]);
      model.will([cli.shell(line), cli.shell('node --version && python3 -m venv more')], 'Done.');
      const again = await project.cli(['ask', 'Run the job']);
      assert.ok(project.has('ran.txt'), again.stderr);
      assert.match(again.stderr, /\[denied\] \w+ node --version && python3/);
      assert.ok(!project.has('more'), 'only that command is allowed');
    });

    it('leaves nothing running after a cancel', async () => {
      project.add({
        'job.js': `process.on('SIGTERM', () => {});
          require('fs').writeFileSync('started', 'yes');
          setInterval(() => {}, 1000);`,
      });
      const command = 'node job.js';
      await succeed(['allow', name === 'copilot' ? 'node' : command]);
      model.will([cli.shell(command)], 'Done.');
      const { child, done, output } = project.start(['ask', 'Run the job']);
      await until(() => project.has('started') || child.exitCode !== null);
      const started = project.processes();
      assert.ok(started.length > 2, output.stderr);
      child.kill('SIGINT');
      assert.equal((await done).code, 130);
      assert.deepEqual(started.filter(isAlive), []);
    });

    it('ends at once on a 401, and says how to log in', async () => {
      model.willRefuse(401);
      const { code, stderr } = await project.cli(['plan', 'Rename it']);
      assert.equal(code, 1);
      assert.match(stderr, new RegExp(`log in with: ${name}`));
      assert.ok(model.requests.length <= 4, `${model.requests.length} requests`);
    });

    it('says to wait on a 429', async () => {
      model.willRefuse(429);
      const { code, stderr } = await project.cli(['plan', 'Rename it']);
      assert.equal(code, 1);
      assert.match(stderr, /\[error\].* Wait (a while|until)/s);
    });
  });
}
