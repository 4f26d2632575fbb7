import { isUtf8 } from 'node:buffer';
import { UserError } from '../errors';
import { LIMITS, megabytes } from '../limits';
import { UNHINDERED } from './checkout-git';
import { git, runGit } from './git';

/** `file` is a path from the project's root. */
export async function readCommittedFile(root: string, commit: string, file: string): Promise<string> {
  const { stdout } = await runGit(['cat-file', '--batch', '--follow-symlinks'], {
    cwd: root,
    input: `${commit}:./${file}\n`,
  });
  const start = stdout.indexOf('\n') + 1;
  if (!/^\w+ blob \d+\n$/.test(stdout.toString('utf8', 0, start)))
    throw new UserError(
      `File not found: '${file}' is not a file in the commit that this worktree starts from. Commit it first.`,
    );
  const bytes = stdout.subarray(start, -1);
  if (bytes.length > LIMITS.includeBytes)
    throw new UserError(`${file} is above the limit of ${megabytes(LIMITS.includeBytes)}.`);
  if (bytes.includes(0) || !isUtf8(bytes)) throw new UserError(`${file} is not UTF-8 text.`);
  return new TextDecoder().decode(bytes);
}

export async function hasCommit(root: string, commit: string): Promise<boolean> {
  return (await runGit(['cat-file', '-e', `${commit}^{commit}`], { cwd: root, accept: [1, 128] })).code === 0;
}

/** Never moves a branch that exists. */
export async function createBranch(root: string, branch: string, commit: string): Promise<'created' | 'verified'> {
  const ref = `refs/heads/${branch}`;
  const existing = await git(['rev-parse', '--verify', '-q', ref], { cwd: root, accept: [1] });
  if (existing === commit) return 'verified';
  if (existing)
    throw new UserError(
      `The branch '${branch}' already exists at another commit. The result is safe as ${commit}: rename or delete the branch, and run again.`,
    );
  await git(['update-ref', ref, commit, ''], { cwd: root, env: UNHINDERED });
  return 'created';
}
