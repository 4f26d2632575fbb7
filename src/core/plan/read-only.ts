import { type Call, type CallResult, callAgent } from '../agents/call';
import { changedDuringCall } from '../agents/failure';
import { type Agents, isCli, isGuarded } from '../agents/registry';
import { runKeys } from '../records/history';
import { liveRunKeys } from '../records/lock';
import { listenForSaves } from '../records/saves';
import { Checkpoints } from '../workspace/checkpoints';
import { cannotCopy, makeCopy } from '../workspace/copy';
import { watchProject } from '../workspace/meanwhile';

export interface ReadOnlyResult extends CallResult {
  /** What changed in the real project during the call. Nothing is reverted. */
  meanwhile: { paths: string[]; patch: string };
}

export interface ReadOnlyCall extends Omit<Call, 'access' | 'cwd' | 'makeCopy' | 'beforeRetry'> {
  /** Whether the caller itself writes to this path in the project, as with `crewdeck plan > plan.md`. */
  isOwnOutput?(file: string, wasEmpty: boolean): boolean;
}

/** A call outside any run that must leave the project as it is: by flags or in a copy, and compared before and after. */
export async function callReadOnly(agents: Agents, call: ReadOnlyCall): Promise<ReadOnlyResult> {
  const { root } = agents;
  const { agent } = call;
  const plain = { ...call, access: 'read-only', cwd: root } as const;
  const missing = agents.whyMissing(agent);
  const checkpoints = isCli(agent.adapter) && !missing ? await Checkpoints.open(root) : undefined;
  if (typeof checkpoints === 'string' && !isGuarded(agent)) throw cannotCopy(agent.name, checkpoints);
  if (typeof checkpoints !== 'object')
    return { ...(await callAgent(agents, plain)), meanwhile: { paths: [], patch: '' } };

  const savedSince = listenForSaves(root);
  try {
    const [wasBusy, latestRun] = [liveRunKeys(root).size > 0, runKeys(root)[0]];
    const before = await checkpoints.take();
    const changesSince = watchProject(checkpoints.store, before);
    const result = await callAgent(agents, { ...plain, makeCopy: () => makeCopy(checkpoints.store, before.tree) });
    const { paths, patch } = await changesSince(await checkpoints.take(), call.isOwnOutput);
    const saved = savedSince();
    const runOverlapped = wasBusy || liveRunKeys(root).size > 0 || runKeys(root)[0] !== latestRun;
    // People keep typing while a plan runs, so under flags that hold, a change is only worth a mention.
    const unexplained = isGuarded(agent) || runOverlapped ? [] : paths.filter((file) => !saved.has(file));
    const failure = result.failure ?? (unexplained.length ? changedDuringCall(unexplained) : undefined);
    return { ...result, failure, meanwhile: { paths, patch: paths.length ? agents.masker.mask(await patch()) : '' } };
  } finally {
    savedSince();
    await checkpoints.close();
  }
}
