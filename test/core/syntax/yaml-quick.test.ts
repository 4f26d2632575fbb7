import assert from 'node:assert/strict';
import fc from 'fast-check';
import { parseAnyYaml } from '../../../src/core/syntax/yaml-parse';
import { parseEverydayYaml } from '../../../src/core/syntax/yaml-quick';

const SAMPLE = `name: "A \\"flow\\"" # of work
description: |
  Two
  lines
budget: {usd: 1.50, tokens: 1_000, minutes: 0x10}
nodes:
  - id: 'it''s'
    needs: [a, "b",]  # both
    worktree:
    items: [{k: ~, on: true, n: -2e3}, {}]
    run: >-
      npm test
      --silent
  - providers:
    - folded
      over lines
    - [
       x, # one
      ]
`;

/** All that the validator reads of a tree. A block has no end of its own, and a block of text starts below its sign. */
function shapeOf({ kind, start, end, text, plain, flow, items, pairs }, source: string) {
  const inner = (node) => shapeOf(node, source);
  if (kind === 'scalar')
    return [text, plain, text && (plain || /^(["']).*\1$/s.test(source.slice(start, end))) && [start, end]];
  return [kind, start, flow && end, items?.map(inner) ?? pairs.map(({ key, value }) => [inner(key), inner(value)])];
}

describe('the quick YAML parser', () => {
  it('reads everyday YAML as the tolerant one does', () => {
    for (const text of [SAMPLE, SAMPLE.replaceAll('\n', '\r\n')])
      assert.deepEqual(shapeOf(parseEverydayYaml(text, 100), text), shapeOf(parseAnyYaml(text).root, text));
  });

  it('gives the same tree or none, after any edits', () => {
    const piece = fc.constantFrom('', ' ', '\n', '\t', ': ', '- ', '? ', '---\n', ...'#,:[]{}"\'|>&*!%\\x1'.split(''));
    const edit = fc.tuple(fc.nat(SAMPLE.length), fc.nat(3), piece);
    const property = fc.property(fc.array(edit, { minLength: 1, maxLength: 3 }), (edits) => {
      const text = edits.reduce((whole, [at, cut, put]) => whole.slice(0, at) + put + whole.slice(at + cut), SAMPLE);
      const quick = parseEverydayYaml(text, 100);
      const { root, faults } = parseAnyYaml(text);
      if (quick && !faults.length) assert.deepEqual(shapeOf(quick, text), shapeOf(root, text), text);
    });
    fc.assert(property, { seed: 1, numRuns: 1500 });
  });
});
