import { userInfo } from 'node:os';
import type { RunRecord } from '../../records/record';
import type { GateAnswer } from '../../records/state';
import { Checkpoints } from '../../workspace/checkpoints';
import { git } from '../../workspace/git';
import { placeOf, storeOf } from '../branch/place';

/** By their name in Git, or else their login. */
export async function whoAnswers(root: string): Promise<string | undefined> {
  return git(['var', 'GIT_AUTHOR_IDENT'], { cwd: root })
    .then((identity) => identity.replace(/ \d+ [+-]\d+$/, ''))
    .catch(() => userInfo().username)
    .catch(() => undefined);
}

async function codeNow(record: RunRecord): Promise<GateAnswer['code']> {
  const { branchState } = record.state;
  // A checkout that is gone will be made again as it was.
  if (placeOf(record)?.exists === false)
    return branchState?.tree ? { tree: branchState.tree, head: branchState.head ?? '', staged: '' } : undefined;
  const checkpoints = await Checkpoints.open(storeOf(record));
  return typeof checkpoints === 'string' ? undefined : checkpoints.take().finally(() => checkpoints.close());
}

/** Who answers a gate, and the code that an approval is for. */
export async function answerContext(record: RunRecord, approved: boolean): Promise<Pick<GateAnswer, 'by' | 'code'>> {
  const [by, code] = await Promise.all([whoAnswers(record.folder.root), approved ? codeNow(record) : undefined]);
  return { by, code };
}
