import * as path from 'node:path';
import * as z from 'zod/mini';
import { UserError } from '../errors';
import { isInside, posixRelative, readUserText, realPath, resolveFrom } from '../files';
import { sha256OfFile } from '../hash';
import { LIMITS } from '../limits';
import { HOME_FOLDER, type RecordFolder } from '../project';
import { readJson } from '../schema';

const SEALED = ['execution-stages', 'preflight', 'locks', 'checkpoints'] as const;
const finishedRun = z.object({ status: z.enum(['succeeded', 'failed', 'cancelled']) });

/** The files that `{{file:…}}` may read, each read once. */
export class Includes {
  /** Real paths, by the name that was written. */
  private readonly files = new Map<string, string>();
  private readonly texts = new Map<string, string>();
  private home: string | undefined;

  constructor(
    private readonly root: string,
    private readonly allowedPaths: readonly string[],
  ) {}

  read(name: string): { text: string; includedFrom: string } {
    const file = this.files.get(name) ?? this.permit(name);
    const text = this.texts.get(file) ?? readUserText(file, LIMITS.includeBytes, name);
    this.files.set(name, file);
    this.texts.set(file, text);
    return { text, includedFrom: posixRelative(this.root, file) };
  }

  /** For a file that is not text: its digest stands in for that. */
  digest(name: string): { text: string; includedFrom: string } {
    const file = this.permit(name);
    return { text: sha256OfFile(file), includedFrom: posixRelative(this.root, file) };
  }

  /** The path within the project, for a file that a worktree reads from its own commit. */
  committedPath(name: string): string | undefined {
    const file = this.permit(name);
    const isRecord = isInside(this.records('execution-results'), file);
    return isInside(this.root, file) && !isRecord && !/^~/.test(name) && !path.isAbsolute(name)
      ? posixRelative(this.root, file)
      : undefined;
  }

  /** `.crewplane` may be a link, and files are compared by their real paths. */
  private records(folder: RecordFolder): string {
    this.home ??= realPath(path.join(this.root, HOME_FOLDER));
    return path.join(this.home, folder);
  }

  private permit(name: string): string {
    const file = realPath(resolveFrom(this.root, name));
    if (![this.root, ...this.allowedPaths].some((allowed) => isInside(allowed, file))) {
      throw new UserError(
        `Template access denied: '${name}' is outside the project. Allow it under settings.file_access.allowed_template_paths.`,
      );
    }
    const sealed = SEALED.find((folder) => isInside(this.records(folder), file));
    if (sealed)
      throw new UserError(
        `Template access denied: .crewplane/${sealed} cannot be included. Use a file under .crewplane/execution-results.`,
      );
    const results = this.records('execution-results');
    if (isInside(results, file)) {
      const [runKey = ''] = posixRelative(results, file).split('/');
      if (!readJson(path.join(this.records('execution-stages'), runKey, 'manifests', 'run.json'), finishedRun)) {
        throw new UserError(`Template access denied: '${name}' belongs to an unfinished run.`);
      }
    }
    return file;
  }
}
