import * as path from 'node:path';
import { realPath } from '../../files';
import type { Ask } from '../types';
import { homeOf } from './instructions';
import { projectFolders } from './settings';

/** Where a call works in a checkout or a copy: that folder, and the user's own that it stands for. */
export function standIn({ cwd, root }: Ask): { here: string; real: string } | undefined {
  if (realPath(cwd) === realPath(root)) return undefined;
  const [[here = cwd], [real = root]] = [projectFolders(cwd), projectFolders(root)];
  return path.relative(here, cwd) === path.relative(real, root) ? { here, real } : { here: cwd, real: root };
}

const namesOf = (file: string): string[] => file.split(/[\\/]/).filter(Boolean);
const isGlob = (name: string): boolean => /[*?[\\]/.test(name);

function matches(glob: string, name: string): boolean {
  const signs: Record<string, string> = { '*': '.*', '?': '.' };
  // Any letter passes for a class, since a rule had better hold too widely.
  const source = glob.replace(/\\(.)|\[[^\]]+\]|\W/g, (part, escaped: string | undefined) =>
    escaped ? escaped.replace(/\W/, '\\$&') : (signs[part] ?? (part.length > 1 ? '.' : `\\${part}`)),
  );
  return glob === name || new RegExp(`^${source}$`, process.platform === 'linux' ? '' : 'i').test(name);
}

/** What is left of `pattern` below `folder`, for each way in which it reaches that far. */
function below(pattern: string[], folder: string[]): string[][] {
  const [[glob, ...rest], [name, ...deeper]] = [pattern, folder];
  if (name === undefined || glob === undefined) return [pattern];
  if (glob === '**') return [...(rest.length ? below(rest, folder) : []), ...below(pattern, deeper)];
  return matches(glob, name) ? below(rest, deeper) : [];
}

/**
 * What a path or glob that starts at `/` or `~` covers of the user's folder, as patterns from the top of its stand-in.
 * An empty one is all of it.
 */
export function coveredBy(ask: Ask, pattern: string): string[] {
  const real = standIn(ask)?.real;
  const whole = pattern.replace(/^~(?=$|[\\/])/, () => homeOf(ask));
  if (!real || !path.isAbsolute(whole)) return [];
  const names = whole.split(path.sep === '/' ? '/' : /[\\/]/).filter(Boolean);
  // The rule may reach the project through a link, or name a link that is in it.
  const plain = names.some(isGlob) ? names.findIndex(isGlob) : names.length;
  const spellings = Array.from({ length: plain + 1 }, (_, count) => {
    const start = (whole.startsWith('/') ? '/' : '') + names.slice(0, count).join('/');
    return count ? [...namesOf(realPath(start)), ...names.slice(count)] : names;
  });
  return [...new Set(spellings.flatMap((each) => below(each, namesOf(realPath(real)))).map((each) => each.join('/')))];
}

/** A command, or with `isRegex` an expression, with the stand-in wherever it names the user's folder. */
export function renamed(ask: Ask, text: string, isRegex = false): string {
  const folders = standIn(ask);
  if (!folders) return text;
  const spellings = [folders.real, folders.real.replace(homeOf(ask) + path.sep, `~${path.sep}`)];
  const escapedOrNot = spellings.map((folder) => folder.replace(/\W/g, '\\\\*\\$&'));
  const here = isRegex
    ? JSON.stringify(folders.here)
        .slice(1, -1)
        .replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
    : folders.here;
  return text.replace(new RegExp(`(${escapedOrNot.join('|')})(?![\\w-])`, 'g'), () => here);
}
