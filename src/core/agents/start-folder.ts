import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { UserError } from '../errors';
import { isInside, realPath, withAncestors } from '../files';
import { inEach } from './adapters/settings';
import { smallText } from './named-files';
import type { Project } from './open-project';
import { isCli } from './registry';

/** Files of rules, which choose no model and so are not among an adapter's influences. */
const RULES: Record<string, string[]> = { codex: ['.codex/rules'], gemini: ['.geminiignore'] };

/** An agent works at the project's root, where its CLI would skip the settings of the folder that the user is in. */
export function checkStartFolder({ root, agents }: Project, name: string, start: string): void {
  const agent = agents.get(name);
  const { adapter } = agent;
  const folders = withAncestors(realPath(start)).filter((folder) => folder !== root && isInside(root, folder));
  if (agent.mock || !isCli(adapter) || !folders.length) return;
  const surroundings = { folders, home: homedir(), environment: agents.environmentOf(agent), read: smallText };
  const settings = (adapter.influences?.(surroundings).settings ?? []).flatMap(({ files, pick }) =>
    files.filter((file) => path.basename(file) !== '.env' || pick(smallText(file)).length),
  );
  const skipped = [...settings, ...inEach(folders, ...(RULES[adapter.program] ?? []))].find(
    (file) => folders.some((folder) => isInside(folder, file)) && existsSync(file),
  );
  if (skipped)
    throw new UserError(
      `${adapter.title} would work in ${root}, where ${skipped} does not hold. To keep it, make this folder a project of its own with 'mkdir .crewplane'. To go without it, start in ${root}.`,
    );
}
