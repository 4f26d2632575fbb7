import * as path from 'node:path';
import { describeError } from '../../errors';
import { runTitle } from '../../records/describe';
import type { Graph } from '../../workflow/graph';
import { attach } from '../../workspace/branch';
import { updateNote } from '../../workspace/checkout-note';
import { inCheckout } from '../../workspace/checkout-work';
import { git } from '../../workspace/git';
import type { Run } from '../context';
import type { RunEnd } from '../end';
import { setUp } from '../setup';
import { saveBranch } from './commit';
import type { OpenBranch } from './open';
import { StageCheckouts } from './stage-checkouts';

const NOTED_AS = { succeeded: 'successful', failed: 'failed', cancelled: 'cancelled', paused: 'running' } as const;

/** Before any stage: the branch is checked out and set up, and what a kill left beside it is merged. */
export async function beginOnBranch(run: Run, branch: OpenBranch, graph: Graph, signal: AbortSignal): Promise<void> {
  const { journal, projectFolder } = run;
  const { top, name, base, root, warnings } = branch;
  const isNew = journal.run.branchState?.startTree === undefined;
  updateNote(branch, { status: 'running' });
  for (const warning of warnings) journal.note('warning', 'workspace', warning);
  // The run's checkpoints borrow from this commit, so it must outlast the branch.
  const keepBase = git(['update-ref', `refs/crewdeck/${journal.folder.key}/base`, base], inCheckout(top));
  await Promise.all([keepBase, attach(top, name)]);
  if (isNew) journal.note('info', 'branch', `On the branch '${name}', in ${root}`);
  const log = path.join(path.dirname(journal.folder.journal), 'setup.log');
  if (await setUp(run, branch, { commands: run.setup, cwd: root, log, signal })) await projectFolder.checkpoint();
  if (isNew && projectFolder.latest) journal.add({ event_type: 'branch_ready', tree: projectFolder.latest.tree });
  const stageCheckouts = new StageCheckouts(run, branch, graph);
  run.stageCheckouts = stageCheckouts;
  await stageCheckouts.recover();
}

/** Only a run that succeeded commits what is left. Any other may go on, with a commit stage still to come. */
export async function endOnBranch(run: Run, branch: OpenBranch, end: RunEnd): Promise<RunEnd> {
  const { journal, projectFolder } = run;
  const succeeded = end.status === 'succeeded';
  try {
    const title = journal.run.identity ? runTitle(journal.run) : (journal.run.name ?? branch.name);
    const { checkpoints } = projectFolder;
    if (checkpoints) journal.add(await saveBranch(branch, checkpoints, journal.state, succeeded ? title : undefined));
    if (succeeded) await run.stageCheckouts?.removeAll();
    updateNote(branch, { status: NOTED_AS[end.status], base: journal.run.branchState?.head ?? branch.base });
    return end;
  } catch (error) {
    return succeeded ? { status: 'failed', error: `The work could not be committed. ${describeError(error)}` } : end;
  }
}
