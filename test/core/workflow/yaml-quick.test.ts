import assert from 'node:assert/strict';
import fc from 'fast-check';
import { isMap, isScalar, isSeq } from 'yaml';
import { parseEverydayYaml } from '../../../src/core/workflow/yaml-quick';
import { parseAnyYaml } from '../../../src/core/workflow/yaml-syntax';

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
function shapeOf(node) {
  if (isScalar(node))
    return [
      node.type,
      node.source,
      node.value,
      node.source && !node.type.startsWith('BLOCK') && node.range.slice(0, 2),
    ];
  const place = node.flow ? node.range.slice(0, 2) : node.range[0];
  if (isSeq(node)) return [place, node.items.map(shapeOf)];
  assert.ok(isMap(node));
  return [place, node.items.map(({ key, value }) => [shapeOf(key), shapeOf(value)])];
}

describe('the quick YAML parser', () => {
  it('reads everyday YAML as the tolerant one does', () => {
    for (const text of [SAMPLE, SAMPLE.replaceAll('\n', '\r\n')])
      assert.deepEqual(shapeOf(parseEverydayYaml(text, 100)), shapeOf(parseAnyYaml(text).root));
  });

  it('gives the same tree or none, after any edits', () => {
    const piece = fc.constantFrom('', ' ', '\n', '\t', ': ', '- ', '? ', '---\n', ...'#,:[]{}"\'|>&*!%\\x1'.split(''));
    const edit = fc.tuple(fc.nat(SAMPLE.length), fc.nat(3), piece);
    const property = fc.property(fc.array(edit, { minLength: 1, maxLength: 3 }), (edits) => {
      const text = edits.reduce((whole, [at, cut, put]) => whole.slice(0, at) + put + whole.slice(at + cut), SAMPLE);
      const quick = parseEverydayYaml(text, 100);
      const { root, faults } = parseAnyYaml(text);
      if (quick && !faults.length) assert.deepEqual(shapeOf(quick), shapeOf(root), text);
    });
    fc.assert(property, { seed: 1, numRuns: 1500 });
  });
});
