import type { JSX } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import { KIND_ICONS } from '../../protocol/icons';
import type { Layout } from '../../protocol/panel';
import { Button, Icon } from '../controls';
import { host } from '../host';
import { type DrawnNode, fold, foldableGroups, groupOf } from './groups';
import { useViewport } from './viewport';

/** A group larger than this starts folded. */
const MOST_UNFOLDED = 24;
const MOST_DRAWN = 600;
const DIRECTIONS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

const shapeOf = (nodes: readonly DrawnNode[]): string => JSON.stringify(nodes.map(({ id, needs }) => [id, needs]));

function edgePath({ nodes, node }: Layout, { from, to, via }: Layout['edges'][number]): string {
  const [start, end, half] = [nodes[from], nodes[to], node.width / 2];
  if (!start || !end) return '';
  const stops: [number, number][] = [
    [start.x + half, start.y],
    ...via.flatMap(([x, y]): [number, number][] => [
      [x - half, y],
      [x + half, y],
    ]),
    [end.x - half - 5, end.y],
  ];
  const curves = stops.slice(1).map(([x, y], index) => {
    const [lastX = 0, lastY = 0] = stops[index] ?? [];
    return `C${(lastX + x) / 2} ${lastY} ${(lastX + x) / 2} ${y} ${x} ${y}`;
  });
  return `M${stops[0]?.join(' ')}${curves.join('')}m0 -4l5 4l-5 4`;
}

/** A line over the top, from the stage that sends work back to the one that gets it. */
function sendBackPath({ nodes, node }: Layout, { id, sendsBackTo = '' }: DrawnNode): string {
  const [start, end] = [nodes[id], nodes[sendsBackTo]];
  if (!start || !end) return '';
  const [from, to] = [start.y - node.height / 2, end.y - node.height / 2 - 1];
  const [left, right, top] = [end.x + 20, start.x - 20, Math.min(from, to) - 13];
  return `M${right} ${from}V${top}H${left}V${to}m-4 -5l4 5l4 -5`;
}

function nearestToward({ nodes }: Layout, from: string, [dx, dy]: [number, number]): string | undefined {
  const here = nodes[from] ?? { x: 0, y: 0 };
  const ahead = Object.entries(nodes).map(([id, { x, y }]) => ({
    id,
    along: (x - here.x) * dx + (y - here.y) * dy,
    aside: Math.abs((x - here.x) * dy + (y - here.y) * dx),
  }));
  return ahead.filter(({ along }) => along > 1).sort((a, b) => a.along + 3 * a.aside - (b.along + 3 * b.aside))[0]?.id;
}

