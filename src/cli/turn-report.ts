import { fstatSync, lstatSync } from 'node:fs';
import * as path from 'node:path';
import { describeFailure } from '../core/agents/failure';
import { readIfPresent, unlessMissing } from '../core/files';
import type { PlanOutcome } from '../core/plan/draft';
import { listSome } from '../core/text';
import { EXIT, nearby, say } from './terminal';

/** The reason of a signal that `--timeout` ended. The engine records it as why the run was cancelled. */
export const TIMED_OUT = 'Timed out. Raise --timeout, or ask for less.';

/**
 * With `crewdeck plan > plan.md`, that file changes during the call, and the agent is not to blame. After
 * `| tee plan.md` it is known by having been empty, and by holding the start of what was printed.
 */
export function isOwnOutput(
  root: string,
  printed: () => string = () => '',
): (file: string, wasEmpty: boolean) => boolean {
  const outputs = [process.stdout, process.stderr].map(({ fd }) => fstatSync(fd));
  return (file, wasEmpty) => {
    const stats = unlessMissing(() => lstatSync(path.join(root, file)));
    if (outputs.some(({ dev, ino }) => stats?.dev === dev && stats.ino === ino)) return true;
    const mayBeTeed = wasEmpty && outputs[0]?.isFIFO() && stats?.isFile() && stats.size <= Buffer.byteLength(printed());
    return Boolean(mayBeTeed) && printed().startsWith(readIfPresent(path.join(root, file)) ?? '');
  };
}

/** Says why a turn did not end well. `who` is given where there are several agents. */
export function exitCodeFor(error: string | undefined, signal: AbortSignal, who?: string): number {
  if (!error) return EXIT.done;
  const wasStopped = signal.aborted && /^cancelled|^Timed out\. Raise/i.test(error);
  if (signal.aborted && signal.reason !== TIMED_OUT) {
    say(who ? `[cancelled] ${who}` : '[cancelled]', 'yellow');
    return EXIT.cancelled;
  }
  say(`[error] ${who ? `${who}: ` : ''}${wasStopped ? TIMED_OUT : error}`, 'red');
  return EXIT.failed;
}

/** Says what the guards saw and where the plan is, and gives the exit code. */
export function reportReadOnly(outcome: Omit<PlanOutcome, 'log'>, signal: AbortSignal, who?: string): number {
  const { discarded, meanwhile, failure, plan } = outcome;
  if (discarded.length)
    say(`${who ?? 'The agent'} wrote in its throwaway copy. Discarded: ${listSome(discarded, 20)}.`, 'yellow');
  if (meanwhile.paths.length) say(`Changed meanwhile: ${listSome(meanwhile.paths, 20)}.`, 'yellow');
  if (meanwhile.patch) say(meanwhile.patch.trimEnd());
  const incomplete =
    plan?.status === 'incomplete'
      ? 'The plan is incomplete: it does not end with PLAN READY. The agent may be asking you a question.'
      : undefined;
  const exitCode = exitCodeFor(failure ? describeFailure(failure) : incomplete, signal, who);
  if (plan)
    say(`${exitCode ? 'Kept as it is' : 'Saved'}${plan.mock ? ' (a mock plan)' : ''}: ${nearby(plan.file)}`, 'dim');
  return exitCode;
}
