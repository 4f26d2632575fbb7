import assert from 'node:assert/strict';
import { layOut } from '../../src/worker/layout';

function twoLayers(width: number) {
  const first = Array.from({ length: width }, (_, row) => ({ id: `a${row}`, needs: [] }));
  return [...first, ...first.map((_, row) => ({ id: `b${row}`, needs: first.map(({ id }) => id) }))];
}

describe('the layout of a graph', () => {
  for (const width of [3, 20, 250]) {
    it(`keeps ${width} stages, and as many that each need them all, apart and in order`, () => {
      const { nodes, edges, node: size } = layOut(twoLayers(width));
      assert.equal(edges.length, width ** 2);
      assert.ok(edges.every(({ from, to }) => nodes[to].x - nodes[from].x > size.width));
      for (const layer of ['a', 'b']) {
        const heights = Array.from({ length: width }, (_, row) => nodes[`${layer}${row}`].y).sort((a, b) => a - b);
        assert.ok(heights.slice(1).every((y, index) => y - heights[index] > size.height));
      }
    });
  }

  it('places the stages of a half-typed workflow, with a cycle and an unknown need', () => {
    const { nodes, edges } = layOut([
      { id: 'a', needs: ['b', 'missing'] },
      { id: 'b', needs: ['a'] },
    ]);
    assert.notDeepEqual(nodes.a, nodes.b);
    assert.deepEqual(edges.map(({ from, to }) => from + to).sort(), ['ab', 'ba']);
  });
});
