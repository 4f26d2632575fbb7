import { writeBranchExport } from '../records/crewplane/files';
import type { RunFolder } from '../records/layout';
import type { RunState } from '../records/state';
import { type Graph, type Worktree, withTemplates, worktreeOf } from '../workflow/graph';
import { createBranch } from '../workspace/commits';

const asRefPart = (text: string): string =>
  text.replace(/[^A-Za-z0-9._-]+|\.{2,}|\.(?=lock$)/g, '-').replace(/^[.-]+|\.$/g, '') || 'workflow';
const asTemplate = (id: string): string => id.replace(/\.i\d+\./, '.i0.');

/** Points a local branch at the last result of each worktree that asks for one. Says what it did. */
export async function exportBranches(graph: Graph, folder: RunFolder, run: RunState): Promise<string[]> {
  const declared = new Map(withTemplates(graph.stages).map((stage) => [stage.id, worktreeOf(stage)]));
  const tips = new Map<string, { worktree: Worktree; commit: string }>();
  for (const { id, result } of run.stages.values()) {
    const commits = result?.commits;
    const worktree = declared.get(id) ?? declared.get(asTemplate(id));
    const instance = declared.has(id) ? undefined : /\.i\d+\./.exec(id)?.[0];
    if (commits && worktree?.createBranch)
      tips.set(instance ? worktree.name.replace('.i0.', instance) : worktree.name, { worktree, commit: commits.after });
  }
  const lines: string[] = [];
  for (const [name, { worktree, commit }] of tips) {
    const branch = worktree.branchName ?? ['crewplane', graph.name, name, folder.key].map(asRefPart).join('/');
    const operation = await createBranch(folder.root, branch, commit);
    writeBranchExport(folder, name, { branch, operation, commit });
    lines.push(`Branch export fulfillment: ${operation} '${branch}' at ${commit.slice(0, 12)} for worktree '${name}'.`);
  }
  return lines;
}
