import * as path from 'node:path';
import { loadConfig } from '../config/config';
import { maskerFor } from '../config/masker';
import { readIfPresent } from '../files';
import { topLevelWorkflows } from '../project';
import type { RunRecord } from '../records/record';
import type { Masker } from '../secrets';
import { Problems } from '../syntax/problems';
import { knownVariables } from '../workflow/graph';

function maskerOfConfig(root: string, file: string | undefined): Masker {
  return maskerFor(loadConfig(root, new Problems(), { file }));
}

/**
 * It also knows the secrets in the `env` of the workflows' stages, which no record may hold. It goes by as much of each
 * file as can be read: a diff may be just what shows how one was broken.
 */
export async function maskerIn(root: string, config?: string, workflows = topLevelWorkflows(root)): Promise<Masker> {
  const configFile = config && path.resolve(root, config);
  const masker = maskerOfConfig(root, configFile);
  const files = workflows.filter((file) => /\b(?:env|imports)\b/.test(readIfPresent(file) ?? ''));
  if (!files.length) return masker;
  const { loadWorkflow } = await import('../workflow/load');
  const stages = files.flatMap(
    (file) => loadWorkflow({ root, file, configFile, missingPrograms: 'ignore' }).stages ?? [],
  );
  return masker.knowing(knownVariables(stages));
}

/** For what a person types about a run. */
export function noteMasker({ folder: { root }, brief }: RunRecord): Masker {
  return maskerOfConfig(root, brief.config && path.resolve(root, brief.config));
}

export function maskerOf({ folder, brief }: RunRecord): Promise<Masker> {
  return maskerIn(folder.root, brief.config, brief.workflow ? [path.resolve(folder.root, brief.workflow)] : []);
}
