import * as fs from 'node:fs';
import * as path from 'node:path';
import { listFolder, unlessMissing } from '../files';
import { gitFolderOf } from '../git-shield';
import { shortHash } from '../hash';
import { ensureRecordFolder, HOME_FOLDER, projectPath, RECORD_FOLDERS } from '../project';
import { PERMISSIONS_FILE } from '../workspace/permissions';
import { Store } from '../workspace/store';
import { type RunFolder, runIdOf } from './layout';
import { ownedRuns } from './lock';

/** Each link costs time in every run that edits. A run's journal is enough for its diff and undo. */
const MOST_JOURNALS = 50;
const LINKS_FOR_WHOLE_RUNS = 200;
/** Going through a long run's folders before each of many quick stages may take this share of its time, and no more. */
const TIME_SHARE = 0.02;
const FREE_MILLISECONDS = 3;

const foldersOf = (key: string): string[] => [`execution-stages/${key}`, `execution-results/${key}`];

function newestRuns(root: string): string[] {
  const keys = listFolder(projectPath(root, 'execution-stages')).map((key) => ({ key, id: runIdOf(key) }));
  return keys.sort((a, b) => (a.id < b.id ? 1 : -1)).flatMap(({ key, id }) => (id ? [key] : []));
}

function sparesOf(root: string): string | undefined {
  const gitFolder = gitFolderOf(root);
  return gitFolder && path.join(gitFolder, 'crewdeck-spares', shortHash(root));
}

/** Those that killed runs left. */
export function removeDeadSpares(root: string): void {
  const spares = sparesOf(root);
  const keys = spares ? listFolder(spares) : [];
  if (!spares || !keys.length) return;
  const owned = ownedRuns(root);
  for (const key of keys) if (!owned.has(key)) fs.rmSync(path.join(spares, key), { recursive: true, force: true });
}

/**
 * With `-ff`, `git clean` takes even the folders that are shielded from it. So while a run edits the project, its
 * records have second names in the Git folder. They take no space, and a journal's grows with it.
 */
export class Spare {
  private readonly home: string;
  private folder: string | undefined;
  /** Each link, by its file's path in `.crewplane`. They lie in one folder, since folders are slow to make and remove. */
  private readonly links = new Map<string, string>();
  private made = 0;
  private tree: string | undefined;
  private isPossible = true;
  private readonly began = performance.now();
  private spent = 0;

  constructor(private readonly run: RunFolder) {
    this.home = path.join(run.root, HOME_FOLDER);
  }

  /** Before a program may edit the project. `tree` is that of the latest checkpoint. */
  refresh(tree: string | undefined): void {
    if (!this.isPossible) return;
    try {
      if (!this.folder) this.start();
      if (!this.folder) return;
      if (tree !== this.tree) {
        this.tree = tree;
        this.linkAll('checkpoints/objects');
        // This one is replaced, where the others only come or grow.
        this.link(`checkpoints/${PERMISSIONS_FILE}`);
      }
      const now = performance.now();
      if (this.spent > FREE_MILLISECONDS + (now - this.began) * TIME_SHARE) return;
      for (const each of foldersOf(this.run.key)) this.linkAll(each);
      this.spent += performance.now() - now;
    } catch {
      // The Git folder is read-only or on another disk, or the disk has no hard links.
      this.isPossible = false;
    }
  }

  /** After such a program. Records that someone removed by name are not brought back. */
  restoreIfCleaned(): boolean {
    const { root, journal } = this.run;
    if (!this.links.size || fs.existsSync(journal) || fs.existsSync(projectPath(root, 'preflight'))) return false;
    for (const name of RECORD_FOLDERS) ensureRecordFolder(root, name);
    for (const [file, link] of this.links) {
      const target = path.join(this.home, file);
      fs.mkdirSync(path.dirname(target), { recursive: true, mode: 0o700 });
      if (!fs.existsSync(target)) fs.linkSync(link, target);
    }
    fs.mkdirSync(this.run.results, { recursive: true, mode: 0o700 });
    new Store(root).create();
    return true;
  }

  discard(): void {
    if (this.folder) fs.rmSync(this.folder, { recursive: true, force: true });
  }

  private start(): void {
    const { root, key } = this.run;
    const spares = sparesOf(root);
    this.isPossible = spares !== undefined;
    if (!spares) return;
    removeDeadSpares(root);
    this.folder = path.join(spares, key);
    this.discard();
    fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    for (const each of ['preflight', 'plans', `locks/run--${key}.lock`, ...foldersOf(key)]) this.linkAll(each);
    const most = this.made + LINKS_FOR_WHOLE_RUNS;
    for (const earlier of newestRuns(root).slice(0, MOST_JOURNALS)) {
      if (this.made < most) for (const each of foldersOf(earlier)) this.linkAll(each);
      for (const name of ['logs/events.ndjson', 'manifests/run.json']) {
        const file = `execution-stages/${earlier}/${name}`;
        if (!this.links.has(file)) this.link(file);
      }
    }
  }

  private linkAll(folder: string): void {
    for (const entry of unlessMissing(() => fs.readdirSync(`${this.home}/${folder}`, { withFileTypes: true })) ?? []) {
      const name = `${folder}/${entry.name}`;
      if (entry.isDirectory()) this.linkAll(name);
      else if (!this.links.has(name)) this.link(name);
    }
  }

  private link(file: string): void {
    const link = `${this.folder}/${this.made++}`;
    unlessMissing(() => {
      fs.linkSync(`${this.home}/${file}`, link);
      this.links.set(file, link);
    });
  }
}
