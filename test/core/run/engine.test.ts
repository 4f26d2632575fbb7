import assert from 'node:assert/strict';
import fc from 'fast-check';
import { pathOf } from '../../../src/core/service/history';
import { config, MAIN, Project, workflow } from '../../support/project';
import { runHere } from '../../support/service';

const SEED = 20270102;

/** Each stage needs some of those before it; `order` is how they are declared. */
const graphs = fc
  .array(
    fc.record({
      needs: fc.uniqueArray(fc.nat(8), { maxLength: 3 }),
      kind: fc.constantFrom('single', 'parallel', 'loop'),
      /** The calls that fail, in the first run and in the second. */
      fails: fc.subarray([0, 1]).map((runs) => (runs.length === 1 ? runs : [])),
      failsAgain: fc.boolean(),
      order: fc.nat(),
    }),
    { minLength: 2, maxLength: 9, size: 'max' },
  )
  .map((stages) =>
    stages
      .map((stage, index) => ({
        ...stage,
        id: `s${index}`,
        needs: [...new Set(index ? stage.needs.map((need) => `s${need % index}`) : [])],
        fails: stage.fails.length && stage.failsAgain ? [0, 1] : stage.fails,
      }))
      .sort((a, b) => a.order - b.order),
  );

const PROVIDERS = { single: ['a'], parallel: ['a', 'a', 'a'], loop: ['a', { provider: 'a', role: 'reviewer' }] };

function projectOf(stages) {
  const nodes = stages.map(({ id, needs, kind }) => ({
    id,
    needs,
    mode: kind === 'parallel' ? 'parallel' : 'sequential',
    providers: PROVIDERS[kind],
  }));
  const prompts = stages.map(({ id, needs }) => [id, `<${id}> ${needs.map((need) => `{{${need}.output}}`).join(' ')}`]);
  return new Project({ [MAIN]: workflow(nodes, Object.fromEntries(prompts)) }, { git: false });
}

/** The mock echoes its prompt, so each result holds all that came before it. */
async function runOnce(project: Project, limit: number, failing: string[]) {
  const options = {
    output_mode: 'echo',
    observation_delay_seconds: 0,
    fail_when: failing.map((id) => ({ node_id: id })),
  };
  const settings = {
    max_concurrent_nodes: limit,
    max_parallel_invocations: 2,
    integrations: { invoker: { implementation: 'mock', options } },
  };
  project.write({ '.crewplane/config.yml': config({ a: 'unused' }, settings) });
  const events = [];
  const outcome = await runHere(project, { onStart: (_, live) => live.listen((event) => events.push(event)) });
  return { ...outcome, events };
}

function checkOrderAndLimits(stages, limit: number, events) {
  const called = new Set(
    events.filter(({ event_type: type }) => type === 'invocation_started').map((event) => event.node_id),
  );
  const [finished, running, calls] = [new Set(), new Set(), new Map()];
  for (const { event_type: type, node_id: id } of events) {
    if (type === 'node_started') {
      for (const need of stages.find((stage) => stage.id === id).needs)
        assert.ok(finished.has(need), `${id} before ${need}`);
      if (called.has(id)) assert.ok(running.add(id).size <= limit);
    }
    if (type === 'node_finished') finished.add(id);
    if (type === 'node_finished' || type === 'node_failed') running.delete(id);
    if (type?.startsWith('invocation_')) calls.set(id, (calls.get(id) ?? 0) + (type === 'invocation_started' ? 1 : -1));
    assert.ok((calls.get(id) ?? 0) <= 2);
  }
  return called;
}

describe('random graphs with random failures', () => {
  it('keep order and limits, and resume to the results of an unbroken run without repeating a stage', async () => {
    const property = fc.asyncProperty(graphs, fc.integer({ min: 1, max: 3 }), async (stages, limit) => {
      const project = projectOf(stages);
      const done = new Set<string>();
      let last: Awaited<ReturnType<typeof runOnce>>;
      for (const pass of [0, 1, 2]) {
        const failing = stages.filter(({ fails }) => fails.includes(pass)).map(({ id }) => id);
        last = await runOnce(project, limit, failing);
        const called = checkOrderAndLimits(stages, limit, last.events);
        const expected = (id: string): string => {
          if (done.has(id)) return 'succeeded';
          if (stages.find((stage) => stage.id === id).needs.some((need) => expected(need) !== 'succeeded'))
            return 'blocked';
          return failing.includes(id) ? 'failed' : 'succeeded';
        };
        for (const { id } of stages) {
          assert.equal(last.state.stages.get(id).status, expected(id));
          assert.equal(called.has(id), !done.has(id) && expected(id) !== 'blocked');
        }
        for (const { id, status } of last.state.stages.values()) if (status === 'succeeded') done.add(id);
      }
      assert.equal(last.state.status, 'succeeded');
      const unbroken = await runOnce(projectOf(stages), limit, []);
      const resultOf = ({ run }, id: string) =>
        project.read(pathOf(run, { kind: 'output', stage: id })).replace(/^Generated: .*/gm, '');
      for (const { id } of stages) assert.equal(resultOf(last, id), resultOf(unbroken, id));
    });
    await fc.assert(property, { seed: SEED, numRuns: Number(process.env.RUNS ?? 12) });
  });
});
