import * as fs from 'node:fs';
import * as path from 'node:path';
import { errorCode, UserError } from '../errors';
import { isInside, listFolder, realPath } from '../files';
import { shortHash, uniqueName } from '../hash';
import { LIMITS } from '../limits';
import { ensureRecordFolder, projectPath } from '../project';

const RUN_ID = /\d{8}-\d{6}(-\d+)?$/;

/** In a stage's folder: what was written in its checkout under names that Git ignores. */
export const IGNORED_COPIES = 'ignored-files';

function bounded(name: string, length: number = LIMITS.fileNameLength): string {
  return name.length <= length ? name : `${name.slice(0, length - 14)}--${shortHash(name)}`;
}

export function runIdOf(key: string): string {
  return RUN_ID.exec(key)?.[0] ?? '';
}

/** Local time without an offset, as Crewplane writes it. */
export function localTime(date = new Date()): string {
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, -1);
}

export function timeStamp(date = new Date()): string {
  return localTime(date)
    .replace(/[-:]|\..*/g, '')
    .replace('T', '-');
}

/** Where one run keeps its files, in Crewplane's layout. */
export class RunFolder {
  readonly stages: string;
  readonly results: string;

  constructor(
    readonly root: string,
    readonly key: string,
  ) {
    this.stages = path.join(projectPath(root, 'execution-stages'), key);
    this.results = path.join(projectPath(root, 'execution-results'), key);
  }

  /** Its id is the second, with microseconds where another run of the project has that too. */
  static create(root: string, name: string): RunFolder {
    const runs = ensureRecordFolder(root, 'execution-stages');
    ensureRecordFolder(root, 'execution-results');
    for (let first = true; ; first = false) {
      const now = new Date();
      const micros = String(now.getMilliseconds() * 1000 + Math.floor((performance.now() % 1) * 1000)).padStart(6, '0');
      const folder = new RunFolder(root, `${uniqueName(name)}-${timeStamp(now)}${first ? '' : `-${micros}`}`);
      try {
        fs.mkdirSync(folder.stages, { mode: 0o700 });
      } catch (error) {
        if (errorCode(error) === 'EEXIST') continue;
        throw error;
      }
      // Looking after the folder is made, of two runs that start at once at least one sees the other.
      if (listFolder(runs).some((key) => key !== folder.key && key.endsWith(folder.id))) {
        fs.rmdirSync(folder.stages);
        continue;
      }
      fs.mkdirSync(folder.results, { recursive: true, mode: 0o700 });
      return folder;
    }
  }

  get id(): string {
    return runIdOf(this.key);
  }

  get journal(): string {
    return path.join(this.stages, 'logs', 'events.ndjson');
  }

  get summary(): string {
    return path.join(this.stages, 'logs', 'summary.md');
  }

  /** The workflow as it was when the run started. */
  get workflowCopy(): string {
    return path.join(this.stages, 'manifests', 'workflow.txt');
  }

  get manifest(): string {
    return path.join(this.stages, 'manifests', 'run.json');
  }

  stageManifest(stage: string): string {
    return path.join(this.stages, 'manifests', 'nodes', `${bounded(stage, 150)}--${shortHash(stage)}.json`);
  }

  /** A stage that runs again in the same run leaves the files of its earlier attempts in place. */
  stage(stage: string, attempt = 1): string {
    return path.join(this.stages, bounded(stage), attempt > 1 ? `attempt-${attempt}` : '');
  }

  result(stage: string, kind: 'output' | 'findings'): string {
    return path.join(
      this.results,
      `${bounded(stage, LIMITS.fileNameLength - 12)}-${kind === 'output' ? 'result' : 'findings'}.md`,
    );
  }

  /** A path that a record names. Records can come with a repository, so they are not trusted to stay inside. */
  within(base: 'stages' | 'results', relative: string): string {
    const file = path.resolve(this[base], relative);
    if (!isInside(path.join(realPath(path.dirname(this[base])), this.key), realPath(file)))
      throw new UserError(`The record of ${this.key} names a file outside its folder: ${relative}`);
    return file;
  }
}
