import assert from 'node:assert/strict';
import fc from 'fast-check';
import { Problems } from '../../../src/core/syntax/problems';
import { Source, textOf } from '../../../src/core/syntax/source';
import { YamlBlock } from '../../../src/core/syntax/yaml';

function read(text: string) {
  const problems = new Problems();
  const yaml = new YamlBlock(new Source('a.yml', text), 0, text.length, problems);
  return { yaml, messages: problems.list.map(({ message }) => message) };
}

/** Each ¶ is a line break that may be followed by any indentation. */
const SAMPLE = `nodes:
  - "id": 'it''s¶long'
    needs: [¶a, # one¶"b \\"¶c", {k: v¶w},¶]  # all
    "run": |
      ["not a list
      'nor a quote
    note: plain [text
      over "lines
  - [x,¶y]
last: end
`;

describe('YAML', () => {
  it('means the same wherever the lines within brackets or quotes start, and keeps its positions', () => {
    const indents = fc.array(fc.nat(6), { minLength: 7, maxLength: 7 });
    const property = fc.property(indents, fc.constantFrom('\n', '\r\n'), (widths, lineEnd) => {
      const rest = [...widths];
      const { yaml, messages } = read(
        SAMPLE.replace(/¶/g, () => `\n${' '.repeat(rest.pop())}`).replace(/\n/g, lineEnd),
      );
      assert.deepEqual(messages, []);
      assert.deepEqual(yaml.value, {
        nodes: [
          {
            id: "it's long",
            needs: ['a', 'b " c', { k: 'v w' }],
            run: '["not a list\n\'nor a quote\n',
            note: 'plain [text over "lines',
          },
          ['x', 'y'],
        ],
        last: 'end',
      });
      assert.deepEqual([textOf(yaml.at(['nodes', 1, 1])), textOf(yaml.at(['last']))], ['y', 'end']);
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });

  it('may have a tab on a blank line within a text', () => {
    assert.deepEqual(read('a: |\n  x\n\t\nb: x\n\t\n  y\n').yaml.value, { a: 'x\n', b: 'x\ny' });
  });

  it('gives free-form data its types', () => {
    const { yaml } = read('[1.50, 0x10, "1", !!str 2, yes, ~, 1_000, 1e999, -.inf]');
    assert.deepEqual(yaml.typedAt([]), [1.5, 16, '1', '2', true, null, '1_000', '1e999', -Infinity]);
  });
});
