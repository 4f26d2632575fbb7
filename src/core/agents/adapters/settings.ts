import { existsSync, readFileSync } from 'node:fs';
import * as path from 'node:path';
// The package's default entry loads its parts in a way that no bundler can follow.
import { type ParseError, parse as parseJsonc, stripComments } from 'jsonc-parser/lib/esm/main.js';
import { parse, TomlError } from 'smol-toml';
import { listFolder, readIfPresent, realPath, withAncestors } from '../../files';
import { Json } from '../../json';
import { ifReadable, smallText, statsOf } from '../named-files';
import { refusal } from './shared';

/** Each of `names` in each of `folders`. */
export function inEach(folders: readonly string[], ...names: string[]): string[] {
  return folders.flatMap((folder) => names.map((name) => path.join(folder, name)));
}

/** Settings in JSON, where most CLIs allow comments and trailing commas. Empty where the text is not that. */
export function parseSettings(text: string): Json {
  const errors: ParseError[] = [];
  const value: unknown = parseJsonc(text.trim(), errors, { allowTrailingComma: true });
  return new Json(errors.length ? undefined : value);
}

/** Empty where the text is not TOML. */
export function parseToml(text: string): Json {
  try {
    return new Json(parse(text.trim(), { integersAsBigInt: 'asNeeded' }));
  } catch (error) {
    if (error instanceof TomlError) return new Json(undefined);
    throw error;
  }
}

/** A CLI's settings file, empty if there is none. One that cannot be understood may hold a rule, so it stops the call. */
export function readSettings(file: string): Json {
  const text = statsOf(file)?.isFile() ? (ifReadable(() => readFileSync(file, 'utf8')) ?? '') : '';
  const isToml = file.endsWith('.toml');
  const settings = isToml ? parseToml(text) : parseSettings(stripComments(text).trim() || '{}');
  if (settings.value !== undefined) return settings;
  throw refusal(`${file} is not valid ${isToml ? 'TOML' : 'JSON'}, so its rules cannot be kept. Correct it.`);
}

/** Later settings over earlier ones, table by table. */
export function merged(layers: readonly Json[]): Json {
  const isTable = (value: unknown): value is object =>
    typeof value === 'object' && value !== null && !Array.isArray(value);
  const merge = (under: unknown, over: unknown): unknown => {
    if (!isTable(under) || !isTable(over)) return over ?? under;
    const entries = new Map(Object.entries(under));
    for (const [key, value] of Object.entries(over)) entries.set(key, merge(entries.get(key), value));
    return Object.fromEntries(entries);
  };
  return new Json(layers.map(({ value }) => value).reduce(merge, {}));
}

/** The folders from the top of the repository down to `cwd`. Outside a repository, only `cwd`. */
export function projectFolders(cwd: string): string[] {
  const above = withAncestors(cwd);
  const top = above.findIndex((folder) => existsSync(path.join(folder, '.git')));
  return above.slice(0, Math.max(0, top) + 1).toReversed();
}

/** The folder that `cwd` stands for in a linked worktree: users decide on trust for the repository that they opened. */
export function inMainCheckout(cwd: string): string {
  const [top = cwd] = projectFolders(cwd);
  const main = /^gitdir: (.*)[\\/]\.git[\\/]worktrees[\\/]/.exec(smallText(path.join(top, '.git')))?.[1];
  return main ? path.resolve(top, main, path.relative(top, cwd)) : cwd;
}

/** Of the user's decisions by folder, the nearest above `cwd`. */
export function trustIn(
  cwd: string,
  decisions: readonly (readonly [folder: string, trusted: boolean])[],
): boolean | undefined {
  const byFolder = new Map(decisions.map(([folder, trusted]) => [realPath(folder), trusted]));
  const own = projectFolders(realPath(cwd)).toReversed();
  const folders = [...own, ...withAncestors(realPath(inMainCheckout(cwd))), ...withAncestors(realPath(cwd))];
  return folders.map((folder) => byFolder.get(folder)).find((trusted) => trusted !== undefined);
}

export const SCRIPT = /\.[cm]?[jt]s$/;

/** The first file of a `kind` in these files and folders whose text passes `test`. */
export function fileThat(kind: RegExp, test: (text: string) => boolean, places: readonly string[]): string | undefined {
  const queue = new Set(places.map(realPath));
  for (const place of queue) {
    if (statsOf(place)?.isDirectory()) {
      for (const name of listFolder(place))
        if (name !== 'node_modules' && name !== '.git') queue.add(realPath(path.join(place, name)));
    } else if (kind.test(place) && test(readIfPresent(place) ?? '')) return place;
  }
  return undefined;
}

/** Picks the settings at these paths. Of a file that cannot be understood, all counts. */
export function jsonSettings(...paths: string[]): (text: string) => unknown[] {
  return (text) => {
    const settings = parseSettings(text);
    if (settings.value === undefined) return text.trim() ? [text] : [];
    return paths.map((name) => [name, settings.at(name).value]).filter(([, value]) => value !== undefined);
  };
}

export function variablesMatching(names: RegExp, variables: object): unknown[] {
  return Object.entries(variables)
    .filter(([name, value]) => value && names.test(name))
    .sort(([a], [b]) => (a < b ? -1 : 1));
}
