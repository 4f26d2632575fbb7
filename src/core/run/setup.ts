import { describeExit } from '../process/run';
import { showCommand } from '../secrets';
import type { Checkout } from '../workspace/checkout-note';
import { type Command, setUpOnce } from '../workspace/new-checkout';
import { type Run, StageFailure } from './context';
import { reasonIn } from './stages/command-reason';

interface Setup {
  commands: readonly Command[];
  cwd: string;
  log: string;
  signal: AbortSignal;
  /** The stage that waits for it. */
  stage?: string;
}

/** Runs the commands, once in each checkout. Says whether it did now. */
export function setUp({ project, executor, journal }: Run, checkout: Checkout, setup: Setup): Promise<boolean> {
  const { cwd, log, signal, stage } = setup;
  return setUpOnce(checkout, setup.commands, async (commands) => {
    const deadline = Date.now() + project.config.settings.workspace.setup_timeout_seconds * 1000;
    for (const command of commands) {
      const shown = project.masker.mask(showCommand(command));
      if (journal.run.branch !== undefined) journal.note('info', 'setup', `Setting up the checkout: ${shown}`, stage);
      const timeoutSeconds = Math.max(0.01, (deadline - Date.now()) / 1000);
      const { exit, tail } = await executor.runCommand({ command, cwd, timeoutSeconds, files: { log } }, signal);
      if (exit.kind === 'exit' && exit.code === 0) continue;
      const said = reasonIn(tail);
      throw new StageFailure(
        `The setup command '${shown}' failed. ${describeExit(exit)}${said && `: ${said}`}\nIts log: ${log}`,
        exit.kind === 'cancelled' ? 'cancelled' : 'setup_failed',
      );
    }
  });
}
