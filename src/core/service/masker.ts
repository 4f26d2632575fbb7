import * as path from 'node:path';
import { loadConfig } from '../config/config';
import { maskerFor } from '../config/masker';
import type { RunRecord } from '../records/record';
import type { Masker } from '../secrets';
import { Problems } from '../syntax/problems';

/** From as much of the config as can be read: a diff may be just what shows how it was broken. */
export function maskerIn(root: string, config?: string): Masker {
  return maskerFor(loadConfig(root, new Problems(), { file: config && path.resolve(root, config) }));
}

export function maskerOf({ folder, brief }: RunRecord): Masker {
  return maskerIn(folder.root, brief.config);
}
