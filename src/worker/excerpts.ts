import { createReadStream, statSync } from 'node:fs';
import { readRange, unlessMissing } from '../core/files';
import { EXCERPT_BYTES, type Excerpt, type LogMatch, type Window } from '../protocol/panel';

const MOST_MATCHES = 100;
const MATCH_CONTEXT = 100;

/** Undefined where the caller already has this version. A file that is not there yet reads as empty. */
export function readExcerpt(file: string, { from, known }: Window): Excerpt | undefined {
  const stats = unlessMissing(() => statSync(file));
  const size = stats?.size ?? 0;
  const version = `${size}:${stats?.mtimeMs}`;
  if (version === known) return undefined;
  const start = Math.max(0, from === 'end' ? size - EXCERPT_BYTES : Math.min(from, size));
  const bytes = size ? readRange(file, start, Math.min(size, start + EXCERPT_BYTES)) : Buffer.alloc(0);
  // Either end of the range may cut through a character.
  const text = new TextDecoder().decode(bytes, { stream: true }).replace(/^\uFFFD{1,3}/, '');
  return { text, start, end: start + bytes.length, size, version };
}

/** Streams, so that neither a huge log nor a huge line is ever held whole. It ignores the case of Latin letters. */
export async function searchFile(file: string, wanted: string): Promise<LogMatch[]> {
  const lower = (bytes: Buffer): string =>
    bytes.toString('latin1').replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
  const needle = lower(Buffer.from(wanted));
  const matches: LogMatch[] = [];
  let [held, offset, line]: [Buffer, number, number] = [Buffer.alloc(0), 0, 1];
  if (!needle) return matches;
  for await (const chunk of createReadStream(file, { highWaterMark: 1 << 20 })) {
    const bytes = Buffer.concat([held, chunk]);
    const text = lower(bytes);
    const kept = Math.max(0, bytes.length - needle.length + 1);
    let counted = 0;
    const countLinesTo = (end: number): void => {
      for (let at = text.indexOf('\n', counted); at !== -1 && at < end; at = text.indexOf('\n', at + 1)) line++;
      counted = Math.max(counted, end);
    };
    for (let at = text.indexOf(needle); at !== -1; at = text.indexOf(needle, at + needle.length)) {
      countLinesTo(at);
      const before = bytes
        .toString('utf8', Math.max(0, at - MATCH_CONTEXT), at)
        .split('\n')
        .at(-1);
      const after = bytes.toString('utf8', at, at + needle.length + MATCH_CONTEXT).split('\n')[0];
      if (matches.push({ offset: offset + at, line, text: `${before}${after}` }) >= MOST_MATCHES) return matches;
    }
    countLinesTo(kept);
    [held, offset] = [bytes.subarray(kept), offset + kept];
  }
  return matches;
}
