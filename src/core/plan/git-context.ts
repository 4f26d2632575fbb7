import * as fs from 'node:fs';
import * as path from 'node:path';
import { UserError } from '../errors';
import { fileSize, unlessMissing } from '../files';
import { LIMITS, megabytes } from '../limits';
import { makeScratch } from '../process/scratch';
import { findRepository, git, gitList, type Repository, runGit } from '../workspace/git';

export type GitView = 'working' | 'staged' | 'branch' | 'status' | 'log';

export const GIT_LABELS: Record<GitView, string> = {
  working: 'git diff',
  staged: 'git diff --staged',
  branch: 'git diff (this branch)',
  status: 'git status',
  log: 'git log',
};

const DIFF = [
  '-c',
  'core.quotePath=false',
  'diff',
  '--no-color',
  '--no-ext-diff',
  '--relative',
  '--src-prefix=a/',
  '--dst-prefix=b/',
];

/** Untracked files are marked as to be added in a copy of the index, so that one diff has them all. */
async function withUntracked(root: string, { gitDir, commonDir }: Repository, against: string[]): Promise<string> {
  const untracked = await gitList(['ls-files', '-z', '--others', '--exclude-standard'], { cwd: root });
  if (!untracked.length) return git([...DIFF, ...against], { cwd: root });
  const huge = untracked.find((file) => (fileSize(path.join(root, file)) ?? 0) > 8 * LIMITS.includeBytes);
  if (huge)
    throw new UserError(
      `The untracked file ${huge} is far above the limit of ${megabytes(LIMITS.includeBytes)} for context. Ignore it in Git, or choose other context.`,
    );
  const { folder: scratch, remove } = makeScratch('diff');
  try {
    const [index, copy] = [path.join(gitDir, 'index'), path.join(scratch, 'index')];
    unlessMissing(() => fs.cpSync(index, copy, { preserveTimestamps: true }));
    const env = {
      GIT_INDEX_FILE: copy,
      GIT_OBJECT_DIRECTORY: scratch,
      GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(path.join(commonDir, 'objects')),
    };
    await runGit(
      [
        '-c',
        'core.splitIndex=false',
        '-c',
        'core.hooksPath=no-hooks',
        'add',
        '--intent-to-add',
        '--ignore-removal',
        '--ignore-errors',
        '.',
      ],
      { cwd: root, env, accept: [1] },
    );
    return await git([...DIFF, ...against], { cwd: root, env });
  } finally {
    await remove();
  }
}

async function branchPoint(root: string): Promise<string> {
  for (const base of ['origin/HEAD', 'main', 'master', 'origin/main', 'origin/master']) {
    const commit = await git(['merge-base', 'HEAD', base], { cwd: root, accept: [1, 128] });
    if (commit) return commit;
  }
  throw new UserError('There is no main or master branch to compare this one with.');
}

export async function readGitView(root: string, view: GitView): Promise<string> {
  const repository = await findRepository(root);
  if (!repository) throw new UserError(`'${GIT_LABELS[view]}' needs a Git repository, and ${root} is not in one.`);
  const options = { cwd: root };
  switch (view) {
    case 'working':
      return withUntracked(root, repository, []);
    case 'branch':
      return withUntracked(root, repository, [await branchPoint(root)]);
    case 'staged':
      return git([...DIFF, '--staged'], options);
    case 'status':
      return git(['-c', 'core.quotePath=false', '-c', 'color.status=false', 'status', '--short', '.'], options);
    case 'log':
      return repository.head && git(['log', '--no-color', '--no-show-signature', '--oneline', '-20'], options);
  }
}
