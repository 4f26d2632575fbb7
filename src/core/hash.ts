import { createHash } from 'node:crypto';

export function sha256(content: string | Uint8Array): string {
  return createHash('sha256').update(content).digest('hex');
}

export function shortHash(text: string): string {
  return sha256(text).slice(0, 12);
}
