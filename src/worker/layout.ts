import { coordGreedy, decrossTwoLayer, graphStratify, layeringLongestPath, sugiyama, twolayerAgg } from 'd3-dag';
import { Topology } from '../core/service/language';
import type { GraphNode, Layout } from '../protocol/panel';

const GAP = { along: 44, across: 24 };
/** Up to here the library's default draws the straightest edges and is still quick. */
const MOST_FOR_BEST = 40;
/** Counting the bends of long edges. Beyond it, untangling takes seconds and nobody can follow the lines anyway. */
const MOST_TO_UNTANGLE = 1500;
/** The same for pairs of edges that could cross, whose number grows with the square of a graph's width. */
const MOST_PAIRS = 250_000;
const MOST_CHARS_A_LINE = 24;

/** Nothing can be measured here, so this allows for wide bold letters, two icons and the padding. */
function nodeSizeFor(nodes: readonly GraphNode[]): Layout['node'] {
  const longest = nodes.reduce((most, { id }) => Math.max(most, id.length), 1);
  const lines = Math.ceil(longest / MOST_CHARS_A_LINE);
  return { width: Math.max(172, 68 + 9 * Math.ceil(longest / lines)), height: 34 + 16 * lines };
}

function pairsThatCouldCross(nodes: readonly GraphNode[], depth: ReadonlyMap<string, number>): number {
  const edgesAfter: number[] = [];
  for (const { id, needs } of nodes) {
    for (const need of needs) {
      for (let column = depth.get(need) ?? 0; column < (depth.get(id) ?? 0); column++)
        edgesAfter[column] = (edgesAfter[column] ?? 0) + 1;
    }
  }
  return edgesAfter.reduce((pairs, edges) => pairs + edges ** 2, 0);
}

function inColumns(nodes: readonly GraphNode[], depth: ReadonlyMap<string, number>): Layout {
  const node = nodeSizeFor(nodes);
  const heights: number[] = [];
  const placed = nodes.map(({ id }) => {
    const column = depth.get(id) ?? 0;
    const row = heights[column] ?? 0;
    heights[column] = row + 1;
    return [
      id,
      {
        x: column * (node.width + GAP.along) + node.width / 2,
        y: row * (node.height + GAP.across) + node.height / 2,
      },
    ] as const;
  });
  return {
    width: heights.length * (node.width + GAP.along) - GAP.along,
    height: Math.max(0, ...heights) * (node.height + GAP.across) - GAP.across,
    node,
    nodes: Object.fromEntries(placed),
    edges: nodes.flatMap(({ id, needs }) => needs.map((from) => ({ from, to: id, via: [] }))),
  };
}

/** Left to right. A half-typed workflow may name stages that do not exist, or go in circles. */
export function layOut(given: readonly GraphNode[]): Layout {
  const unique = [...new Map(given.map((node) => [node.id, node])).values()];
  const { depth, byId } = new Topology(unique);
  const nodes = unique.map(({ id, needs }) => ({
    id,
    needs: [...new Set(needs)].filter((need) => need !== id && byId.has(need)),
  }));
  const bends = nodes.reduce(
    (count, { id, needs }) =>
      needs.reduce((sum, need) => sum + (depth.get(id) ?? 0) - (depth.get(need) ?? 0) - 1, count),
    0,
  );
  const size = nodes.length + bends;
  const hasCycle = depth.size < nodes.length;
  if (!nodes.length || hasCycle || size > MOST_TO_UNTANGLE || pairsThatCouldCross(nodes, depth) > MOST_PAIRS)
    return inColumns(nodes, depth);

  const graph = graphStratify()(nodes.map(({ id, needs }) => ({ id, parentIds: needs })));
  const node = nodeSizeFor(nodes);
  const best = sugiyama().nodeSize([node.height, node.width]).gap([GAP.across, GAP.along]);
  const quick = best
    .layering(layeringLongestPath())
    .decross(decrossTwoLayer().order(twolayerAgg()).passes(4))
    .coord(coordGreedy());
  const { width: height, height: width } = (size <= MOST_FOR_BEST ? best : quick)(graph);
  return {
    width,
    height,
    node,
    nodes: Object.fromEntries(Array.from(graph.nodes(), ({ data, x, y }) => [data.id, { x: y, y: x }])),
    edges: Array.from(graph.links(), ({ source, target, points }) => ({
      from: source.data.id,
      to: target.data.id,
      via: points.slice(1, -1).map(([x, y]): [number, number] => [y, x]),
    })),
  };
}
