import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import which from 'which';
import { listFolder, resolveFrom } from '../files';

export type Environment = Record<string, string | undefined>;

export interface FoundProgram {
  file: string;
  /** Set where it was not on the PATH. The folder usually holds the `node` that it needs, too. */
  addToPath?: string;
}

/** Windows spells it `Path`. */
export function pathKey(environment: Environment): string {
  return process.platform === 'win32'
    ? (Object.keys(environment).findLast((key) => key.toUpperCase() === 'PATH') ?? 'PATH')
    : 'PATH';
}

/** An editor started from the desktop lacks what the shell's profile adds to the PATH. */
function installFolders({ HOME: home = homedir(), NVM_DIR }: Environment): string[] {
  const newestFirst = (folder: string, ...rest: string[]): string[] =>
    listFolder(folder)
      .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }))
      .map((version) => path.join(folder, version, ...rest));
  return [
    ...[
      '.local/bin',
      '.claude/local',
      '.opencode/bin',
      '.npm-global/bin',
      '.volta/bin',
      '.bun/bin',
      '.asdf/shims',
      '.local/share/mise/shims',
      '.local/share/pnpm',
      'Library/pnpm',
      'AppData/Roaming/npm',
    ].map((folder) => path.join(home, folder)),
    ...newestFirst(path.join(NVM_DIR ?? path.join(home, '.nvm'), 'versions/node'), 'bin'),
    ...newestFirst(path.join(home, '.local/share/fnm/node-versions'), 'installation/bin'),
    '/opt/homebrew/bin',
    '/usr/local/bin',
  ];
}

export const WHERE_WE_LOOK = 'not found in PATH, nor where npm, nvm, fnm, Volta, Bun, pnpm and Homebrew install';

export function findProgram(name: string, cwd: string, environment: Environment): FoundProgram | undefined {
  if (/[\\/]/.test(name)) {
    const file = which.sync(resolveFrom(cwd, name), { nothrow: true });
    return file ? { file, addToPath: path.isAbsolute(name) ? path.dirname(file) : undefined } : undefined;
  }
  // Folder by folder, because on Windows `which` would look in the working folder first: that is the project's.
  const findIn = (folders: string[]): string | undefined => {
    for (const folder of folders) {
      const file = folder && which.sync(path.resolve(cwd, folder.replace(/^"(.*)"$/, '$1'), name), { nothrow: true });
      if (file) return file;
    }
    return undefined;
  };
  const onPath = findIn(environment[pathKey(environment)]?.split(path.delimiter) ?? []);
  if (onPath) return { file: onPath };
  const file = findIn(installFolders(environment));
  return file ? { file, addToPath: path.dirname(file) } : undefined;
}

export function isBatchFile(file: string): boolean {
  return /\.(cmd|bat)$/i.test(file);
}

/** What a package manager's `.cmd` shim would start. Starting that directly keeps arguments away from cmd.exe. */
export function unwrapShim(file: string): string[] {
  const target = isBatchFile(file) && /"%~?dp0%?\\([^"]+)"\s+%\*/.exec(readFileSync(file, 'utf8'))?.[1];
  if (!target) return [file];
  const program = path.resolve(path.dirname(file), ...target.split('\\'));
  return /\.exe$/i.test(program) ? [program] : ['node', program];
}
