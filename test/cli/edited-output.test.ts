import assert from 'node:assert/strict';
import { RunRecord } from '../../src/core/records/record';
import { editOutput } from '../../src/core/run/edit-output';
import { APPROVE, Crew, gate, loop, step } from '../support/crew';

describe('a gate after an edited output', () => {
  const edit = (crew: Crew, text: string) => editOutput(RunRecord.open(crew.root, crew.runKeys()[0]), 'one', text);
  const shown = (crew: Crew) => {
    const { state, folder } = RunRecord.open(crew.root, crew.runKeys()[0]);
    return crew.read(folder.within('stages', state.stages.get('ok').gate.textFile));
  };

  it('takes no answer until it has asked again, about what was made of the new text', async () => {
    const crew = new Crew([step('one'), { ...loop('two'), needs: ['one'] }, gate('ok', ['two'])], {
      scripts: { 'b@two': APPROVE },
    });
    await crew.run(3, ['a@one', 'a@two', 'b@two']);
    assert.deepEqual(edit(crew, 'Mine'), ['two', 'ok']);
    assert.match(await crew.expect(1, 'approve', 'latest', 'ok'), /has changed since\. Resume the run/);
    await crew.resume(3, ['a@two', 'b@two']);
    assert.match(
      shown(crew),
      /^STAGE:ok\s+## a \(executor\)\n\nAnswer of a@two\.2\n\n## b \(reviewer\)\n\n\*\*Approved\.\*\*$/,
    );
  });

  it('can be answered again when the edit is taken back', async () => {
    const crew = new Crew([step('one'), gate('ok', ['one'])]);
    await crew.run(3, ['a@one']);
    const original = crew.result('one');
    edit(crew, 'Mine');
    edit(crew, original);
    await crew.resume(3, []);
    await crew.expect(0, 'approve', 'latest', 'ok');
  });
});