/** The layout is worked out once per shape, in the worker. A change of status only repaints. */
export function Graph({
  nodes: all,
  current,
  onPick,
}: {
  nodes: readonly DrawnNode[];
  current: string | undefined;
  onPick(id: string): void;
}): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const groups = useMemo(() => foldableGroups(all), [shapeOf(all)]);
  const [toggled, setToggled] = useState<Record<string, boolean>>({});
  const folded = new Set(
    [...groups].flatMap(([name, size]) => ((toggled[name] ?? size > MOST_UNFOLDED) ? [name] : [])),
  );
  const nodes = fold(all, folded);
  const shape = shapeOf(nodes);
  const [layout, setLayout] = useState<Layout>();
  useEffect(() => {
    let wanted = true;
    void host.layOut(nodes.map(({ id, needs }) => ({ id, needs }))).then((result) => wanted && setLayout(result));
    return () => {
      wanted = false;
    };
  }, [shape]);
  useEffect(() => void (layout && performance.mark('graph drawn')), [layout]);

  const focus = nodes.find(({ id, members }) => id === current || members?.includes(current ?? ''));
  const view = useViewport(frame, layout, focus?.id);
  const edges = useMemo(() => layout?.edges.map((edge) => edgePath(layout, edge)).join(''), [layout]);
  const focusEdges = layout?.edges
    .filter(({ from, to }) => from === focus?.id || to === focus?.id)
    .map((edge) => edgePath(layout, edge))
    .join('');
  const size = layout?.node ?? { width: 0, height: 0 };
  const inView = ({ id }: DrawnNode): boolean => {
    const at = layout?.nodes[id];
    const near = (offset: number, centre: number, room: number): boolean =>
      Math.abs(offset + centre * view.scale - room / 2) < room / 2 + size.width * view.scale;
    return (
      at !== undefined &&
      (id === focus?.id || nodes.length < 100 || (near(view.x, at.x, view.width) && near(view.y, at.y, view.height)))
    );
  };
  const pick = ({ id, members }: DrawnNode): void => {
    if (members) setToggled({ ...toggled, [id]: false });
    onPick(members?.[0] ?? id);
  };
  const group = focus && !focus.members ? groupOf(focus) : undefined;

  const onKeyDown = (event: KeyboardEvent): void => {
    const direction = DIRECTIONS[event.key];
    const toward = direction && layout && nearestToward(layout, focus?.id ?? '', direction);
    const next = nodes.find(({ id }) => id === toward);
    if (!next) return;
    event.preventDefault();
    onPick(next.members?.[0] ?? next.id);
    requestAnimationFrame(() =>
      frame.current?.querySelector<HTMLElement>('.node[aria-current=true]')?.focus({ preventScroll: true }),
    );
  };
  const onWheel = (event: WheelEvent): void => {
    event.preventDefault();
    const box = frame.current?.getBoundingClientRect();
    if (event.ctrlKey || event.metaKey)
      view.zoom(Math.exp(-event.deltaY / 300), {
        x: event.clientX - (box?.left ?? 0),
        y: event.clientY - (box?.top ?? 0),
      });
    else view.pan(-event.deltaX, -event.deltaY);
  };

  return (
    <section
      class="graph"
      aria-label="Stages; the arrow keys move between them"
      style={{ '--graph-height': `${(layout?.height ?? 0) + 64}px` }}
      onKeyDown={onKeyDown}
    >
      <div
        class="graph-frame"
        ref={frame}
        onWheel={onWheel}
        onPointerMove={(event) => event.buttons === 1 && view.pan(event.movementX, event.movementY)}
      >
        <div class="graph-canvas" style={{ transform: `translate(${view.x}px, ${view.y}px) scale(${view.scale})` }}>
          <svg width={layout?.width} height={layout?.height} aria-hidden="true">
            <path class="edges" d={edges} />
            <path class="edges near" d={focusEdges} />
            <path class="edges back" d={layout && nodes.map((node) => sendBackPath(layout, node)).join('')} />
          </svg>
          {nodes
            .filter(inView)
            .slice(0, MOST_DRAWN)
            .map((node) => {
              const { x = 0, y = 0 } = layout?.nodes[node.id] ?? {};
              const style = {
                left: `${x - size.width / 2}px`,
                top: `${y - size.height / 2}px`,
                width: `${size.width}px`,
                height: `${size.height}px`,
              };
              return (
                <button
                  key={node.id}
                  type="button"
                  class={`node ${node.status ?? ''} ${node.kind ?? ''}${node.members ? ' folded' : ''}`}
                  style={style}
                  title={[
                    `${node.id}: ${node.detail}`,
                    node.kind && `Kind: ${node.kind}`,
                    node.sendsBackTo && `Sends work back to ${node.sendsBackTo}`,
                  ]
                    .filter(Boolean)
                    .join('\n')}
                  aria-label={`${node.id}: ${node.detail}`}
                  aria-current={node === focus}
                  tabIndex={node === (focus ?? nodes[0]) ? 0 : -1}
                  onClick={() => pick(node)}
                >
                  {node.icon && <Icon {...node.icon} />}
                  <span class="node-text">
                    <span class="node-name">{node.id}</span>
                    {node.kind && <Icon id={KIND_ICONS[node.kind]} />}
                    <span class="node-detail">{node.detail}</span>
                  </span>
                </button>
              );
            })}
        </div>
      </div>
      <div class="graph-tools">
        {group && groups.has(group) && (
          <Button icon="fold" label={`Fold ${group}`} does={() => setToggled({ ...toggled, [group]: true })} />
        )}
        <Button icon="zoom-out" label="Zoom Out" does={() => view.zoom(0.8)} />
        <Button icon="zoom-in" label="Zoom In" does={() => view.zoom(1.25)} />
        <Button icon="screen-full" label="Fit" does={view.fit} />
      </div>
    </section>
  );
}
