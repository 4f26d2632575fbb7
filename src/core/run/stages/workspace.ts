import * as path from 'node:path';
import { isCli, isGuarded } from '../../agents/registry';
import type { Agent } from '../../agents/types';
import type { Failure } from '../../failure';
import { describeExit } from '../../process/run';
import { IGNORED_COPIES } from '../../records/layout';
import { showCommand } from '../../secrets';
import { listSome } from '../../text';
import type { AgentStage, CommandStage, Worktree } from '../../workflow/graph';
import { openCheckout } from '../../workspace/checkout';
import { rescueIgnoredWork } from '../../workspace/ignored-work';
import { guardReadOnly } from '../../workspace/read-only';
import type { Workspace } from '../../workspace/workspace';
import { StageFailure, type Work } from '../context';
import { reasonIn } from './command-reason';

type CallingWork = Work<AgentStage | CommandStage>;

export interface Caller {
  /** Absent for a command. */
  agent?: Agent;
  readOnly: boolean;
  /** Whether, in a worktree, later stages go on from its edits. */
  keepsEdits: boolean;
}

interface Called {
  failure?: Failure;
  edited?: string[];
}

async function setUp({ run, signal, folder }: Work, worktree: Worktree, cwd: string): Promise<void> {
  const deadline = Date.now() + run.project.config.settings.workspace.setup_timeout_seconds * 1000;
  const files = { log: path.join(folder, 'workspace-setup', 'setup.log') };
  for (const command of worktree.setup) {
    const timeoutSeconds = Math.max(0.01, (deadline - Date.now()) / 1000);
    const { exit, tail } = await run.executor.runCommand({ command, cwd, timeoutSeconds, files }, signal);
    if (exit.kind === 'exit' && exit.code === 0) continue;
    const said = reasonIn(tail);
    throw new StageFailure(
      `The setup command '${showCommand(command)}' failed. ${describeExit(exit)}${said && `: ${said}`}`,
      exit.kind === 'cancelled' ? 'cancelled' : 'setup_failed',
    );
  }
}

async function open(work: CallingWork, { agent, readOnly, keepsEdits }: Caller): Promise<Workspace> {
  const { run, stage, commits } = work;
  const { worktree } = stage;
  if (!worktree || !run.checkoutBase || !commits)
    return run.projectFolder.workspace(readOnly || agent?.mock ? undefined : stage.id);
  return openCheckout(run.checkoutBase, {
    kind: worktree.kind === 'snapshot' ? 'snapshots' : keepsEdits ? 'workspaces' : 'review-workspaces',
    run: run.journal.folder.key,
    stage: stage.id,
    commit: commits.after,
    setUp: worktree.setup.length ? (folder) => setUp(work, worktree, folder) : undefined,
    warn: (operation, message) => run.journal.note('warning', operation, message, stage.id),
    onIgnoredWork(top, ignored) {
      const copies = path.join(work.folder, IGNORED_COPIES);
      const message = rescueIgnoredWork(top, ignored, copies, (text) => run.project.masker.mask(text));
      // What a command leaves under an ignored name is expected: it is the output of a build or a test.
      run.journal.note(agent ? 'warning' : 'info', 'ignored_files', message, stage.id);
    },
  });
}

async function guarded<T extends Called>(
  { run, stage }: CallingWork,
  agent: Agent,
  call: (workspace: Workspace) => Promise<T>,
): Promise<T> {
  const { name } = agent;
  const [outcome, seen] = await guardReadOnly(run.projectFolder, { name, needsCopy: !isGuarded(agent) }, call);
  const warn = (operation: string, lead: string, files: readonly string[]): void => {
    if (files.length) run.journal.note('warning', operation, `${lead}: ${listSome(files, 20)}.`, stage.id);
  };
  warn('writes_discarded', `${name} wrote in its throwaway copy. Discarded`, seen.discarded);
  if (outcome.failure || !seen.failure) warn('changed_meanwhile', `Changed while ${name} only read`, seen.unexplained);
  return { ...outcome, failure: outcome.failure ?? seen.failure };
}

/** Gives one call or command the workspace that it should have, and stores what it leaves there however it ends. */
export async function inWorkspace<T extends Called>(
  work: CallingWork,
  caller: Caller,
  call: (workspace: Workspace) => Promise<T>,
): Promise<T> {
  const { agent, readOnly } = caller;
  const { commits, signal } = work;
  // A checkout whose edits are dropped needs no guard, and nor does an agent that starts no program.
  if (readOnly && !commits && agent && isCli(agent.adapter)) return guarded(work, agent, call);
  const workspace = await open(work, caller);
  const spare = workspace.kind === 'project' && !readOnly && !agent?.mock ? work.run.journal.spare : undefined;
  spare?.refresh(work.run.projectFolder.latest?.tree);
  let outcome: T | undefined;
  try {
    outcome = await call(workspace);
    return outcome;
  } catch (error) {
    if (!spare?.restoreIfCleaned()) throw error;
    throw new StageFailure(
      "Its output was deleted along with the records, as 'git clean -ffx' does. The records and the undo were restored.",
    );
  } finally {
    spare?.restoreIfCleaned();
    const status = signal.aborted ? 'cancelled' : outcome && !outcome.failure ? 'successful' : 'failed';
    const after = await workspace.release({ status, edited: outcome?.edited });
    if (commits && after) commits.after = after;
  }
}
