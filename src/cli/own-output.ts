import { fstatSync, lstatSync } from 'node:fs';
import * as path from 'node:path';
import { readIfPresent, unlessMissing } from '../core/files';

/**
 * With `crewdeck plan > plan.md`, that file changes during the call, and the agent is not to blame. After
 * `| tee plan.md` it is known by having been empty, and by holding the start of what was printed.
 */
export function isOwnOutput(
  root: string,
  printed: () => string = () => '',
): (file: string, wasEmpty: boolean) => boolean {
  const outputs = [1, 2].map((descriptor) => fstatSync(descriptor));
  return (file, wasEmpty) => {
    const stats = unlessMissing(() => lstatSync(path.join(root, file)));
    if (outputs.some(({ dev, ino }) => stats?.dev === dev && stats.ino === ino)) return true;
    const mayBeTeed = wasEmpty && outputs[0]?.isFIFO() && stats?.isFile() && stats.size <= Buffer.byteLength(printed());
    return Boolean(mayBeTeed) && printed().startsWith(readIfPresent(path.join(root, file)) ?? '');
  };
}
