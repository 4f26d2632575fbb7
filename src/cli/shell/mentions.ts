import { existsSync } from 'node:fs';
import { describeError } from '../../core/errors';
import { isInside, readUserText, realPath, resolveFrom } from '../../core/files';
import { LIMITS } from '../../core/limits';
import type { ContextSource } from '../../core/service/model';

const MENTION = /@(?:"([^"]{1,1000})"|'([^']{1,1000})'|([^\s@]\S{0,1000}|))/g;
const TRAILING = /[.,;:!?)\]}'"`]$/;

/** The files that a line names with `@`. The line itself stays as it was typed. */
export function mentionedFiles(line: string, root: string): { sources: ContextSource[]; warnings: string[] } {
  const [sources, warnings] = [new Map<string, ContextSource>(), new Set<string>()];
  for (const { 1: double, 2: single, 3: bare, index } of line.matchAll(MENTION)) {
    let name = double ?? single ?? bare ?? '';
    const exists = (): boolean => !/^\.+$/.test(name) && existsSync(resolveFrom(root, name));
    while (bare && TRAILING.test(name) && !exists()) name = name.slice(0, -1);
    const file = resolveFrom(root, name);
    // An address such as me@example.com is not meant as a path, so it earns no warning.
    if (!name || name === '-' || sources.has(file) || (/\w/.test(line.charAt(index - 1)) && !exists())) continue;
    try {
      if (!name.startsWith('~/') && !isInside(root, realPath(file)))
        warnings.add(`@${name} is sent as typed. It is outside the workspace.`);
      else sources.set(file, { kind: 'file', file, text: readUserText(file, LIMITS.includeBytes, name) });
    } catch (error) {
      warnings.add(`@${name} is sent as typed. ${describeError(error)}`);
    }
  }
  return { sources: [...sources.values()], warnings: [...warnings] };
}
