import assert from 'node:assert/strict';
import fc from 'fast-check';
import { appendEvent } from '../../../src/core/records/journal';
import { RunRecord } from '../../../src/core/records/record';
import { type RunState, waitingGates } from '../../../src/core/records/state';
import { config, MAIN, Project, stage, workflow } from '../../support/project';
import { runHere } from '../../support/service';

const MAX = 2;

/** `s0` is an agent stage, and all others come after it. A gate sends work back to one of its agent ancestors. */
const graphs = fc
  .array(
    fc.record({ needs: fc.array(fc.nat(8), { minLength: 1, maxLength: 2 }), isGate: fc.boolean(), to: fc.nat(8) }),
    {
      minLength: 2,
      maxLength: 7,
      size: 'max',
    },
  )
  .map((drafts) => {
    const nodes = [stage('s0', ['mock'], { needs: [] })];
    const agentsUpTo = [['s0']];
    for (const { needs: drawn, isGate, to } of drafts) {
      const id = `s${nodes.length}`;
      const indexes = [...new Set(drawn.map((need) => need % nodes.length))];
      const needs = indexes.map((index) => `s${index}`);
      const above = indexes.flatMap((index) => agentsUpTo[index]);
      agentsUpTo.push(isGate ? above : [...above, id]);
      nodes.push(
        isGate
          ? { id, mode: 'gate', needs, send_back: { to: above[to % above.length], max: MAX } }
          : stage(id, ['mock'], { needs }),
      );
    }
    return nodes;
  });

describe('random graphs with random answers at their gates', () => {
  it('always end, within max, with every result made after those that it needs', async () => {
    const answers = fc.array(fc.record({ approves: fc.boolean(), atOnce: fc.boolean() }), {
      maxLength: 12,
      size: 'max',
    });
    const property = fc.asyncProperty(graphs, answers, fc.integer({ min: 1, max: 3 }), async (nodes, drawn, limit) => {
      const files = { [MAIN]: workflow(nodes), '.crewplane/config.yml': config({}, { max_concurrent_nodes: limit }) };
      const project = new Project(files, { git: false });
      const left = [...drawn];
      const answer = (key: string, id: string) =>
        appendEvent(RunRecord.open(project.root, key), {
          event_type: 'gate_answered',
          node_id: id,
          approved: left.shift()?.approves ?? true,
          note: id,
        });
      const events = [];
      let state: RunState | undefined;
      do {
        for (const { id } of state ? waitingGates(state) : []) answer(state.key, id);
        ({ state } = await runHere(project, {
          onStart: (run, live) =>
            live.listen((event) => {
              events.push(event);
              if (
                event.event_type === 'gate_opened' &&
                left[0]?.atOnce &&
                event.text_file.endsWith(`${event.node_id}/gate.md`)
              )
                answer(run.key, event.node_id);
            }),
        }));
      } while (state.status === 'paused');

      assert.equal(project.list('.crewplane/execution-stages').length, 1);
      const plain = ({ stages }: RunState) => JSON.parse(JSON.stringify([...stages]));
      assert.deepEqual(plain(RunRecord.open(project.root, state.key).state), plain(state));
      const last = (type: string, id: string) =>
        events.findLastIndex((event) => event.event_type === type && event.node_id === id);
      for (const { id, needs, status, timesSentBack, gate, feedback } of state.stages.values()) {
        assert.ok(timesSentBack <= MAX);
        assert.ok(['succeeded', 'failed', 'blocked'].includes(status), `${id} is ${status}`);
        assert.equal(feedback.length, events.filter(({ to }) => to === id).length);
        if (status === 'failed') assert.deepEqual([timesSentBack, gate.answer.approved], [MAX, false]);
        if (status !== 'succeeded') continue;
        assert.notEqual(gate?.answer.approved, false);
        for (const need of needs) assert.ok(last('node_started', id) > last('node_finished', need));
      }
    });
    await fc.assert(property, { seed: 7, numRuns: Number(process.env.RUNS ?? 12) });
  });
});
