import { coordGreedy, decrossTwoLayer, graphStratify, layeringLongestPath, sugiyama, twolayerAgg } from 'd3-dag';
import { Topology } from '../core/service/language';
import { type GraphNode, type Layout, NODE_SIZE } from '../protocol/panel';

const GAP = { along: 44, across: 16 };
/** Up to here the library's default draws the straightest edges and is still quick. */
const MOST_FOR_BEST = 40;
/** Counting the bends of long edges. Beyond it, untangling takes seconds and nobody can follow the lines anyway. */
const MOST_TO_UNTANGLE = 1500;
/** The same for pairs of edges that could cross, whose number grows with the square of a graph's width. */
const MOST_PAIRS = 250_000;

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
  const heights: number[] = [];
  const placed = nodes.map(({ id }) => {
    const column = depth.get(id) ?? 0;
    const row = heights[column] ?? 0;
    heights[column] = row + 1;
    return [
      id,
      {
        x: column * (NODE_SIZE.width + GAP.along) + NODE_SIZE.width / 2,
        y: row * (NODE_SIZE.height + GAP.across) + NODE_SIZE.height / 2,
      },
    ] as const;
  });
  return {
    width: heights.length * (NODE_SIZE.width + GAP.along) - GAP.along,
    height: Math.max(0, ...heights) * (NODE_SIZE.height + GAP.across) - GAP.across,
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
  const best = sugiyama().nodeSize([NODE_SIZE.height, NODE_SIZE.width]).gap([GAP.across, GAP.along]);
  const quick = best
    .layering(layeringLongestPath())
    .decross(decrossTwoLayer().order(twolayerAgg()).passes(4))
    .coord(coordGreedy());
  const { width: height, height: width } = (size <= MOST_FOR_BEST ? best : quick)(graph);
  return {
    width,
    height,
    nodes: Object.fromEntries(Array.from(graph.nodes(), ({ data, x, y }) => [data.id, { x: y, y: x }])),
    edges: Array.from(graph.links(), ({ source, target, points }) => ({
      from: source.data.id,
      to: target.data.id,
      via: points.slice(1, -1).map(([x, y]): [number, number] => [y, x]),
    })),
  };
}
