import * as fs from 'node:fs';
import { fileSize, readRange, unlessMissing } from '../files';

// Git's index in version 2, as gitformat-index(5) has it. No command of Git's prints the times in a stable form.

const HEADER_BYTES = 12;
const OFFSET = { changed: 0, modified: 8, mode: 24, blob: 40, flags: 60, name: 62 };

export interface IndexEntry {
  /** As Latin-1, since it need not be UTF-8. */
  name: string;
  mode: string;
  blob: string;
}

export function isReadableIndex(file: string): boolean {
  return (fileSize(file) ?? 0) >= HEADER_BYTES && readRange(file, 4, 8).readUInt32BE() === 2;
}

/** The entries that `wanted` picks by the seconds of their ctime and mtime. */
export function readIndex(file: string, wanted: (changed: number, modified: number) => boolean): IndexEntry[] {
  const bytes = unlessMissing(() => fs.readFileSync(file));
  const entries: IndexEntry[] = [];
  if (!bytes) return entries;
  for (let left = bytes.readUInt32BE(8), at = HEADER_BYTES; left > 0; left--) {
    const end = bytes.indexOf(0, at + OFFSET.name);
    if (wanted(bytes.readUInt32BE(at + OFFSET.changed), bytes.readUInt32BE(at + OFFSET.modified)))
      entries.push({
        name: bytes.toString('latin1', at + OFFSET.name, end),
        mode: bytes.readUInt32BE(at + OFFSET.mode).toString(8),
        blob: bytes.toString('hex', at + OFFSET.blob, at + OFFSET.flags),
      });
    // One to eight NULs pad it to a multiple of eight.
    at += (end - at + 8) & ~7;
  }
  return entries;
}
