import { existsSync } from 'node:fs';
import * as path from 'node:path';
import { execaSync } from 'execa';
import { readIfPresent, realPath, withAncestors } from '../../files';
import { Json } from '../../json';
import { programToStart } from '../../process/start';
import type { Ask } from '../types';
import { homeOf } from './instructions';
import { inEach, inMainCheckout, projectFolders } from './settings';
import { refusal } from './shared';

export const MANAGED_FOLDER =
  { darwin: '/Library/Application Support/ClaudeCode', win32: 'C:\\Program Files\\ClaudeCode' }[
    process.platform as string
  ] ?? '/etc/claude-code';

export interface Layer {
  file: string;
  settings: Json;
}

export interface Layers {
  user: Layer;
  /** The project's `settings.json`. */
  shared: Layer[];
  ownLocal: Layer[];
  /** All that came with the repository. */
  foreign: Layer[];
  /** All but the user's, the strongest last. */
  project: Layer[];
}

/** Claude Code skips a file that is not strict JSON, and says nothing. */
function layerOf(file: string): Layer {
  const text = readIfPresent(file)?.trim();
  const settings = Json.parse(text);
  if (text && settings.value === undefined)
    throw refusal(
      `${file} is not valid JSON, so its rules cannot be kept. Correct it: Claude Code takes no comments and no trailing commas.`,
    );
  return { file, settings };
}

/** Where Claude Code looks for the user's settings for a project: its main checkout, its own top and `cwd`. */
export function localFolders(cwd: string): string[] {
  const [top = cwd] = projectFolders(cwd);
  return [...new Set([inMainCheckout(top), top, cwd])];
}

/** Local settings are the user's own, unless they came with the repository. In doubt they did. */
function isUntracked(file: string): boolean {
  const { dir: cwd, base } = path.parse(realPath(file));
  if (!withAncestors(cwd).some((each) => existsSync(path.join(each, '.git')))) return true;
  const git = programToStart('git', cwd, process.env);
  const env = { GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined };
  const args = ['ls-files', '--error-unmatch', '--', `:(icase,literal)${base}`];
  return git !== undefined && execaSync(git, args, { cwd, env, reject: false }).exitCode === 1;
}

export function layersOf(ask: Ask): Layers {
  const own = ask.environment.CLAUDE_CONFIG_DIR ?? path.join(homeOf(ask), '.claude');
  const user = layerOf(path.join(own, 'settings.json'));
  const shared = inEach([ask.cwd], '.claude/settings.json')
    .filter((file) => realPath(file) !== realPath(user.file))
    .map(layerOf);
  const local = inEach(localFolders(ask.cwd), '.claude/settings.local.json').map(layerOf);
  const ownLocal = local.filter(({ file, settings }) => settings.value && isUntracked(file));
  const project = [...shared, ...local];
  return { user, shared, ownLocal, project, foreign: project.filter((each) => !ownLocal.includes(each)) };
}
