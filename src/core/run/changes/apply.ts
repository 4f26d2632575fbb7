import { UserError } from '../../errors';
import { appendEvent } from '../../records/journal';
import type { RunRecord } from '../../records/record';
import { announceSaves } from '../../records/saves';
import { type RunState, stageOf } from '../../records/state';
import { listSome } from '../../text';
import { findRepository, gitList, runGit } from '../../workspace/git';
import { Store } from '../../workspace/store';
import { requireEnded, requireSaved, withCheckpoints } from './guards';

function lastInOnlyWorktree({ id, stages }: RunState): string {
  const last = new Map(
    [...stages.values()].flatMap((stage) => (stage.result?.commits ? [[stage.worktree, stage.id]] : [])),
  );
  const [only, ...others] = last.values();
  if (only === undefined) throw new UserError(`Run ${id} worked in the project itself, so there is nothing to apply.`);
  if (others.length)
    throw new UserError(`Run ${id} has several worktrees. Name a stage: ${listSome([only, ...others])}.`);
  return only;
}

/** Brings a worktree's work, up to and including this stage, into the project, as a change that can be undone. */
export async function applyWorktree(
  record: RunRecord,
  asked: string | undefined,
  unsaved?: string[],
): Promise<string[]> {
  requireEnded(record);
  const { state, folder } = record;
  const id = asked ?? lastInOnlyWorktree(state);
  const stage = stageOf(state, id);
  const base = [...state.stages.values()].find((each) => each.worktree === stage.worktree && each.result?.commits)
    ?.result?.commits?.before;
  const tip = stage.result?.commits?.after;
  const repository = await findRepository(folder.root);
  if (!base || !tip || !repository) throw new UserError(`Stage '${id}' has no result in a worktree.`);
  const diff = (...flags: string[]): string[] => [
    'diff-tree',
    '-r',
    '--no-renames',
    ...flags,
    '--end-of-options',
    base,
    tip,
    '--',
    '.',
  ];
  const files = await gitList(diff('-z', '--name-only', '--relative'), { cwd: folder.root });
  if (!files.length) return [];
  requireSaved(files, unsaved, 'applied');
  const patch = await runGit(diff('-p', '--binary'), { cwd: folder.root });
  return withCheckpoints(new Store(folder.root), async (checkpoints) => {
    const before = await checkpoints.take();
    announceSaves(folder.root, files);
    const { code, stderr } = await runGit(['apply', '--whitespace=nowarn'], {
      cwd: repository.top,
      input: patch.stdout,
      accept: [1],
    });
    if (code)
      throw new UserError(
        `Nothing was applied, because the project has changed there: ${stderr.replaceAll('error: ', '').trim().split('\n').join('; ')}`,
      );
    const after = await checkpoints.take();
    const { tree } = await checkpoints.baseline(before, after);
    const changes = {
      id: `${Date.now().toString(36)}-applied`,
      before: tree,
      after: after.tree,
      saved: [],
      reported: files,
    };
    appendEvent(
      record,
      state.branch === undefined
        ? { event_type: 'changes_recorded', node_id: id, changes }
        : { event_type: 'work_applied', changes },
    );
    return files;
  });
}
