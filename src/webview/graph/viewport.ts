import type { RefObject } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Layout } from '../../protocol/panel';

interface View {
  x: number;
  y: number;
  scale: number;
}

const MARGIN = 14;
/** Smaller than this the labels cannot be read, so a large graph starts at its current stage instead of whole. */
const SMALLEST_READABLE = 0.7;

export interface Viewport extends View {
  width: number;
  height: number;
  fit(): void;
  zoom(factor: number, around?: { x: number; y: number }): void;
  pan(dx: number, dy: number): void;
}

function fitted(layout: Layout, width: number, height: number, smallest: number): View {
  const scale = Math.max(
    smallest,
    Math.min(1, (width - 2 * MARGIN) / layout.width, (height - 2 * MARGIN) / layout.height),
  );
  return {
    scale,
    x: Math.max(MARGIN, (width - layout.width * scale) / 2),
    y: Math.max(MARGIN + 4, (height - layout.height * scale) / 2),
  };
}

/** Moves no further than it takes to bring the point into view. */
function revealing(
  view: View,
  point: { x: number; y: number },
  node: Layout['node'],
  width: number,
  height: number,
): View {
  const within = (offset: number, centre: number, size: number, room: number): number => {
    const half = (size * view.scale) / 2 + MARGIN;
    return Math.min(Math.max(offset, half - centre * view.scale), room - half - centre * view.scale);
  };
  return {
    ...view,
    x: within(view.x, point.x, node.width, width),
    y: within(view.y, point.y, node.height, height),
  };
}

/** Pan and zoom over a layout, which keeps `focus` in view. */
export function useViewport(
  frame: RefObject<HTMLElement | null>,
  layout: Layout | undefined,
  focus: string | undefined,
): Viewport {
  const [[width, height], setSize] = useState([0, 0]);
  const [view, setView] = useState<View>({ x: 0, y: 0, scale: 1 });
  /** Once the user has chosen a view, it stays while the graph and the panel change. */
  const isChosen = useRef(false);
  const choose = (next: (now: View) => View): void => {
    isChosen.current = true;
    setView(next);
  };
  const point = layout?.nodes[focus ?? ''];
  useEffect(() => {
    const observer = new ResizeObserver(
      ([entry]) => entry && setSize([entry.contentRect.width, entry.contentRect.height]),
    );
    if (frame.current) observer.observe(frame.current);
    return () => observer.disconnect();
  }, [frame]);
  useEffect(() => {
    if (layout && width && !isChosen.current) setView(fitted(layout, width, height, SMALLEST_READABLE));
  }, [layout, width, height]);
  useEffect(() => {
    if (layout && point && width) setView((now) => revealing(now, point, layout.node, width, height));
  }, [point, width, height]);

  return {
    ...view,
    width,
    height,
    fit() {
      isChosen.current = false;
      if (layout) setView(fitted(layout, width, height, 0.01));
    },
    pan: (dx, dy) => choose((now) => ({ ...now, x: now.x + dx, y: now.y + dy })),
    zoom: (factor, around = { x: width / 2, y: height / 2 }) =>
      choose((now) => {
        const scale = Math.min(2, Math.max(0.01, now.scale * factor));
        return {
          scale,
          x: around.x - ((around.x - now.x) * scale) / now.scale,
          y: around.y - ((around.y - now.y) * scale) / now.scale,
        };
      }),
  };
}
