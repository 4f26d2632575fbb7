import { existsSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { UserError } from '../errors';
import { isInside, posixRelative, realPath, unlessMissing, withAncestors } from '../files';
import {
  findProjectRoot,
  HOME_FOLDER,
  otherConfig,
  projectPath,
  rootOfConfig,
  topLevelWorkflows,
  WORKFLOW_SUFFIX,
} from '../project';
import type { RunRequest } from '../records/request';

export function currentProject(): string {
  return findProjectRoot(process.cwd());
}

/** A path, or else the name of a workflow under `.crewplane/workflows`. */
function resolveWorkflow(root: string, given: string): string {
  const byName = path.join(projectPath(root, 'workflows'), given.endsWith('.md') ? given : given + WORKFLOW_SUFFIX);
  const isFile = (file: string): boolean => Boolean(unlessMissing(() => statSync(file))?.isFile());
  return !isFile(given) && isFile(byName) ? byName : path.resolve(given);
}

/**
 * A workflow runs in the project that the user is in, wherever its file is kept. Only a project within that one keeps
 * its own workflows, and so does any project if the user is in none.
 */
function projectFor(file: string, here: string): string {
  const home = withAncestors(file).findLast(
    (folder) => path.basename(folder) === HOME_FOLDER && isInside(here, realPath(path.dirname(folder))),
  );
  if (home) return realPath(path.dirname(home));
  const isInProject =
    here !== realPath(homedir()) && [HOME_FOLDER, '.git'].some((name) => existsSync(path.join(here, name)));
  if (isInProject || isInside(here, realPath(file))) return here;
  const elsewhere = withAncestors(file).find((folder) => path.basename(folder) === HOME_FOLDER);
  return elsewhere ? realPath(path.dirname(elsewhere)) : here;
}

/** The project and workflow that a command line means. */
export function locateWorkflow(
  given: string | undefined,
  config: string | undefined,
): { root: string; file: string; configFile?: string } {
  const configFile = config === undefined ? undefined : path.resolve(config);
  const here = currentProject();
  const named = given === undefined ? undefined : resolveWorkflow(configFile ? rootOfConfig(configFile) : here, given);
  const root = configFile ? rootOfConfig(configFile) : named ? projectFor(named, here) : here;
  if (named) return { root, file: named, configFile };
  const [file, ...others] = topLevelWorkflows(root);
  if (!file)
    throw new UserError(
      "No workflow file found in .crewplane/workflows. Name one, or run 'crewdeck init' for a starter.",
    );
  if (others.length)
    throw new UserError(
      `Multiple workflow files found. Name the one you mean:\n${[file, ...others].map((each) => `  ${path.relative(process.cwd(), each)}`).join('\n')}`,
    );
  return { root, file, configFile };
}

/** The request to run that workflow, as it would be without any flag. */
export function requestFor(root: string, file: string, configFile?: string): RunRequest {
  return {
    workflow: posixRelative(root, realPath(file)),
    config: otherConfig(root, configFile),
  };
}
