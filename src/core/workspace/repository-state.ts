import { statSync } from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { readIfPresent, realPath, unlessMissing, withAncestors } from '../files';
import { sha256 } from '../hash';
import { HOME_FOLDER } from '../project';
import { git, gitList, type Repository } from './git';

/** What the user's repository adds to the identity of the code, and to the rules of what is covered. */
export interface RepositoryState {
  signature: string;
  head: string;
  staged: string;
  /** Tracked although a rule ignores them. Paths from the repository's top. */
  forced: string[];
  excludes: string;
  /** The file that the setting `core.excludesFile` names, if any. */
  excludesFile: string;
}

/** Changes whenever HEAD, the index or the ignore rules might have, and costs no process to find out. */
export function signatureOf(repository: Repository | undefined): string {
  if (!repository) return '';
  const { gitDir, commonDir } = repository;
  const head = readIfPresent(path.join(gitDir, 'HEAD')) ?? '';
  const shared = [head.replace('ref: ', '').trim(), 'packed-refs', 'reftable/tables.list', 'info/exclude', 'config'];
  const stamps = [path.join(gitDir, 'index'), ...shared.map((name) => path.join(commonDir, name))].map((file) => {
    const stats = unlessMissing(() => statSync(file, { throwIfNoEntry: false }));
    return stats && `${stats.ino}:${stats.size}:${stats.mtimeMs}`;
  });
  return JSON.stringify([head, stamps]);
}

/** Outside Git there is seldom a .gitignore to keep installed packages out. */
const RULES_WITHOUT_GIT = 'node_modules/\n.venv/\n__pycache__/\n';

export async function readRepositoryState(repository: Repository | undefined, root: string): Promise<RepositoryState> {
  const [options, signature] = [{ cwd: root }, signatureOf(repository)];
  const [setting, head = '', staged = '', forced = []] = await Promise.all([
    gitList(['config', '-z', '--show-scope', '--path', 'core.excludesFile'], { ...options, accept: [1] }),
    repository && git(['rev-parse', '--verify', '-q', 'HEAD'], { ...options, accept: [1] }),
    repository &&
      git(['diff', '--cached', '--raw', '--no-abbrev', '--no-renames', '-z', '--', '.', `:!${HOME_FOLDER}`], options),
    repository && gitList(['ls-files', '-z', '--cached', '--ignored', '--exclude-standard', '--full-name'], options),
  ]);
  const [scope, named] = setting;
  const excludesFile = named ? path.resolve(repository?.top ?? root, named) : '';
  // The store follows the user's global settings by itself, but not those of the repository.
  const excludes = repository
    ? [scope === 'local' && excludesFile, path.join(repository.commonDir, 'info', 'exclude')]
        .map((file) => (file && readIfPresent(file)) || '')
        .join('\n')
    : RULES_WITHOUT_GIT;
  return { signature, head, staged: staged && sha256(staged), forced, excludes, excludesFile };
}

/** The files outside the project's own folders that can change which files a checkpoint covers. */
export function outsideRules(root: string, top: string, { forced, excludesFile }: RepositoryState): string[] {
  const settings = path.join(process.env.XDG_CONFIG_HOME || path.join(homedir(), '.config'), 'git');
  const users = [
    process.env.GIT_CONFIG_GLOBAL || path.join(homedir(), '.gitconfig'),
    path.join(settings, 'config'),
    excludesFile || path.join(settings, 'ignore'),
  ];
  return [
    ...new Set([...users, ...users.map(realPath)]),
    ...withAncestors(path.dirname(root)).flatMap((folder) =>
      ['.gitignore', '.git/HEAD'].map((name) => path.join(folder, name)),
    ),
    ...forced.map((file) => path.join(top, file)),
  ];
}
