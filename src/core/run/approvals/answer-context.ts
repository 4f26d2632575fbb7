import { userInfo } from 'node:os';
import type { GateAnswer } from '../../records/state';
import { Checkpoints } from '../../workspace/checkpoints';
import { git } from '../../workspace/git';

/** By their name in Git, or else their login. */
export async function whoAnswers(root: string): Promise<string | undefined> {
  return git(['var', 'GIT_AUTHOR_IDENT'], { cwd: root })
    .then((identity) => identity.replace(/ \d+ [+-]\d+$/, ''))
    .catch(() => userInfo().username)
    .catch(() => undefined);
}

async function codeNow(root: string): Promise<GateAnswer['code']> {
  const checkpoints = await Checkpoints.open(root);
  return typeof checkpoints === 'string' ? undefined : checkpoints.take().finally(() => checkpoints.close());
}

/** Who answers a gate, and the code that an approval is for. */
export async function answerContext(root: string, approved: boolean): Promise<Pick<GateAnswer, 'by' | 'code'>> {
  const [by, code] = await Promise.all([whoAnswers(root), approved ? codeNow(root) : undefined]);
  return { by, code };
}
