import { type Config, loadConfig } from '../config/config';
import { maskerFor } from '../config/masker';
import { type Preferences, readPreferences } from '../config/preferences';
import type { Masker } from '../secrets';
import { InvalidFile, Problems } from '../syntax/problems';
import { Agents } from './registry';

/** Names a project. `preferences` are the editor's settings, which are laid over the user's own file. */
export interface ProjectRef {
  root: string;
  preferences?: Partial<Preferences>;
}

/** A project, as its config and the user's preferences set it up. */
export interface Project {
  root: string;
  config: Config;
  preferences: Preferences;
  agents: Agents;
  masker: Masker;
}

export function projectWith({ root, preferences: overrides }: ProjectRef, config: Config, mockAll = false): Project {
  const preferences = readPreferences(root, overrides);
  const agents = new Agents(root, config, preferences, mockAll ? 'all' : 'declared');
  return { root, config, preferences, agents, masker: maskerFor(config) };
}

/** For work outside any workflow. */
export function openProject(ref: ProjectRef, configFile?: string): Project {
  const problems = new Problems();
  const config = loadConfig(ref.root, problems, { file: configFile });
  if (problems.errorCount) throw new InvalidFile(problems.list);
  return projectWith(ref, config);
}
