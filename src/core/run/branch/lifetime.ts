import * as path from 'node:path';
import { describeError } from '../../errors';
import { runTitle } from '../../records/describe';
import { listSome } from '../../text';
import type { Graph } from '../../workflow/graph';
import { attach, commitOf, isAncestor, tipOf } from '../../workspace/branch';
import { inCheckout } from '../../workspace/checkout-git';
import { updateNote } from '../../workspace/checkout-note';
import { git } from '../../workspace/git';
import { workInSubmodules } from '../../workspace/submodules';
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
  const before = projectFolder.latest?.tree;
  const recordSetup = async (): Promise<void> => {
    const after = (await projectFolder.checkpoint())?.tree;
    if (before && after && before !== after) journal.add({ event_type: 'branch_set_up', before, after });
  };
  const hasRun = await setUp(run, branch, { commands: run.setup, cwd: root, log, signal }).catch(
    async (error: unknown) => {
      await recordSetup().catch(() => undefined);
      throw error;
    },
  );
  if (hasRun) await recordSetup();
  if (isNew && projectFolder.latest) journal.add({ event_type: 'branch_ready', tree: projectFolder.latest.tree });
  const stageCheckouts = new StageCheckouts(run, branch, graph);
  run.stageCheckouts = stageCheckouts;
  await stageCheckouts.recover();
}

async function warnOfWorkBesideBranch({ journal }: Run, { top, name, note }: OpenBranch): Promise<void> {
  const warn = (message: string): void => journal.note('warning', 'workspace', message);
  const [head, inSubmodules] = await Promise.all([commitOf(top, 'HEAD'), workInSubmodules(top, note.top)]);
  if (!(await isAncestor(top, `refs/heads/${name}`, head)) && (await tipOf(top, name))) {
    const other = await git(['branch', '--show-current'], inCheckout(top));
    warn(
      `A stage left the branch for ${other ? `'${other}'` : head.slice(0, 12)}. What it committed there is not on '${name}'.`,
    );
  }
  if (inSubmodules.length)
    warn(
      `What was done in ${listSome(inSubmodules)} is not on the branch, since that is a submodule. It stays in ${top}.`,
    );
}

/** Only a run that succeeded commits what is left. Any other may go on, with a commit stage still to come. */
export async function endOnBranch(run: Run, branch: OpenBranch, end: RunEnd): Promise<RunEnd> {
  const { journal, projectFolder } = run;
  const succeeded = end.status === 'succeeded';
  try {
    const title = journal.run.identity ? runTitle(journal.run) : (journal.run.name ?? branch.name);
    const { checkpoints } = projectFolder;
    if (succeeded) await warnOfWorkBesideBranch(run, branch);
    if (checkpoints) journal.add(await saveBranch(branch, checkpoints, journal.state, succeeded ? title : undefined));
    if (succeeded) await run.stageCheckouts?.removeAll();
    updateNote(branch, { status: NOTED_AS[end.status], base: journal.run.branchState?.head ?? branch.base });
    return end;
  } catch (error) {
    return succeeded ? { status: 'failed', error: `The work could not be committed. ${describeError(error)}` } : end;
  }
}
