import * as fs from 'node:fs';
import * as path from 'node:path';
import { UserError } from '../errors';
import { realPath } from '../files';
import { makeScratch } from '../process/scratch';
import { HOME_FOLDER } from '../project';
import { listSome } from '../text';
import { leaveOutCopied } from './agent-settings';
import { inCheckout, UNHINDERED } from './checkout-git';
import { type GitOptions, git, gitList, nulSeparated, runGit } from './git';
import { type Change, parseRawDiff } from './store';

// The Git side of a run's own branch. `top` is that of a checkout, unless it says otherwise.

const WITHOUT_RECORDS = ['--', '.', `:(exclude,glob)**/${HOME_FOLDER}/**`];

/** Empty where it names no commit. */
export function commitOf(cwd: string, name: string): Promise<string> {
  return git(['rev-parse', '--verify', '-q', '--end-of-options', `${name}^{commit}`], { cwd, accept: [1, 128] });
}

export function tipOf(cwd: string, branch: string): Promise<string> {
  return commitOf(cwd, `refs/heads/${branch}`);
}

export async function isAncestor(cwd: string, older: string, newer: string): Promise<boolean> {
  return (await runGit(['merge-base', '--is-ancestor', older, newer], { cwd, accept: [1, 128] })).code === 0;
}

/** When the commit was made, in milliseconds. */
export async function timeOf(cwd: string, commit: string): Promise<number> {
  return Number.parseInt(await git(['rev-list', '-1', '--timestamp', commit, '--'], { cwd }), 10) * 1000;
}

/** The branches that leave no room for one of that name: itself, and those that differ by what follows a slash. */
export async function branchesInTheWay(cwd: string, branch: string): Promise<string[]> {
  const names = await git(['for-each-ref', '--format=%(refname:strip=2)', `refs/heads/${branch.split('/')[0]}`], {
    cwd,
  });
  return names
    .split('\n')
    .filter((name) => name && (`${name}/`.startsWith(`${branch}/`) || branch.startsWith(`${name}/`)));
}

/** The worktree that has the branch checked out. */
export async function holderOf(cwd: string, branch: string): Promise<string | undefined> {
  const entries = (await git(['worktree', 'list', '--porcelain'], { cwd })).split('\n\n');
  const holder = entries.find((entry) => entry.split('\n').includes(`branch refs/heads/${branch}`));
  return holder && realPath(/^worktree (.*)/.exec(holder)?.[1] ?? '');
}

/** Commits are the user's, where Git knows who that is. */
async function asTheUser(top: string): Promise<GitOptions> {
  const options = inCheckout(top);
  const env = Object.fromEntries(Object.entries(options.env ?? {}).filter(([name]) => !/_(NAME|EMAIL)$/.test(name)));
  const { code } = await runGit(['var', 'GIT_COMMITTER_IDENT'], { cwd: top, env, accept: [128] });
  return code ? options : { cwd: top, env };
}

/** The user's uncommitted files, by their paths from the top of their repository. */
export async function uncommittedFiles(repositoryTop: string): Promise<string[]> {
  const args = ['status', '--porcelain', '-z', '--no-renames', '--untracked-files=normal', ...WITHOUT_RECORDS];
  return (await gitList(args, { cwd: repositoryTop })).map((entry) => entry.slice(3));
}

/** Makes the user's uncommitted changes in the checkout too. Their own index is only copied. */
export async function bringChanges(
  repository: { top: string; gitDir: string; head: string },
  top: string,
): Promise<void> {
  const { folder, remove } = makeScratch('index');
  const index = path.join(folder, 'index');
  const options = { cwd: repository.top, env: { ...UNHINDERED, GIT_INDEX_FILE: index } };
  try {
    const own = path.join(repository.gitDir, 'index');
    fs.cpSync(own, index, { preserveTimestamps: true });
    await git(['add', '--all', ...WITHOUT_RECORDS], options);
    await leaveOutCopied(top, options);
    const tree = await git(['write-tree'], options);
    const commit = await git(['commit-tree', '--no-gpg-sign', '-p', repository.head, '-m', 'Changes', tree], options);
    const { code } = await runGit(['cherry-pick', '--no-commit', commit], { ...inCheckout(top), accept: [1] });
    if (code) {
      const files = await gitList(['diff', '--name-only', '-z', '--diff-filter=U'], inCheckout(top));
      throw new UserError(`Your uncommitted changes do not fit on that base: ${listSome(files)}.`);
    }
    await git(['reset', '--quiet'], inCheckout(top));
  } finally {
    await remove();
  }
}

