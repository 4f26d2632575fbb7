import type { Project } from '../agents/open-project';
import { posixRelative } from '../files';
import type { RunState } from '../records/state';
import { type Graph, withTemplates, worktreeOf } from '../workflow/graph';
import { type CheckoutBase, checkClean, findCheckoutBase } from '../workspace/checkout-base';
import { readCommittedFile } from '../workspace/commits';

/** Once a run has finished work in a worktree, later commits in the project do not move its base. */
function baseOf({ facts, stages }: RunState): string | undefined {
  return [...stages.values()].some(({ worktree, result }) => worktree !== undefined && result)
    ? facts.base_commit
    : undefined;
}

/** What the workflow's worktrees would start from, if it has any. Throws where they could not, before any call is paid for. */
export async function checkoutBaseFor(
  { root, config }: Project,
  graph: Graph,
  resumed?: RunState,
  branchBase?: string,
): Promise<CheckoutBase | undefined> {
  const stages = withTemplates(graph.stages).filter(worktreeOf);
  if (!stages.length) return undefined;
  const sources = graph.sources.map(({ file }) => posixRelative(root, file));
  const base = await findCheckoutBase(root, config.settings.workspace);
  const start = branchBase ?? (resumed && baseOf(resumed));
  if (start) base.start = start;
  else base.warnings.unshift(...(await checkClean(base, sources)));
  const started = new Set<string>();
  for (const stage of stages) {
    const { name = '', kind } = worktreeOf(stage) ?? {};
    const parts =
      'prompt' in stage && !started.has(name)
        ? stage.prompt.flatMap((segment) => (segment.role === 'reviewer' ? [] : segment.parts))
        : [];
    for (const part of parts) if (part.kind === 'committed-file') await readCommittedFile(root, base.start, part.path);
    if (kind === 'worktree') started.add(name);
  }
  return base;
}
