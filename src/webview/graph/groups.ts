import { Topology } from '../../core/workflow/order';
import type { Icon } from '../../protocol/icons';
import type { PreviewStage } from '../../protocol/panel';

export interface DrawnNode extends PreviewStage {
  icon?: Icon;
  status?: string;
  /** The foreach stage that added it. */
  group?: string;
  /** Set on a node that stands for a folded group. */
  members?: string[];
}

/** Which of a group's statuses its folded node shows. */
const MOST_TELLING_FIRST = ['waiting', 'failed', 'running', 'cancelled', 'blocked', 'pending', 'succeeded', 'skipped'];

/** An import shows as the prefix that its stages share. */
export function groupOf({ id, group }: DrawnNode): string | undefined {
  return group ? `${group}.*` : id.includes('.') ? `${id.slice(0, id.indexOf('.'))}.*` : undefined;
}

function membersByGroup(nodes: readonly DrawnNode[]): Map<string, DrawnNode[]> {
  const groups = new Map<string, DrawnNode[]>();
  for (const node of nodes) {
    const name = groupOf(node);
    if (name && !groups.get(name)?.push(node)) groups.set(name, [node]);
  }
  return groups;
}

export function fold(nodes: readonly DrawnNode[], folded: ReadonlySet<string>): readonly DrawnNode[] {
  if (!folded.size) return nodes;
  const groups = [...membersByGroup(nodes)].filter(([name]) => folded.has(name));
  const shownAs = new Map(groups.flatMap(([name, members]) => members.map(({ id }) => [id, name])));
  const needsOf = (members: readonly DrawnNode[], self: string): string[] =>
    [...new Set(members.flatMap(({ needs }) => needs.map((id) => shownAs.get(id) ?? id)))].filter((id) => id !== self);
  const stand = new Map(
    groups.map(([name, members]) => {
      const telling = members.toSorted(
        (a, b) => MOST_TELLING_FIRST.indexOf(a.status ?? '') - MOST_TELLING_FIRST.indexOf(b.status ?? ''),
      )[0];
      const done = members.filter(({ status }) => status === 'succeeded' || status === 'skipped').length;
      const detail = telling?.status ? `${done} of ${members.length} done` : `${members.length} stages`;
      return [
        members[0]?.id,
        {
          id: name,
          needs: needsOf(members, name),
          detail,
          icon: telling?.icon,
          status: telling?.status,
          members: members.map(({ id }) => id),
        },
      ];
    }),
  );
  return nodes.flatMap((node) =>
    shownAs.has(node.id)
      ? (stand.get(node.id) ?? [])
      : {
          ...node,
          needs: needsOf([node], node.id),
          sendsBackTo: shownAs.get(node.sendsBackTo ?? '') ?? node.sendsBackTo,
        },
  );
}

/** The groups that can be folded, with their sizes. Folding one that others pass through would make a loop. */
export function foldableGroups(nodes: readonly DrawnNode[]): Map<string, number> {
  const sizes = new Map<string, number>();
  for (const [name, members] of [...membersByGroup(nodes)]
    .filter(([, list]) => list.length > 1 && list.length < nodes.length)
    .slice(0, 30)) {
    const drawn = fold(nodes, new Set([...sizes.keys(), name]));
    if (new Topology(drawn).order.length === drawn.length) sizes.set(name, members.length);
  }
  return sizes;
}
