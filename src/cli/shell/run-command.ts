import { Command, CommanderError } from 'commander';
import { withRunOptions } from '../options';
import { run } from '../run';
import type { RunFlags } from '../run-flags';
import type { Question } from '../terminal';

/** `/run` takes what `crewdeck run` takes. In plan mode it only plans. */
export async function runFromShell(
  words: readonly string[],
  plan: boolean,
  signal: AbortSignal,
  ask: Question | undefined,
): Promise<void> {
  const command = withRunOptions(new Command('/run')).exitOverride();
  try {
    command.parse(words, { from: 'user' });
  } catch (error) {
    // Commander has already said what is wrong.
    if (error instanceof CommanderError) return;
    throw error;
  }
  const options = command.opts<RunFlags>();
  // A live display would fight with the line editor.
  await run(command.args[0], { ...options, plan: plan || options.plan, live: false }, { signal, ask });
}
