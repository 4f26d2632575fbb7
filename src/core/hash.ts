import { createHash } from 'node:crypto';
import { readChunks } from './files';
import { slug } from './text';

export function sha256(content: string | Uint8Array): string {
  return createHash('sha256').update(content).digest('hex');
}

export function sha256OfFile(file: string): string {
  const hash = createHash('sha256');
  for (const chunk of readChunks(file)) hash.update(chunk);
  return hash.digest('hex');
}

export function shortHash(text: string): string {
  return sha256(text).slice(0, 12);
}

/** A name that is safe in a path and still tells `text` from others like it. */
export function uniqueName(text: string): string {
  return `${slug(text).slice(0, 80)}--${shortHash(text)}`;
}
