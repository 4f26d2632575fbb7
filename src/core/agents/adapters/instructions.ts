import { existsSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { fileSize, isInside, readIfPresent, realPath } from '../../files';
import { ifReadable } from '../named-files';
import type { Ask } from '../types';
import { projectFolders } from './settings';

const MOST_BYTES = 256 * 1024;

export function homeOf({ environment }: Ask): string {
  return environment.HOME ?? homedir();
}

/** The paths that an instruction file imports with `@path`. */
export function importsIn(text: string): string[] {
  return Array.from(text.matchAll(/(?:^|\s)@((?:~\/)?[\w./-]+\.\w+)/g), ([, name = '']) => name);
}

/**
 * The instruction `files`, and those they import with `@path`, as one text. Read-only flags make some CLIs skip them.
 * A repository must not point us at files outside itself, so only those inside `base` count.
 */
function readInstructions(base: string, files: readonly string[]): string {
  const realBase = realPath(base);
  const queue = new Set(files.map(realPath));
  const texts: string[] = [];
  for (const file of queue) {
    if (!/\.(md|txt)$/i.test(file) || !isInside(realBase, file) || (fileSize(file) ?? Infinity) > MOST_BYTES) continue;
    const text = readIfPresent(file) ?? '';
    texts.push(`Instructions from ${path.relative(realBase, file)}:\n\n${text}`);
    for (const name of importsIn(text)) queue.add(realPath(path.resolve(path.dirname(file), name)));
  }
  return texts.join('\n\n');
}

/** The instructions of each folder from the repository's top down to `cwd`. `namesIn` picks a folder's files. */
function projectInstructions(cwd: string, namesIn: (folder: string) => string[]): string {
  const folders = projectFolders(cwd);
  const files = folders.flatMap((folder) => namesIn(folder).map((name) => path.join(folder, name)));
  return readInstructions(folders[0] ?? cwd, files);
}

/** What Claude Code reads at its start where it loads the project's settings. */
export function claudeInstructions(cwd: string): string {
  return projectInstructions(cwd, (folder) => {
    const own = ['CLAUDE.md', '.claude/CLAUDE.md', 'CLAUDE.local.md'].filter((name) =>
      existsSync(path.join(folder, name)),
    );
    const rules = ifReadable(() =>
      readdirSync(path.join(folder, '.claude/rules'), { recursive: true, encoding: 'utf8' }),
    );
    return [...(own.length ? own : ['AGENTS.md']), ...(rules ?? []).map((name) => `.claude/rules/${name}`)];
  });
}

/** The prompt with each folder's first instruction file among `names`. A continued session already has them. */
export function withInstructions({ prompt, cwd, session }: Ask, names: string[]): string {
  const first = (folder: string): string[] => names.filter((name) => existsSync(path.join(folder, name))).slice(0, 1);
  return [prompt, session ? '' : projectInstructions(cwd, first)].filter(Boolean).join('\n\n');
}
