import * as path from 'node:path';
import { Json } from '../../json';

/** Each of `names` in each of `folders`. */
export function inEach(folders: readonly string[], ...names: string[]): string[] {
  return folders.flatMap((folder) => names.map((name) => path.join(folder, name)));
}

/** Settings in JSON, where most CLIs allow comments and trailing commas. */
export function parseSettings(text: string): Json {
  const keepStrings = (match: string): string => (match.startsWith('"') ? match : '');
  return Json.parse(
    text
      .replace(/"(?:[^"\\]|\\.)*"|\/\/.*|\/\*[\s\S]*?\*\//g, keepStrings)
      .replace(/"(?:[^"\\]|\\.)*"|,(?=\s*[}\]])/g, keepStrings)
      .trim(),
  );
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
