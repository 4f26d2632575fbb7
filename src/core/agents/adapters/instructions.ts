import * as path from 'node:path';
import { fileSize, isInside, readIfPresent, realPath } from '../../files';

const MOST_BYTES = 256 * 1024;

/**
 * The instruction files among `names` in `folder`, and those they import with `@path`, as one text.
 * Read-only flags make some CLIs skip them. A repository must not point us at files outside itself.
 */
export function readInstructions(folder: string, names: readonly string[]): string {
  const base = realPath(folder);
  const files = new Set(names.map((name) => path.join(base, name)));
  const texts = new Set<string>();
  for (const file of files) {
    if (!/\.(md|txt)$/i.test(file) || !isInside(base, realPath(file)) || (fileSize(file) ?? Infinity) > MOST_BYTES)
      continue;
    const text = readIfPresent(file) ?? '';
    texts.add(`Instructions from ${path.relative(base, file)}:\n\n${text}`);
    for (const [, name = ''] of text.matchAll(/(?:^|\s)@([\w./-]+\.\w+)/g))
      files.add(path.resolve(path.dirname(file), name));
  }
  return [...texts].join('\n\n');
}
