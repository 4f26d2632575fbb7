import { statSync } from 'node:fs';
import * as path from 'node:path';
import { readIfPresent, resolveFrom, unlessMissing } from '../files';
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
}

/** Changes whenever HEAD, the index or the ignore rules might have, and costs no process to find out. */
export function signatureOf({ gitDir, commonDir }: Repository): string {
  const head = readIfPresent(path.join(gitDir, 'HEAD')) ?? '';
  const shared = [head.replace('ref: ', '').trim(), 'packed-refs', 'reftable/tables.list', 'info/exclude', 'config'];
  const stamps = [path.join(gitDir, 'index'), ...shared.map((name) => path.join(commonDir, name))].map((file) => {
    const stats = unlessMissing(() => statSync(file, { throwIfNoEntry: false }));
    return stats && `${stats.ino}:${stats.size}:${stats.mtimeMs}`;
  });
  return JSON.stringify([head, stamps]);
}

export async function readRepositoryState(
  repository: Repository,
  root: string,
  signature: string,
): Promise<RepositoryState> {
  const options = { cwd: root };
  const setsExcludes = /excludesfile/i.test(readIfPresent(path.join(repository.commonDir, 'config')) ?? '');
  const [head, staged, forced, excludesFile] = await Promise.all([
    git(['rev-parse', '--verify', '-q', 'HEAD'], { ...options, accept: [1] }),
    git(['diff', '--cached', '--raw', '--no-abbrev', '--no-renames', '-z', '--', '.', `:!${HOME_FOLDER}`], options),
    gitList(['ls-files', '-z', '--cached', '--ignored', '--exclude-standard', '--full-name'], options),
    setsExcludes ? git(['config', '--local', 'core.excludesFile'], { ...options, accept: [1] }) : '',
  ]);
  const excludes = [
    excludesFile && resolveFrom(repository.top, excludesFile),
    path.join(repository.commonDir, 'info', 'exclude'),
  ].map((file) => (file && readIfPresent(file)) || '');
  return { signature, head, staged: staged && sha256(staged), forced, excludes: excludes.join('\n') };
}
