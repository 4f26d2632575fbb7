import { type Call, type CallResult, callAgent } from '../agents/call';
import type { Project } from '../agents/open-project';
import { isCli, isGuarded } from '../agents/registry';
import { ranSince } from '../records/history';
import { listenForSaves } from '../records/saves';
import { Checkpoints } from '../workspace/checkpoints';
import { type OtherWriters, ProjectFolder } from '../workspace/project-folder';
import { guardReadOnly } from '../workspace/read-only';
import { Store } from '../workspace/store';

export interface ReadOnlyResult extends CallResult {
  /** What it wrote in its throwaway copy. */
  discarded: string[];
  /** What changed in the real project during the call. Nothing is reverted. */
  meanwhile: { paths: string[]; patch: string };
}

export interface ReadOnlyCall extends Omit<Call, 'access' | 'cwd' | 'copyOf' | 'beforeRetry'> {
  isOwnOutput?: OtherWriters['isOwnOutput'];
}

/** A call outside any run that must leave the project as it is. */
export async function callReadOnly(project: Project, call: ReadOnlyCall): Promise<ReadOnlyResult> {
  const { root, agents, masker } = project;
  const { agent, isOwnOutput } = call;
  const callIn = (cwd: string): Promise<CallResult> =>
    callAgent(project, { ...call, access: 'read-only', cwd, copyOf: cwd === root ? undefined : root });
  if (!isCli(agent.adapter) || agents.whyMissing(agent))
    return { ...(await callIn(root)), discarded: [], meanwhile: { paths: [], patch: '' } };

  const opened = await Checkpoints.open(new Store(root));
  const checkpoints = typeof opened === 'string' ? undefined : opened;
  const listener = listenForSaves(root);
  try {
    const others = { saves: listener.saves, ranSince: (time: number) => ranSince(root, time), isOwnOutput };
    const [result, { discarded, changed, patch, failure }] = await guardReadOnly(
      new ProjectFolder(root, checkpoints, others),
      { name: agent.name, needsCopy: !isGuarded(agent) },
      ({ folder }) => callIn(folder),
    );
    const meanwhile = { paths: changed, patch: changed.length ? masker.mask(await patch()) : '' };
    return { ...result, failure: result.failure ?? failure, discarded, meanwhile };
  } finally {
    listener.close();
    await checkpoints?.close();
  }
}
