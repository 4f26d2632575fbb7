import * as fs from 'node:fs';
import * as path from 'node:path';
import { resolveFrom } from '../files';
import { locate, type Span } from '../syntax/source';
import type { Completion } from './types';

/** A completion before it is given the place that it replaces. */
export type Suggestion = Omit<Completion, 'location'>;

export function placed(span: Span, suggestions: Suggestion[]): Completion[] {
  const location = locate(span);
  return suggestions.map((suggestion) => ({ ...suggestion, location }));
}

/** Text that a snippet inserts as it is. */
export function literal(text: string): string {
  return text.replace(/[$\\]/g, '\\$&');
}

export function word(kind: Completion['kind'], label: string, detail?: string): Suggestion {
  return { kind, label, snippet: literal(label), detail };
}

/** The entries of the folder that `typed` leads to from `base`. `ending` follows a file's name. */
export function paths(base: string, typed: string, wanted: (file: string) => boolean, ending = ''): Suggestion[] {
  const folder = resolveFrom(base, typed);
  let entries: fs.Dirent[];
  try {
    entries = fs.readdirSync(folder, { withFileTypes: true });
  } catch {
    // A half-typed path often leads nowhere.
    return [];
  }
  return entries.flatMap((entry): Suggestion[] => {
    const { name } = entry;
    if (name === '.git') return [];
    if (entry.isDirectory()) return [{ ...word('folder', `${name}/`), continues: true }];
    return wanted(path.join(folder, name)) ? [{ kind: 'file', label: name, snippet: literal(name) + ending }] : [];
  });
}
