import * as path from 'node:path';
import * as z from 'zod';
import { UserError } from '../errors';
import { isInside, posixRelative, readJson, readUserText, realPath, resolveFrom } from '../files';
import { LIMITS } from '../limits';
import { projectPath } from '../project';

const SEALED = ['execution-stages', 'preflight', 'locks', 'checkpoints'] as const;
const finishedRun = z.object({ status: z.enum(['succeeded', 'failed', 'cancelled']) });

/** The files that `{{file:…}}` may read, each read once. */
export class Includes {
  private readonly texts = new Map<string, string>();

  constructor(
    private readonly root: string,
    private readonly allowedPaths: readonly string[],
  ) {}

  read(name: string): string {
    let text = this.texts.get(name);
    if (text === undefined) {
      text = readUserText(this.permit(name), LIMITS.includeBytes, name);
      this.texts.set(name, text);
    }
    return text;
  }

  /** The path within the project, for a file that a worktree reads from its own commit. */
  committedPath(name: string): string | undefined {
    const file = this.permit(name);
    const isRecord = isInside(projectPath(this.root, 'execution-results'), file);
    return isInside(this.root, file) && !isRecord && !/^~/.test(name) && !path.isAbsolute(name)
      ? posixRelative(this.root, file)
      : undefined;
  }

  private permit(name: string): string {
    const file = realPath(resolveFrom(this.root, name));
    if (![this.root, ...this.allowedPaths].some((allowed) => isInside(allowed, file))) {
      throw new UserError(
        `Template access denied: '${name}' is outside the project. Allow it under settings.file_access.allowed_template_paths.`,
      );
    }
    const sealed = SEALED.find((folder) => isInside(projectPath(this.root, folder), file));
    if (sealed)
      throw new UserError(
        `Template access denied: .crewplane/${sealed} cannot be included. Use a file under .crewplane/execution-results.`,
      );
    const results = projectPath(this.root, 'execution-results');
    if (isInside(results, file)) {
      const [runKey = ''] = posixRelative(results, file).split('/');
      if (
        !readJson(path.join(projectPath(this.root, 'execution-stages'), runKey, 'manifests', 'run.json'), finishedRun)
      ) {
        throw new UserError(`Template access denied: '${name}' belongs to an unfinished run.`);
      }
    }
    return file;
  }
}
