import { statSync } from 'node:fs';
import * as path from 'node:path';
import { isInside, listFolder, realPath, resolveFrom, unlessMissing } from '../../core/files';

const MENTION = /(?<![^\s([{,])@(?:"([^"]+)"|'([^']+)'|(\S+))/g;
const TRAILING = /[.,;:!?)\]}'"]$/;

/** The files that a line names with `@`. The line itself stays as it was typed. */
export function mentionedFiles(line: string, root: string): { files: string[]; warnings: string[] } {
  const [files, warnings] = [new Set<string>(), [] as string[]];
  for (const [, double, single, bare] of line.matchAll(MENTION)) {
    let name = double ?? single ?? bare ?? '';
    const isFile = (): boolean =>
      name.length < 1000 && Boolean(unlessMissing(() => statSync(resolveFrom(root, name)))?.isFile());
    while (bare && !isFile() && TRAILING.test(name)) name = name.slice(0, -1);
    const file = resolveFrom(root, name);
    if (!name || name === '-') continue;
    if (!isFile()) warnings.push(`@${name} is not a file, so it is sent as typed.`);
    else if (!name.startsWith('~') && !isInside(root, realPath(file)))
      warnings.push(`@${name} is outside the workspace, so it is sent as typed.`);
    else files.add(file);
  }
  return { files: [...files], warnings };
}

export function completePath(root: string, typed: string): string[] {
  const folder = typed.slice(0, typed.lastIndexOf('/') + 1);
  const start = typed.slice(folder.length);
  return listFolder(resolveFrom(root, folder))
    .filter((name) => name.startsWith(start) && (start || !name.startsWith('.')))
    .map(
      (name) =>
        folder +
        name +
        (unlessMissing(() => statSync(path.join(resolveFrom(root, folder), name)))?.isDirectory() ? '/' : ''),
    );
}
