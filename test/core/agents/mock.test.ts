import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { FakeAgents } from './fakes';

function mocked(options, fixtures = {}) {
  const invoker = { implementation: 'mock', options: { observation_delay_seconds: 0, ...options } };
  const project = new FakeAgents({ writer: { cli_cmd: ['never-started'] } }, { integrations: { invoker } });
  project.write(fixtures);
  const place = {
    stage: 'build',
    task: 'writer_executor_0',
    role: 'executor',
    round: 2,
    outputFile: project.path('out/a.md'),
  };
  const call = (origin = {}, more = {}) => project.call('writer', { origin: { ...place, ...origin }, ...more });
  return { project, call };
}
const FILE_MODE = { output_mode: 'file', output_dir: 'fx' };

describe('the mock invoker', () => {
  it('makes up the same answer each time, at no cost, with findings and a marker where asked', async () => {
    const plain = await mocked({}).call();
    assert.match(plain.answer, /^# Mock Invocation Output\n.*Node: build\n.*Round: 2\n/s);
    assert.doesNotMatch(plain.answer, /findings|Marker/);
    assert.equal(plain.cost.usd, 0);
    const seeded = async (seed: number) => (await mocked({ seed }).call({ findings: true })).answer;
    assert.match(await seeded(0), /Marker: [0-9a-f]{12}\n.*<!-- findings -->/s);
    assert.equal(await seeded(1), await seeded(1));
    assert.notEqual(await seeded(1), await seeded(2));
  });

  it('echoes the prompt, but approves as a reviewer', async () => {
    const { call } = mocked({ output_mode: ' Echo ' });
    assert.equal((await call({ findings: true })).answer, 'Hello');
    assert.match((await call({ role: 'reviewer' })).answer, /VERDICT: NO_FINDINGS/);
  });

  it('tries fixtures in order, and then makes an answer up unless it is strict', async () => {
    const own = ['writer_executor_0_round2', 'executor-round-2', 'writer_executor_0', 'executor'];
    const order = [
      ...[...own, 'default-executor'].map((name) => `build/review-audit-round-1/${name}`),
      ...own.map((name) => `build/${name}`),
      ...['build', 'default-executor', 'default'],
    ];
    const { project, call } = mocked(FILE_MODE, Object.fromEntries(order.map((name) => [`fx/${name}.md`, name])));
    assert.equal((await call()).answer, order[5]);
    for (const name of order) {
      assert.equal((await call({ audit: 1 })).answer, name);
      fs.rmSync(project.path(`fx/${name}.md`));
    }
    assert.match((await call()).answer, /^# Mock/);
    assert.match(
      (await mocked({ ...FILE_MODE, strict_file_mode: true }).call()).failure.message,
      /could not resolve fixture/,
    );
  });

  const withSidecar = (sidecar) =>
    mocked(FILE_MODE, { 'fx/build.md': 'Built.', 'fx/build.mutations.json': JSON.stringify(sidecar) });
  const file = (path: string) => [{ path, content: 'new' }];

  it("applies a fixture's mutations", async () => {
    const bare = withSidecar(file('notes/n.md'));
    await bare.call();
    assert.equal(bare.project.read('out/notes/n.md'), 'new');
    const { project, call } = withSidecar({ workspace_mutations: file('a.ts'), required_prompt_contains: ['Hell'] });
    await call({ inWorkspace: true });
    assert.equal(project.read('a.ts'), 'new');
  });

  for (const [sidecar, message] of [
    [{ required_prompt_contains: ['absent'] }, /lacks 'absent'/],
    [{ forbidden_prompt_contains: ['Hello'] }, /has 'Hello'/],
    [{ workspace_mutations: file('a.ts') }, /need a worktree/],
    [{ mutations: file('../a.ts') }, /leaves its folder/],
    [{ surprise: [] }, /unknown key/],
  ]) {
    it(`fails on the sidecar ${JSON.stringify(sidecar)}`, async () => {
      const { project, call } = withSidecar(sidecar);
      assert.match((await call()).failure.message, message);
      assert.ok(!project.has('a.ts'));
    });
  }

  it('fails where all keys of any one selector match', async () => {
    const { call } = mocked({ fail_when: [{ node_id: 'build', round_num: 1 }, { audit_round_num: 2 }] });
    const fails = async (origin) => /forced failure by selector/.test((await call(origin)).failure?.message ?? '');
    const seats = [{}, { round: 1 }, { round: 1, stage: 'other' }, { audit: 2 }];
    assert.deepEqual(await Promise.all(seats.map(fails)), [false, true, false, true]);
  });

  it('fails after the first delay and before the second, and can be cancelled in either', async () => {
    const fail_when = [{ provider: 'writer' }];
    const kindOf = async (options) =>
      (await mocked(options).call({}, { signal: AbortSignal.timeout(200) })).failure.code;
    assert.equal((await mocked({ observation_delay_seconds: 600, fail_when }).call()).failure.code, 'provider_error');
    assert.equal(await kindOf({ delay_seconds: 600, fail_when }), 'cancelled');
    assert.equal(await kindOf({ observation_delay_seconds: 600 }), 'cancelled');
  });

  it('logs in JSON lines', async () => {
    const { project, call } = mocked(FILE_MODE, { 'fx/build.md': 'Built.' });
    await call({}, { logFile: project.path('call.log') });
    const { invoker, node_id, source, fixture_path } = JSON.parse(project.read('call.log'));
    assert.deepEqual(
      [invoker, node_id, source, fixture_path],
      ['mock', 'build', 'fixture', project.path('fx/build.md')],
    );
  });
});
