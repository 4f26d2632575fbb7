import assert from 'node:assert/strict';
import fc from 'fast-check';
import { lineEdits, withEdits } from '../../../src/core/plan-format/edits';

describe('edits made during a revision', () => {
  const SENT = '## Steps\n1. Add the flag.\n2. Read the flag in the cart.\n3. Test it.\n\nPLAN READY\n';
  const REVISED =
    '## Steps\n1. Look.\n2. Add the new flag.\n3. Read the flag in the cart.\n4. Test it well.\n\nPLAN READY\n';

  it('are made again in the revision', () => {
    const cases = [
      ['flag.\n', 'flag.\n   Mine.\n', 'new flag.\n', 'new flag.\n   Mine.\n'],
      ['2. Read the flag in the cart.\n', '', '3. Read the flag in the cart.\n', ''],
      ['the cart.', 'the shop.', '3. Read the flag in the cart.', '2. Read the flag in the shop.'],
      ['Test it.', 'Test it twice.', 'well.\n', 'well.\n3. Test it twice.\n'],
      ['READY\n', 'READY\nA note\n', 'READY\n', 'READY\nA note\n'],
      ['## Steps', 'First\n## Steps', '## Steps', 'First\n## Steps'],
      [/\n/g, '\r\n', '', ''],
    ];
    for (const [from, to, was, is] of cases)
      assert.equal(withEdits(REVISED, SENT, SENT.replace(from, to)), REVISED.replace(was, is));
  });

  it('lose no line, whatever the texts', () => {
    const lines = fc.array(fc.constantFrom('', 'a b', 'a c', '1. a b', 'd', 'e f g', '---'), { minLength: 1 });
    fc.assert(
      fc.property(lines, lines, lines, (sent, edited, revised) => {
        const patched = [...sent];
        for (const edit of lineEdits(sent, edited).reverse())
          patched.splice(edit.start, edit.end - edit.start, ...edit.lines);
        assert.deepEqual(patched, edited);
        const merged = withEdits(revised.join('\n'), sent.join('\n'), edited.join('\n')).split('\n');
        for (const line of edited) assert.ok(sent.includes(line) || merged.includes(line));
      }),
      { seed: 5, numRuns: 500 },
    );
  });
});
