import pLimit from 'p-limit';
import type { Task } from '../../workflow/graph';
import type { Work } from '../context';

/** Calls all tasks at once, within the stage's limit. None is left running when one throws. */
export async function callAll<T>(
  { run }: Work,
  tasks: readonly Task[],
  call: (task: Task) => Promise<T>,
): Promise<T[]> {
  const limit = pLimit(run.project.config.settings.max_parallel_invocations ?? Infinity);
  const outcomes = await Promise.allSettled(tasks.map((task) => limit(call, task)));
  return outcomes.map((outcome) => {
    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value;
  });
}
