import { UserError } from '../errors';
import { HOME_FOLDER } from '../project';
import { findRepository, git, gitList, nulSeparated, runGit } from './git';
import { isSameEntry } from './lines';
import { type Change, type Entry, parseRawDiff } from './store';

const SUBMODULE = '160000';

/** How the index of the project's repository differs from `HEAD`. Files with a merge conflict are left out. */
export async function readStaged(root: string): Promise<Change[]> {
  const flags = ['--cached', '--raw', '--no-abbrev', '--no-renames', '--relative', '--diff-filter=u', '-z'];
  return parseRawDiff(await gitList(['diff', ...flags, '--', '.', `:!${HOME_FOLDER}`], { cwd: root }));
}

/** The entries that were staged from one reading to the next, each with the entry that it replaced. */
export function stagedBetween(earlier: readonly Change[], later: readonly Change[]): Change[] {
  const known = new Map(earlier.map((change) => [change.path, change]));
  return later
    .map((change) => ({ ...change, before: known.has(change.path) ? known.get(change.path)?.after : change.before }))
    .filter(({ before, after }) => !isSameEntry(before, after));
}

/** Takes changes to the index back, each only where the index is still as the change left it. */
export class IndexReversal {
  private readonly planned = new Map<string, Entry | undefined>();

  private constructor(
    private readonly root: string,
    private readonly place: { top: string; prefix: string },
    private readonly entries: ReadonlyMap<string, Entry>,
    readonly staged: ReadonlyMap<string, Change>,
  ) {}

  /** Undefined outside a repository. */
  static async open(root: string, willChange: boolean): Promise<IndexReversal | undefined> {
    const repository = await findRepository(root).catch(() => undefined);
    if (!repository) return undefined;
    const [listed, staged] = await Promise.all([
      willChange ? gitList(['ls-files', '-z', '--stage'], { cwd: root }) : [],
      readStaged(root),
    ]);
    const entries = listed.map((line): [string, Entry] => {
      const [mode = '', blob = '', side] = line.slice(0, line.indexOf('\t')).split(' ');
      // An entry in conflict matches no change, and so is left.
      return [line.slice(line.indexOf('\t') + 1), { mode, blob: side === '0' ? blob : '' }];
    });
    return new IndexReversal(root, repository, new Map(entries), new Map(staged.map((each) => [each.path, each])));
  }

  get paths(): string[] {
    return [...this.planned].flatMap(([file, entry]) => (isSameEntry(entry, this.entries.get(file)) ? [] : file));
  }

  /** Gives the files that it takes from `after` back to `before`, and those whose `before` Git has since removed. */
  async add(changes: readonly Change[]): Promise<{ reversed: string[]; gone: string[] }> {
    const now = (file: string): Entry | undefined => (this.planned.has(file) ? this.planned : this.entries).get(file);
    const due = changes.filter(({ path, after }) => isSameEntry(now(path), after));
    const input = due.flatMap(({ before }) => (before && before.mode !== SUBMODULE ? `${before.blob}\n` : [])).join('');
    const found = input && (await git(['cat-file', '--batch-check'], { cwd: this.root, input }));
    const missing = new Set(found.match(/^\w+(?= missing$)/gm));
    const [reversed, gone]: [string[], string[]] = [[], []];
    for (const { path, before } of due) {
      const isGone = missing.has(before?.blob ?? '');
      if (!isGone) this.planned.set(path, before);
      (isGone ? gone : reversed).push(path);
    }
    return { reversed, gone };
  }

  /** Changes the index and then calls `next`. If that fails, the index is put back. */
  async writeWith(next: () => void): Promise<void> {
    await this.put(this.planned).catch((error: Error) => {
      throw new UserError(`No file was changed, because the index could not be written: ${error.message}`);
    });
    try {
      next();
    } catch (error) {
      await this.put(this.entries);
      throw error;
    }
  }

  private async put(entries: ReadonlyMap<string, Entry | undefined>): Promise<void> {
    const lineOf = (file: string): string => {
      const [entry, other] = [entries.get(file), this.entries.get(file) ?? this.planned.get(file)];
      return `${entry?.mode ?? 0} ${(entry ?? other)?.blob}\t${this.place.prefix}${file}`;
    };
    const input = nulSeparated(this.paths.map(lineOf));
    if (input) await runGit(['update-index', '-z', '--index-info'], { cwd: this.place.top, input });
  }
}