/** Puts the checkout on the branch, and makes that where there is none. Uncommitted files stay. */
export async function attach(top: string, branch: string): Promise<void> {
  const options = inCheckout(top);
  const [head, tip, holder] = await Promise.all([commitOf(top, 'HEAD'), tipOf(top, branch), holderOf(top, branch)]);
  if (holder === realPath(top)) return;
  if (holder)
    throw new UserError(`The branch '${branch}' is checked out in ${holder}. Switch to another there, and try again.`);
  // Whoever committed in the checkout meanwhile meant it for the branch.
  const isAhead = head !== tip && (!tip || (await isAncestor(top, tip, head)));
  if (isAhead) await git(['update-ref', `refs/heads/${branch}`, head, tip], options);
  if (isAhead || head === tip) await git(['symbolic-ref', 'HEAD', `refs/heads/${branch}`], options);
  else await git(['checkout', '--quiet', branch, '--'], options);
}

/** Whether the checkout has no commit of its own that following the branch to `tip` would leave behind. */
export async function canFollow(top: string, branch: string, tip: string): Promise<boolean> {
  const head = await commitOf(top, 'HEAD');
  if (await isAncestor(top, head, tip)) return true;
  // Whoever amended, rebased or reset the branch has put its earlier tips aside on purpose.
  return (await git(['rev-list', '--walk-reflogs', `refs/heads/${branch}`, '--'], { cwd: top })).includes(head);
}

/** What the checkout has taken in since `base` that the commit `theirs` has too. Paths are from the top. */
export async function sharedChanges(top: string, base: string, theirs: string): Promise<Change[]> {
  const shared = await git(['merge-base', 'HEAD', theirs], { cwd: top, accept: [1, 128] });
  if (!shared || (await isAncestor(top, shared, base))) return [];
  return parseRawDiff(await gitList(['diff-tree', '-r', '-z', '--no-renames', base, shared], { cwd: top }));
}

/** Frees the branch to be checked out elsewhere. */
export async function detach(top: string): Promise<void> {
  await git(['update-ref', '--no-deref', '-m', 'commit: detach', 'HEAD', 'HEAD'], inCheckout(top));
}

/** Commits all that is not ignored or `left`, with no hooks and no signature. Gives `HEAD`. */
export async function commitAll(top: string, message: string, left: ReadonlySet<string>): Promise<string> {
  const options = await asTheUser(top);
  await git(['add', '--all'], options);
  if (left.size) {
    const staged = parseRawDiff(await gitList(['diff-index', '--cached', '-z', '--no-renames', 'HEAD'], options));
    const lines = staged.flatMap(({ path: file, before, after }) =>
      left.has(file) ? `${before?.mode ?? 0} ${(before ?? after)?.blob}\t${file}` : [],
    );
    await git(['update-index', '-z', '--index-info'], { ...options, input: nulSeparated(lines) });
  }
  const [tree, before] = await Promise.all([
    git(['write-tree'], options),
    git(['rev-parse', 'HEAD', 'HEAD^{tree}'], options),
  ]);
  const [head = '', headTree] = before.split('\n');
  if (tree === headTree) return head;
  const commit = await git(['commit-tree', '--no-gpg-sign', '-p', head, '-m', message, tree], options);
  await git(['update-ref', '-m', `commit: ${message}`, 'HEAD', commit, head], options);
  return commit;
}

/** Moves `HEAD` and the index, and no file. */
export async function moveHead(top: string, commit: string): Promise<void> {
  await git(['reset', '--quiet', '--mixed', commit], {
    cwd: top,
    env: { ...inCheckout(top).env, GIT_REFLOG_ACTION: 'commit' },
  });
}

/** The commits made in a checkout since `from`, put on top of `onto`. That discards its files. Undefined where they do not fit. */
export async function rebased(top: string, from: string, onto: string): Promise<string | undefined> {
  if (from === onto) return commitOf(top, 'HEAD');
  const options = await asTheUser(top);
  await detach(top);
  await git(['add', '--all'], options);
  await git(['reset', '--quiet', '--hard'], options);
  const { code } = await runGit(['rebase', '--quiet', '--no-gpg-sign', '--onto', onto, from], {
    ...options,
    accept: [1, 128],
  });
  if (code) await runGit(['rebase', '--abort'], { ...options, accept: [128] });
  return code ? undefined : commitOf(top, 'HEAD');
}

/** Each with its commit, by the key of its run. */
export async function runRefs(cwd: string): Promise<{ ref: string; key: string; commit: string }[]> {
  const lines = await git(['for-each-ref', '--format=%(objectname) %(refname)', 'refs/crewdeck'], { cwd });
  return Array.from(
    lines.matchAll(/^(\w+) (refs\/crewdeck\/([^/]+)\/.*)$/gm),
    ([, commit = '', ref = '', key = '']) => ({ ref, key, commit }),
  );
}

export async function deleteRefs(cwd: string, refs: readonly string[]): Promise<void> {
  const input = refs.map((ref) => `delete ${ref}\n`).join('');
  if (input) await git(['update-ref', '--stdin'], { cwd, env: UNHINDERED, input });
}
