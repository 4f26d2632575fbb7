import { readdirSync } from 'node:fs';
import * as path from 'node:path';

const MOST_ENTRIES = 100_000;

/** The word that a name starts with, or its first character. CLIs differ in where they take a mention to end. */
const leadOf = (name: string): string => /^(?:\w+|.)/su.exec(name)?.[0].toLowerCase() ?? '';

/** Tells whether the text after an `@` could be the path of a file. In doubt it says yes. */
export function pathTest(cwd: string): (mention: string) => boolean {
  const leadsIn = (folder: string): Set<string> => new Set(readdirSync(folder).map(leadOf));
  const [here, top] = [leadsIn(cwd), leadsIn(path.parse(cwd).root)];
  return (mention) =>
    /^[~"'.]|^\/\W|^\/$|^\w:|\\|\.\./.test(mention) ||
    (mention.startsWith('/') ? top.has(leadOf(mention.slice(1))) : here.has(leadOf(mention)));
}

/** Tells whether some path in the project contains a text, in any case. In doubt it says yes. */
export function partOfPathTest(cwd: string): (text: string) => boolean {
  const paths = [''];
  const folders = [''];
  try {
    for (const folder of folders) {
      if (paths.length > MOST_ENTRIES) return () => true;
      for (const entry of readdirSync(path.join(cwd, folder), { withFileTypes: true })) {
        if (entry.name === '.git' || entry.name === 'node_modules') continue;
        (entry.isDirectory() ? folders : paths).push(`${folder}/${entry.name}`);
      }
    }
  } catch {
    return () => true;
  }
  const all = paths.join('\n').toLowerCase();
  const known = new Map<string, boolean>();
  return (text) => {
    if (!known.has(text)) known.set(text, all.includes(text.toLowerCase()));
    return known.get(text) === true;
  };
}
