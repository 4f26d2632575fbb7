import * as fs from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { isInside, listFolder, posixRelative, realPath, withAncestors, writeNew } from './files';
import { shieldFromGit } from './git-shield';

export const HOME_FOLDER = '.crewplane';
export const WORKFLOW_SUFFIX = '.task.md';

/** The folders under `.crewplane/` that Crewdeck writes and people do not commit. */
export const RECORD_FOLDERS = [
  'execution-stages',
  'execution-results',
  'locks',
  'preflight',
  'checkpoints',
  'plans',
] as const;
export type RecordFolder = (typeof RECORD_FOLDERS)[number];

export function projectPath(root: string, folder: RecordFolder | 'workflows' | 'commands' | 'config.yml'): string {
  return path.join(root, HOME_FOLDER, folder);
}

/** Keeps `git clean` and `git stash --all` from taking the record folders. */
export function shieldRecords(root: string): void {
  const home = realPath(path.join(root, HOME_FOLDER));
  if (path.basename(home) === HOME_FOLDER) shieldFromGit(home, RECORD_FOLDERS);
}

/** Creates a record folder that is private to the user, and that Git neither shows nor removes. */
export function ensureRecordFolder(root: string, name: RecordFolder): string {
  const folder = projectPath(root, name);
  const ignore = path.join(folder, '.gitignore');
  if (!fs.existsSync(ignore)) {
    // On a read-only disk, a recursive mkdir would report a missing folder instead.
    fs.accessSync(fs.existsSync(path.dirname(folder)) ? path.dirname(folder) : root, fs.constants.W_OK);
    fs.mkdirSync(path.dirname(folder), { recursive: true });
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    fs.writeFileSync(ignore, '*\n');
  }
  shieldRecords(root);
  return folder;
}

/** The nearest folder with a `.crewplane/` or a repository; failing that, `boundary` or `start` itself. */
export function findProjectRoot(start: string, boundary?: string): string {
  const first = realPath(start);
  const top = boundary === undefined ? undefined : realPath(boundary);
  for (let folder = first; !top || isInside(top, folder); folder = path.dirname(folder)) {
    // Records left in the home folder must not make it the project of everything below it.
    if (folder !== first && folder !== top && folder === homedir()) break;
    // A record folder has a `.git` too.
    if (path.basename(path.dirname(folder)) === HOME_FOLDER && folder !== top) continue;
    if ([HOME_FOLDER, '.git'].some((name) => fs.existsSync(path.join(folder, name)))) return folder;
    if (folder === path.dirname(folder)) break;
  }
  return top ?? first;
}

/** The projects further up in the same repository, outermost first. */
export function enclosingProjects(root: string): string[] {
  const folders = withAncestors(root);
  const top = folders.findIndex((folder) => fs.existsSync(path.join(folder, '.git')));
  return folders
    .slice(1, top + 1)
    .filter((folder) => folder !== homedir() && fs.existsSync(path.join(folder, HOME_FOLDER)))
    .reverse();
}

export function rootOfConfig(configFile: string): string {
  const folder = path.dirname(configFile);
  return realPath(path.basename(folder) === HOME_FOLDER ? path.dirname(folder) : folder);
}

/** The config's path from the root, unless it is the project's own, which a request leaves unnamed. */
export function otherConfig(root: string, file: string | undefined): string | undefined {
  if (file === undefined) return undefined;
  const isOwn = fs.existsSync(file) && realPath(file) === realPath(projectPath(root, 'config.yml'));
  return isOwn ? undefined : posixRelative(root, realPath(file));
}

export function topLevelWorkflows(root: string): string[] {
  const folder = projectPath(root, 'workflows');
  return listFolder(folder)
    .filter((name) => name.endsWith(WORKFLOW_SUFFIX))
    .sort()
    .map((name) => path.join(folder, name));
}

/** Writes `<stem>.task.md`, or a numbered one beside it where that exists, and gives its path. */
export function writeNewWorkflow(folder: string, stem: string, text: string): string {
  for (let count = 1; ; count++) {
    const file = path.join(folder, `${stem}${count > 1 ? `-${count}` : ''}${WORKFLOW_SUFFIX}`);
    if (fs.existsSync(file)) continue;
    writeNew(file, text);
    return file;
  }
}
