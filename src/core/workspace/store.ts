import * as fs from 'node:fs';
import { devNull } from 'node:os';
import * as path from 'node:path';
import { writeAtomic } from '../atomic';
import { readIfPresent, realPath } from '../files';
import { repositoryTop } from '../git-shield';
import { ensureRecordFolder, projectPath } from '../project';
import { type GitOptions, git, gitList, type Repository, runGit } from './git';
import { fromStoredPath, OUTSIDE, splitUp, toStoredPath } from './outside';

export const EMPTY_BLOB = 'e69de29bb2d1d6434b8b29ae775ad8c2e48c5391';
export const EMPTY_TREE = '4b825dc642cb6eb9a060e54bf8d69288fbee4904';

/** A file at one checkpoint. `mode` is Git's: 100644, 100755 or 120000. */
export interface Entry {
  mode: string;
  blob: string;
}

export interface Change {
  /** From the project's root. That of a file elsewhere in its repository starts with `../`. */
  path: string;
  before?: Entry;
  after?: Entry;
}

export const BRANCH_STORES = 'branches';
const FOLDER_MODE = '040000';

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
  ignoreCase = false
  untrackedCache = false
  trustctime = true
  checkStat = default
  hooksPath = ${JSON.stringify(devNull)}
  quotePath = false
  longpaths = true
  compression = 1
[index]
  skipHash = false
  version = 2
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

/** The files among `changes` that lie at most `depth` folders above the project. */
function fromStored(changes: readonly Change[], depth: number): Change[] {
  return changes.flatMap((change) => {
    const file = (change.before ?? change.after)?.mode !== FOLDER_MODE && fromStoredPath(change.path, depth);
    return file ? [{ ...change, path: file }] : [];
  });
}

/**
 * A Git object store of our own under `.crewplane/checkpoints`. The project's shares no object with the user's
 * repository, whose garbage collection cannot take a checkpoint, and whose filters do not touch the bytes.
 */
export class Store {
  readonly folder: string;
  /** How many folders below the top of its repository the project lies. */
  readonly depth: number;
  private checked = false;

  /** With `scratch`, new objects go to that folder and the store stays as it is. */
  constructor(
    readonly root: string,
    /** Set for the store of a run on its own branch, which lies in its project although `root` is a checkout. */
    readonly branchRun?: { root: string; key: string },
    private readonly scratch?: string,
  ) {
    const project = branchRun?.root ?? root;
    this.folder = path.join(projectPath(project, 'checkpoints'), branchRun ? `${BRANCH_STORES}/${branchRun.key}` : '');
    this.depth = path
      .relative(repositoryTop(project) ?? project, project)
      .split(path.sep)
      .filter(Boolean).length;
  }

  get exists(): boolean {
    return fs.existsSync(path.join(this.folder, 'HEAD'));
  }

  /** Also mends a store that was partly deleted, or that came with a repository and so has settings not ours. */
  create(): void {
    ensureRecordFolder(this.branchRun?.root ?? this.root, 'checkpoints');
    for (const name of ['objects', 'refs']) fs.mkdirSync(path.join(this.folder, name), { recursive: true });
    for (const [name, content] of Object.entries(OWN_FILES)) this.setFile(name, content);
    this.checked = true;
  }

  /** A checkout's files are in the repository already, and copying them all would take longer than making it. */
  borrowFrom({ commonDir, head }: Repository): void {
    this.create();
    const objects = path.relative(
      realPath(path.join(this.folder, 'objects')),
      realPath(path.join(commonDir, 'objects')),
    );
    // The store cannot read a repository with longer hashes.
    if (head.length === EMPTY_TREE.length) this.setFile('objects/info/alternates', `${objects}\n`);
  }

  /** Of what it borrows, only the commit `base` is sure to outlast the repository's garbage collection. */
  async keepOwnCopies(trees: readonly string[], base: string): Promise<void> {
    if (base.length !== EMPTY_TREE.length) return;
    const input = `${[...new Set(trees), `^${base}^{tree}`].join('\n')}\n`;
    const packs = path.join(this.folder, 'objects', 'pack');
    fs.mkdirSync(packs, { recursive: true });
    await git(['pack-objects', '-q', '--revs', '--non-empty', path.join(packs, 'pack')], { ...this.options(), input });
    await git(['prune-packed', '-q'], this.options());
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
    const all = await this.compare(before, after, pathspecs);
    // A checkpoint that covers only the project says nothing of the files around it, least of all that they were missing.
    const isOneSided = all.some((change) => change.path === OUTSIDE && !(change.before && change.after));
    return fromStored(all, isOneSided ? 0 : this.depth);
  }

  private async compare(before: string, after: string, pathspecs: readonly string[]): Promise<Change[]> {
    const args = ['diff-tree', '-r', '-t', '-z', '--no-renames', '--end-of-options', before, after, '--', ...pathspecs];
    return before === after ? [] : parseRawDiff(await gitList(args, this.options()));
  }

  /** The changes as a unified diff. Trees are built of just these files, so any number of paths will do. */
  async patch(changes: readonly Change[]): Promise<string> {
    const split = changes.map((change) => ({ ...change, ...splitUp(change.path) }));
    let patch = '';
    for (const level of new Set(split.map(({ up }) => up))) {
      const trees = await Promise.all(
        (['before', 'after'] as const).map((side) =>
          this.treeOf(
            split.flatMap((each) => (each.up === level && each[side] ? [{ path: each.down, ...each[side] }] : [])),
          ),
        ),
      );
      const prefixes = [`--src-prefix=a/${'../'.repeat(level)}`, `--dst-prefix=b/${'../'.repeat(level)}`];
      const flags = ['-r', '-p', '--no-renames', '--no-ext-diff', '--no-textconv', ...prefixes];
      patch += `${await git(['diff-tree', ...flags, ...trees], this.options())}\n`;
    }
    return patch;
  }

  /** A tree of `entries`, laid over `base` if one is given. */
  async treeOf(entries: readonly (Entry & { path: string })[], base?: string): Promise<string> {
    if (!entries.length) return base ?? EMPTY_TREE;
    const index = this.newIndexPath();
    try {
      if (base) await runGit(['read-tree', base], this.options(this.root, index));
      const input = entries.map((entry) => `${entry.mode} ${entry.blob}\t${toStoredPath(entry.path)}\0`).join('');
      await runGit(['update-index', '-z', '--index-info'], { ...this.options(this.root, index), input });
      return await git(['write-tree'], this.options(this.root, index));
    } finally {
      fs.rmSync(index, { force: true });
    }
  }

  /** The files in the project's own folder, or at a `:(literal)` path, which may lead out of it. */
  async list(tree: string, ...pathspecs: string[]): Promise<(Entry & { path: string })[]> {
    const stored = pathspecs.map((each) =>
      each.replace(/(?<=^:\(literal\)).*/s, (file) => toStoredPath(file.replace(/(^|\/)\.\.$/, '$&/'))),
    );
    const depth = stored.some((each, index) => each !== pathspecs[index]) ? this.depth : 0;
    return fromStored(await this.compare(EMPTY_TREE, tree, stored), depth).flatMap((change) =>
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
