import { layOut } from '../src/worker/layout';
import { median, ms, printRow } from './workloads';

/** Each stage needs `needs` stages of the layer before its own. */
function inLayers(count: number, width: number, needs: number) {
  const idAt = (layer: number, row: number) => `s${layer * width + (row % width)}`;
  return Array.from({ length: count }, (_, index) => ({
    id: `s${index}`,
    needs:
      index < width
        ? []
        : Array.from({ length: needs }, (_, nth) => idAt(Math.floor(index / width) - 1, index * 7 + nth * 3)),
  }));
}

const SHAPES = {
  'Graph layout, stages in layers of 10': (count: number) => inLayers(count, 10, 2),
  'Graph layout, stages in two layers, ten needs each': (count: number) => inLayers(count, count / 2, 10),
};

/** Rows of the growth table. The layout has no command, so it is timed in this process. */
export function benchLayout(wanted: (name: string) => boolean) {
  for (const [name, shape] of Object.entries(SHAPES).filter(([each]) => wanted(each))) {
    const [small, large] = [100, 1000].map(shape).map((nodes) =>
      median(
        [1, 2, 3].map(() => {
          const started = performance.now();
          layOut(nodes);
          return performance.now() - started;
        }),
      ),
    );
    printRow(name, 100, ms(small), ms(large), `${(large / small).toFixed(1)}×`, '');
  }
}
