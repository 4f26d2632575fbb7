import { devNull } from 'node:os';
import * as path from 'node:path';
import type { GitOptions } from './git';

/** No hook or setting of the user's, nor Windows' limit on paths, may stand between an agent's work and its commit. */
export const UNHINDERED: Record<string, string> = {
  GIT_CONFIG_PARAMETERS: [
    `core.hooksPath=${devNull}`,
    'core.safecrlf=false',
    'core.fsmonitor=false',
    'core.longpaths=true',
  ]
    .map((setting) => `'${setting}'`)
    .concat(process.env.GIT_CONFIG_PARAMETERS || [])
    .reverse()
    .join(' '),
  GIT_AUTHOR_NAME: 'Crewdeck',
  GIT_AUTHOR_EMAIL: 'crewdeck@localhost',
  GIT_COMMITTER_NAME: 'Crewdeck',
  GIT_COMMITTER_EMAIL: 'crewdeck@localhost',
};

/** Should an agent delete the checkout's `.git`, Git must not go on to a repository above it, such as a home folder's. */
export function inCheckout(folder: string): GitOptions {
  return { cwd: folder, env: { ...UNHINDERED, GIT_CEILING_DIRECTORIES: path.dirname(folder) } };
}
