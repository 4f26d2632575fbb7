import { statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import * as z from 'zod/mini';
import { isInside, readIfPresent, unlessMissing, withAncestors } from '../files';
import { sha256 } from '../hash';
import { HOME_FOLDER } from '../project';
import { type GitOptions, git, gitList, type Repository } from './git';
import type { Store } from './store';

export const repositoryStateSchema = z.object({
  head: z.string(),
  staged: z.string(),
  /** The repository's own ignore rules. */
  excludes: z.string(),
  /** The file that holds the user's, as Git's settings have it in this repository. */
  excludesFile: z.string(),
  /** The files, present or not, that all this and the ignore rules above the project come from. */
  sources: z.array(z.string()),
});

/** What the user's repository adds to the identity of the code, and to the rules of what is covered. */
export type RepositoryState = z.infer<typeof repositoryStateSchema>;

/** Outside Git there is seldom a .gitignore to keep installed packages out. */
const RULES_WITHOUT_GIT = 'node_modules/\n.venv/\n__pycache__/\n';
const PATH_SETTINGS = '^(core\\.excludesfile|include(if\\..*)?\\.path|crewdeck\\.systemconfig)$';
/** Git follows no longer a chain of symbolic refs. */
const MOST_REFS = 5;

/** The matching settings in the order that Git reads them, each with its file unless a variable gave it. */
async function listSettings(
  args: string[],
  options: GitOptions,
): Promise<{ file?: string; key: string; value: string }[]> {
  // Only Git knows where it is installed, and it tells by expanding this.
  const system = 'crewdeck.systemConfig=%(prefix)/etc/gitconfig';
  const fields = await gitList(['-c', system, 'config', '-z', '--show-origin', ...args], { ...options, accept: [1] });
  return fields.flatMap((origin, index) => {
    if (index % 2) return [];
    const [key = '', ...lines] = (fields[index + 1] ?? '').split('\n');
    const file = origin.startsWith('file:') ? resolve(options.cwd, origin.slice('file:'.length)) : undefined;
    return [{ file, key, value: lines.join('\n') }];
  });
}

/** The user's ignore file, and every file that could name another: those that Git read, and those that it looked for. */
async function readSettings(options: GitOptions): Promise<{ excludesFile: string; files: string[] }> {
  const [all, paths] = await Promise.all([
    listSettings(['--name-only', '--list'], options),
    listSettings(['--path', '--get-regexp', PATH_SETTINGS], options),
  ]);
  const { HOME: home = homedir(), XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL, GIT_CONFIG_SYSTEM } = process.env;
  const userFolder = join(XDG_CONFIG_HOME || join(home, '.config'), 'git');
  const excludes = paths.findLast(({ key }) => key === 'core.excludesfile')?.value ?? join(userFolder, 'ignore');
  const files = [
    GIT_CONFIG_SYSTEM ?? '/etc/gitconfig',
    ...(GIT_CONFIG_GLOBAL === undefined ? [join(home, '.gitconfig'), join(userFolder, 'config')] : [GIT_CONFIG_GLOBAL]),
    ...all.map(({ file }) => file),
    ...paths.map(({ file, key, value }) => (file && key.startsWith('include') ? resolve(dirname(file), value) : value)),
    excludes,
  ];
  return {
    excludesFile: excludes && resolve(options.cwd, excludes),
    files: files.flatMap((file) => (file ? resolve(options.cwd, file) : [])),
  };
}

/** The files that decide which commit `HEAD` is, what is staged, and what is ignored from above the project. */
function repositoryFiles({ top, gitDir, commonDir }: Repository, root: string): string[] {
  const refs = ['HEAD'];
  for (const ref of refs) {
    // Where the ref is packed, a folder may be left in its place.
    const file = [join(gitDir, ref), join(commonDir, ref)].find((each) =>
      unlessMissing(() => statSync(each))?.isFile(),
    );
    const text = file && readIfPresent(file);
    if (text?.startsWith('ref:') && refs.length <= MOST_REFS) refs.push(text.slice('ref:'.length).trim());
  }
  const ofEither = [...refs, 'reftable/tables.list'];
  const above = withAncestors(root).filter((folder) => folder !== root && isInside(top, folder));
  return [
    ...[...ofEither, 'index', 'config.worktree'].map((name) => join(gitDir, name)),
    ...[...ofEither, 'packed-refs', 'refs/replace', 'info/exclude', 'config'].map((name) => join(commonDir, name)),
    ...above.map((folder) => join(folder, '.gitignore')),
    join(top, '.gitmodules'),
  ];
}

/** `covered` is the folder whose files a checkpoint holds. */
export async function readRepositoryState(
  repository: Repository | undefined,
  store: Store,
  covered: string,
): Promise<RepositoryState> {
  if (!repository) {
    // Asked in the store, so that a repository around the project, which ignores it, has no say.
    const { excludesFile, files } = await readSettings(store.options());
    return { head: '', staged: '', excludes: RULES_WITHOUT_GIT, excludesFile, sources: [...new Set(files)] };
  }
  const options = { cwd: store.root };
  const [{ excludesFile, files }, head, staged] = await Promise.all([
    readSettings({ cwd: repository.top }),
    git(['rev-parse', '--verify', '-q', 'HEAD'], { ...options, accept: [1] }),
    git(['diff', '--cached', '--raw', '--no-abbrev', '--no-renames', '-z', '--', '.', `:!${HOME_FOLDER}`], options),
  ]);
  return {
    head,
    staged: staged && sha256(staged),
    excludes: readIfPresent(join(repository.commonDir, 'info', 'exclude')) ?? '',
    excludesFile,
    sources: [...new Set([...files, ...repositoryFiles(repository, covered)])],
  };
}

/** The files under `root` that are tracked although a rule ignores them, by their paths from the repository's top. */
export async function listForced(repository: Repository | undefined, root: string): Promise<string[]> {
  const args = ['ls-files', '-z', '--cached', '--ignored', '--exclude-standard', '--full-name'];
  return repository ? gitList(args, { cwd: root }) : [];
}
