import * as path from 'node:path';
import { CallLog } from '../../agents/call-log';
import { summarise } from '../../agents/failure';
import { describeEnding, runProgram } from '../../process/run';
import { redactArguments } from '../../secrets';
import type { Worktree } from '../../workflow/graph';
import type { Checkout } from '../../workspace/worktrees';
import { StageFailure, type Work } from '../context';

/** Where one call or command works: the project itself, or a checkout made for it. */
export interface Workplace {
  cwd: string;
  /** Writes there reach neither the project nor a later stage. */
  disposable: boolean;
  inCheckout: boolean;
  /** The checkout's own folder, which is above `cwd` for a project in a subfolder. */
  top?: string;
  reset(): Promise<void>;
  /** Stores the work of a success, and gives its commit. A failure's checkout stays. */
  leave(status: 'successful' | 'failed' | 'cancelled'): Promise<string | undefined>;
}

async function setUp({ run, signal, folder }: Work, worktree: Worktree, checkout: Checkout): Promise<void> {
  const deadline = Date.now() + run.agents.config.settings.workspace.setup_timeout_seconds * 1000;
  for (const command of worktree.setup) {
    const shown = redactArguments(command).join(' ');
    const log = new CallLog(path.join(folder, 'workspace-setup', 'setup.log'), run.agents.masker, { command: shown });
    const ending = await runProgram({
      command,
      cwd: checkout.cwd,
      environment: run.agents.environmentOf(),
      signal,
      timeoutSeconds: Math.max(0.01, (deadline - Date.now()) / 1000),
      onStdout: (text) => log.write('stdout', text),
      onStderr: (text) => log.write('stderr', text),
    }).finally(() => log.close());
    if (ending.kind === 'exit' && ending.code === 0) continue;
    const said = summarise(log.tails.stderr) || summarise(log.tails.stdout);
    throw new StageFailure(
      `The setup command '${shown}' failed. ${describeEnding(ending)}${said && `: ${said}`}`,
      'call',
    );
  }
}

export async function enterWorkplace(
  work: Work,
  worktree: Worktree | undefined,
  keepsEdits: boolean,
): Promise<Workplace> {
  const { run, stage, commits } = work;
  if (!worktree || !run.worktrees || !commits) {
    return {
      cwd: run.agents.root,
      disposable: false,
      inCheckout: false,
      reset: async () => undefined,
      leave: async () => undefined,
    };
  }
  const kind = worktree.kind === 'snapshot' ? 'snapshots' : keepsEdits ? 'workspaces' : 'review-workspaces';
  const checkout = await run.worktrees.checkout(kind, run.folder.key, stage.id, commits.after);
  const release = async (status: 'successful' | 'failed' | 'cancelled', whole: boolean): Promise<void> => {
    const stays = await checkout.release(status, whole);
    const why = status === 'successful' ? 'It holds files that Git could not store' : 'The call did not succeed';
    if (stays && (status !== 'successful' || !whole))
      run.journal.note('warning', 'workspace_kept', `${why}, so its checkout stays at ${checkout.folder}`, stage.id);
  };
  try {
    await setUp(work, worktree, checkout);
  } catch (error) {
    await release(work.signal.aborted ? 'cancelled' : 'failed', false);
    throw error;
  }
  return {
    cwd: checkout.cwd,
    disposable: kind !== 'workspaces',
    inCheckout: true,
    top: checkout.folder,
    async reset() {
      await checkout.reset();
      await setUp(work, worktree, checkout);
    },
    async leave(status) {
      if (status !== 'successful' || kind !== 'workspaces') return void (await release(status, true));
      try {
        if (await checkout.headMoved())
          throw new StageFailure(
            'The agent moved HEAD in its worktree. Tell it not to commit: its edits are committed for it.',
            'call',
          );
        const { commit, whole } = await checkout.store();
        await release(status, whole);
        return commit;
      } catch (error) {
        await release('failed', false);
        throw error;
      }
    },
  };
}
