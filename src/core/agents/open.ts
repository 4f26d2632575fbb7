import { loadConfig } from '../config/config';
import { type Preferences, readPreferences } from '../config/preferences';
import { InvalidFile, Problems } from '../syntax/problems';
import { Agents } from './registry';

/** A project's agents, for a call outside any workflow. */
export function openAgents(root: string, preferences?: Partial<Preferences>, configFile?: string): Agents {
  const problems = new Problems();
  const config = loadConfig(root, problems, { file: configFile });
  if (problems.errorCount) throw new InvalidFile(problems.list);
  return new Agents(root, config, readPreferences(root, preferences));
}
