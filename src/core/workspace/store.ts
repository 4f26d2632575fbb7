import * as fs from 'node:fs';
import { devNull } from 'node:os';
import * as path from 'node:path';
import { writeAtomic } from '../atomic';
import { readIfPresent } from '../files';
import { ensureRecordFolder, projectPath } from '../project';
import { type GitOptions, git, gitList, runGit } from './git';

export const EMPTY_BLOB = 'e69de29bb2d1d6434b8b29ae775ad8c2e48c5391';
export const EMPTY_TREE = '4b825dc642cb6eb9a060e54bf8d69288fbee4904';

/** A file at one checkpoint. `mode` is Git's: 100644, 100755 or 120000. */
export interface Entry {
  mode: string;
  blob: string;
}

export interface Change {
  path: string;
  before?: Entry;
  after?: Entry;
}

const CONFIG = `[core]
  repositoryformatversion = 0
  bare = false
  filemode = ${process.platform !== 'win32'}
  autocrlf = false
  safecrlf = false
  fsmonitor = false
  splitIndex = false
  sparseCheckout = false
  ignoreStat = false
  trustctime = true
  checkStat = default
  hooksPath = ${JSON.stringify(devNull)}
  quotePath = false
  longpaths = true
  compression = 1
[index]
  skipHash = false
[advice]
  addEmbeddedRepo = false
[gc]
  auto = 0
  pruneExpire = never
`;

const OWN_FILES = {
  config: CONFIG,
  'info/attributes': '* -text -eol -filter -ident -working-tree-encoding\n',
  HEAD: 'ref: refs/heads/none\n',
};

export function parseRawDiff(fields: readonly string[]): Change[] {
  const changes: Change[] = [];
  const entry = (mode = '', blob = ''): Entry | undefined => (Number(mode) ? { mode, blob } : undefined);
  for (let index = 0; index + 1 < fields.length; index += 2) {
    const [oldMode, newMode, oldBlob, newBlob] = (fields[index] ?? '').slice(1).split(' ');
    changes.push({ path: fields[index + 1] ?? '', before: entry(oldMode, oldBlob), after: entry(newMode, newBlob) });
  }
  return changes;
}

/**
 * A Git object store of our own under `.crewplane/checkpoints`. The user's repository is never written
 * to, so its garbage collection cannot take a checkpoint, and none of its filters touches the bytes.
 */
export class Store {
  readonly folder: string;
  private checked = false;

  /** With `scratch`, new objects go to that folder and the store stays as it is. */
  constructor(
    readonly root: string,
    private readonly scratch?: string,
  ) {
    this.folder = projectPath(root, 'checkpoints');
  }

  get exists(): boolean {
    return fs.existsSync(path.join(this.folder, 'HEAD'));
  }

  /** Also mends a store that was partly deleted, or that came with a repository and so has settings not ours. */
  create(): void {
    ensureRecordFolder(this.root, 'checkpoints');
    for (const name of ['objects', 'refs']) fs.mkdirSync(path.join(this.folder, name), { recursive: true });
    for (const [name, content] of Object.entries(OWN_FILES)) this.setFile(name, content);
    this.checked = true;
  }

  setFile(name: string, content: string): void {
    const file = path.join(this.folder, name);
    if (readIfPresent(file) !== content) writeAtomic(file, content, false);
  }

  options(workTree = this.root, index?: string): GitOptions {
    if (!this.checked && this.exists) this.create();
    const scratch = this.scratch && {
      GIT_OBJECT_DIRECTORY: this.scratch,
      GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(path.join(this.folder, 'objects')),
    };
    return {
      cwd: workTree,
      env: {
        GIT_DIR: this.folder,
        GIT_COMMON_DIR: this.folder,
        GIT_WORK_TREE: workTree,
        ...(index && { GIT_INDEX_FILE: index }),
        ...scratch,
      },
    };
  }

  async changes(before: string, after: string, ...pathspecs: string[]): Promise<Change[]> {
    return before === after
      ? []
      : parseRawDiff(
          await gitList(
            ['diff-tree', '-r', '-z', '--no-renames', '--end-of-options', before, after, '--', ...pathspecs],
            this.options(),
          ),
        );
  }

  /** The changes as a unified diff. Trees are built of just these files, so any number of paths will do. */
  async patch(changes: readonly Change[]): Promise<string> {
    if (!changes.length) return '';
    const trees = await Promise.all(
      (['before', 'after'] as const).map((side) =>
        this.treeOf(changes.flatMap((change) => (change[side] ? [{ path: change.path, ...change[side] }] : []))),
      ),
    );
    return `${await git(['diff-tree', '-r', '-p', '--no-renames', '--no-ext-diff', '--no-textconv', ...trees], this.options())}\n`;
  }

  /** A tree of `entries`, laid over `base` if one is given. */
  async treeOf(entries: readonly (Entry & { path: string })[], base?: string): Promise<string> {
    if (!entries.length) return base ?? EMPTY_TREE;
    const index = this.newIndexPath();
    try {
      if (base) await runGit(['read-tree', base], this.options(this.root, index));
      const input = entries.map((entry) => `${entry.mode} ${entry.blob}\t${entry.path}\0`).join('');
      await runGit(['update-index', '-z', '--index-info'], { ...this.options(this.root, index), input });
      return await git(['write-tree'], this.options(this.root, index));
    } finally {
      fs.rmSync(index, { force: true });
    }
  }

  async list(tree: string, ...pathspecs: string[]): Promise<(Entry & { path: string })[]> {
    return (await this.changes(EMPTY_TREE, tree, ...pathspecs)).flatMap((change) =>
      change.after ? [{ path: change.path, ...change.after }] : [],
    );
  }

  /** The bytes of each blob, by its id. */
  async read(blobs: readonly string[]): Promise<Map<string, Buffer>> {
    const wanted = [...new Set(blobs)];
    const { stdout } = await runGit(['cat-file', '--batch'], {
      ...this.options(),
      input: wanted.map((blob) => `${blob}\n`).join(''),
    });
    const contents = new Map<string, Buffer>();
    let offset = 0;
    for (const blob of wanted) {
      const start = stdout.indexOf('\n', offset) + 1;
      const size = Number(stdout.toString('latin1', offset, start).split(' ')[2]);
      if (Number.isNaN(size)) offset = start;
      else {
        contents.set(blob, stdout.subarray(start, start + size));
        offset = start + size + 1;
      }
    }
    return contents;
  }

  /** Each user of the store has an index of its own, so that none waits for another's lock or inherits a stale one. */
  newIndexPath(): string {
    return path.join(this.scratch ?? this.folder, `index-${Date.now()}-${Math.random().toString(36).slice(2)}`);
  }
}
