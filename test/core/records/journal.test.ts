import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import fc from 'fast-check';
import { appendEvent, JournalReader } from '../../../src/core/records/journal';
import { RunRecord } from '../../../src/core/records/record';
import { initialState, reduce } from '../../../src/core/records/reducer';
import { summaryLines } from '../../../src/core/records/summary';
import { runAsJson } from '../../../src/core/service/run-json';
import { Crew, gate, loop, OBJECT, step } from '../../support/crew';

describe('the journal', () => {
  let open: () => RunRecord;
  let file: string;
  let whole: Buffer;
  before(async () => {
    const crew = new Crew([loop('work', { continue_on_failure: true }), gate('ok', ['work']), step('next', ['ok'])], {
      scripts: { 'b@work': OBJECT },
      front: { name: 'Grüße 日本語 🙂' },
    });
    await crew.expect(3, 'run');
    open = () => RunRecord.open(crew.root, crew.runKeys()[0]);
    file = open().folder.journal;
    whole = fs.readFileSync(file);
  });
  beforeEach(() => fs.writeFileSync(file, whole));

  it('gives the same state in whatever pieces it arrives, and changes no earlier state', () => {
    const expected = open().state;
    const property = fc.property(fc.array(fc.nat(whole.length), { maxLength: 8 }), (cuts) => {
      const reader = new JournalReader(file);
      let state = initialState(expected, expected.facts, expected.request);
      for (const cut of [...cuts.sort((a, b) => a - b), whole.length]) {
        fs.writeFileSync(file, whole.subarray(0, cut));
        const [earlier, copy] = [state, structuredClone(state)];
        state = reduce(state, reader.read());
        assert.deepEqual(earlier, copy);
      }
      assert.deepEqual(state, expected);
    });
    fc.assert(property, { seed: 1, numRuns: 40 });
  });

  it('does not let a torn last line swallow the next event', () => {
    fs.appendFileSync(file, '{"event_type":"node_fin');
    appendEvent(open(), { event_type: 'gate_answered', node_id: 'ok', approved: true, note: 'Fine' });
    assert.equal(open().state.stages.get('ok').gate.answer.note, 'Fine');
  });

  it('skips lines that are no events', () => {
    const expected = open().state;
    const junk = [
      'null',
      '[]',
      '\0\0\0',
      '{"event_type":"from_the_future"}',
      '{"event_type":"workflow_finished","timestamp":"soon"}',
    ];
    fs.writeFileSync(file, whole.toString().replaceAll('\n', `\n${junk.join('\n')}\n`));
    assert.deepEqual(open().state, expected);
  });

  it('opens whatever field is corrupt or line is missing', () => {
    const lines = whole.toString().trim().split('\n');
    const damage = fc.record({ line: fc.nat(lines.length - 1), field: fc.nat(), value: fc.jsonValue({ maxDepth: 2 }) });
    const property = fc.property(fc.array(damage, { minLength: 1 }), (damages) => {
      const events = lines.map((line) => JSON.parse(line));
      for (const { line, field, value } of damages) {
        const names = Object.keys(events[line]);
        events[line][names[field % names.length]] = value;
      }
      fs.writeFileSync(file, events.map((event) => `${JSON.stringify(event)}\n`).join(''));
      const { state, folder } = open();
      assert.notEqual(state.status, 'running');
      assert.equal(runAsJson(state, folder).stages.length, state.stages.size);
      assert.ok(summaryLines(state).length);
    });
    fc.assert(property, { seed: 2, numRuns: Number(process.env.RUNS ?? 200) });
  });
});
