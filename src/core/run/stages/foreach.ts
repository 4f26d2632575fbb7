import type { Artifact, StageResult } from '../../records/events';
import { parseItems } from '../../workflow/collection';
import { type ForeachStage, type Item, instancePrefix, type Part, type Stage } from '../../workflow/graph';

export interface Expansion {
  items: Item[];
  stages: Stage[];
}

function renamed(stage: Stage, rename: (id: string) => string): Stage {
  const parts = (list: Part[]): Part[] =>
    list.map((part) => (part.kind === 'artifact' ? { ...part, stage: rename(part.stage) } : part));
  const copy = {
    ...stage,
    id: rename(stage.id),
    needs: stage.needs.map(rename),
    when: stage.when && { ...stage.when, stage: rename(stage.when.stage) },
  };
  if ('prompt' in copy) copy.prompt = copy.prompt.map((segment) => ({ ...segment, parts: parts(segment.parts) }));
  if ('env' in copy)
    copy.env = Object.fromEntries(Object.entries(copy.env).map(([name, value]) => [name, parts(value)]));
  if ('sendBack' in copy && copy.sendBack) copy.sendBack = { ...copy.sendBack, to: rename(copy.sendBack.to) };
  if ('worktree' in copy && copy.worktree) copy.worktree = { ...copy.worktree, name: rename(copy.worktree.name) };
  return copy;
}

function renamer(group: ForeachStage, index: number): (id: string) => string {
  const first = instancePrefix(group.id, 0);
  return (id) => (id.startsWith(first) ? instancePrefix(group.id, index) + id.slice(first.length) : id);
}

export function expand(group: ForeachStage, read: (stage: string, kind: 'output' | 'findings') => string): Expansion {
  const items = Array.isArray(group.items)
    ? group.items
    : parseItems(read(group.items.stage, group.items.name), group.maxItems);
  const stages = items.flatMap((item, index) =>
    group.template.map((stage) =>
      renamed(
        stage.id === group.itemStage && stage.mode === 'input' ? { ...stage, text: JSON.stringify(item) } : stage,
        renamer(group, index),
      ),
    ),
  );
  return { items, stages };
}

/** Once expanded, a foreach stage also waits for its instances, and its key covers their answers. */
export function afterExpansion(group: ForeachStage, { stages }: Expansion): ForeachStage {
  return { ...group, needs: [...group.needs, ...stages.map(({ id }) => id)] };
}

/** The foreach stage's own output: for each item, where the results of its last stages are. */
export function collect(
  group: ForeachStage,
  { items }: Expansion,
  resultOf: (id: string) => StageResult | undefined,
): string {
  const needed = new Set(group.template.flatMap((stage) => stage.needs));
  const ends = group.template.filter((stage) => !needed.has(stage.id));
  const describe = (id: string, kind: Artifact['kind']): object | undefined => {
    const artifact = resultOf(id)?.artifacts.find((each) => each.kind === kind);
    return artifact && { path: artifact.relative_path, size_bytes: artifact.size_bytes, sha256: artifact.sha256 };
  };
  const entries = items.map((item, index) => ({
    index,
    item,
    results: ends.map((stage) => {
      const id = renamer(group, index)(stage.id);
      return {
        local_node_id: stage.id.slice(instancePrefix(group.id, 0).length),
        node_id: id,
        output: describe(id, 'output'),
        findings: describe(id, 'findings'),
      };
    }),
  }));
  return JSON.stringify(entries);
}
