import { Problems } from '../syntax/problems';
import { Source, type Span } from '../syntax/source';
import { type Path, YamlBlock } from '../syntax/yaml';
import { findFrontMatter } from '../workflow/document';
import { isConfig } from './analysis';

/** Stands in for the word being typed. */
export const CURSOR = 'crewdeck-cursor';
const CLOSERS: Record<string, string> = { '[': ']', '{': '}' };

export interface YamlCursor {
  /** Of the file with `CURSOR` in place of the word, and the line completed. */
  yaml: YamlBlock;
  /** Of the value; for a key, of the mapping that holds it. */
  path: Path;
  isKey: boolean;
}

export function lineAround({ source, start, end }: Span): { before: string; after: string } {
  const { line } = source.position(start);
  return {
    before: source.text.slice(source.lineStart(line), start),
    after: source.text.slice(end, source.lineStart(line + 1)).replace(/\r?\n$|\r$/, ''),
  };
}

/** The run of characters around `offset` that `stop` does not match. */
export function wordAt(source: Source, offset: number, stop: RegExp): Span {
  let [start, end] = [offset, offset];
  while (start > 0 && !stop.test(source.text.charAt(start - 1))) start--;
  while (end < source.text.length && !stop.test(source.text.charAt(end))) end++;
  return source.span(start, end);
}

/** Where a file's YAML is. Front matter that is not closed yet runs to the end. */
export function yamlRange(source: Source): { start: number; end: number; closed: boolean } | undefined {
  if (isConfig(source.file)) return { start: 0, end: source.text.length, closed: true };
  const closed = findFrontMatter(source, new Problems());
  const front = closed ?? findFrontMatter(new Source(source.file, `${source.text}\n---`), new Problems());
  return front && { start: front.start, end: Math.min(front.end, source.text.length), closed: closed !== undefined };
}

/** What would close the quote and brackets that `line` leaves open. */
function closersOf(line: string): string {
  const open: string[] = [];
  for (const character of line) {
    const last = open.at(-1);
    if (character === last) open.pop();
    else if (last !== '"' && last !== "'" && `"'[{`.includes(character)) open.push(CLOSERS[character] ?? character);
  }
  return open.reverse().join('');
}

/** Finds the place of a half-typed word by finishing its line, so that the real parser can read it. */
export function yamlCursor(word: Span): YamlCursor | undefined {
  const { source, start, end } = word;
  const range = yamlRange(source);
  if (!range) return undefined;
  const { before, after } = lineAround(word);
  const isAlone = /^[\s-]*$/.test(before) && !after.trim();
  const closers = closersOf(before + after);
  const rest = source.text.slice(end + after.length) + (range.closed ? '' : '\n---\n');
  let best: YamlCursor | undefined;
  // A word alone on its line is a key, or starts a list entry. A bracket may be closed on a later line.
  const lines = isAlone ? [`${CURSOR}:`, `- ${CURSOR}:`] : [CURSOR + after + closers, CURSOR + after];
  for (const line of new Set(lines)) {
    const patched = new Source(source.file, source.text.slice(0, start) + line + rest);
    const yaml = new YamlBlock(patched, range.start, yamlRange(patched)?.end ?? range.start, new Problems());
    const found = yaml.scalarAt(start + line.indexOf(CURSOR) + 1);
    const cursor = found && { yaml, path: found.isKey ? found.path.slice(0, -1) : found.path, isKey: found.isKey };
    if (cursor && !yaml.hasSyntaxErrors) return cursor;
    best ??= cursor;
  }
  return best;
}
