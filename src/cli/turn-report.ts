import { describeFailure, type Failure } from '../core/failure';
import type { TurnOutcome } from '../core/service/turns';
import { listSome } from '../core/text';
import { EXIT, nearby, say } from './terminal';

/** The reason of a signal that `--timeout` ended. The engine records it as why the run was cancelled. */
export const TIMED_OUT = 'Timed out. Raise --timeout, or ask for less.';

export const CANCELLED: Failure = { code: 'cancelled', message: 'Cancelled' };

const INCOMPLETE: Failure = {
  code: 'malformed_provider_output',
  message: 'The plan is incomplete: it does not end with PLAN READY. The agent may be asking you a question.',
};

/** Says why a turn did not end well. `who` is given where there are several agents. */
export function exitCodeFor(failure: Failure | undefined, signal: AbortSignal, who?: string): number {
  if (!failure) return EXIT.done;
  const wasStopped = signal.aborted && failure.code === 'cancelled';
  if (signal.aborted && signal.reason !== TIMED_OUT) {
    say(who ? `[cancelled] ${who}` : '[cancelled]', 'yellow');
    return EXIT.cancelled;
  }
  say(`[error] ${who ? `${who}: ` : ''}${wasStopped ? TIMED_OUT : describeFailure(failure)}`, 'red');
  return EXIT.failed;
}

/** Says what the guards saw and where the plan is, and gives the exit code. */
export function reportTurn(outcome: TurnOutcome, signal: AbortSignal, who?: string): number {
  const { discarded = [], meanwhile, failure, plan } = outcome;
  if (discarded.length)
    say(`${who ?? 'The agent'} wrote in its throwaway copy. Discarded: ${listSome(discarded, 20)}.`, 'yellow');
  if (meanwhile?.paths.length) say(`Changed meanwhile: ${listSome(meanwhile.paths, 20)}.`, 'yellow');
  if (meanwhile?.patch) say(meanwhile.patch.trimEnd());
  const exitCode = exitCodeFor(failure ?? (plan?.status === 'incomplete' ? INCOMPLETE : undefined), signal, who);
  if (plan)
    say(`${exitCode ? 'Kept as it is' : 'Saved'}${plan.mock ? ' (a mock plan)' : ''}: ${nearby(plan.file)}`, 'dim');
  return exitCode;
}
