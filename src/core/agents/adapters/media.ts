import { readFileSync } from 'node:fs';
import { UserError } from '../../errors';
import { fileSize, readRange } from '../../files';
import { LIMITS, megabytes } from '../../limits';

/** Providers refuse an image whose stated type is not its real one, so the name of the file does not count. */
const SIGNATURES = Object.entries({
  'image/png': /^\x89PNG/,
  'image/jpeg': /^\xff\xd8\xff/,
  'image/gif': /^GIF8[79]a/,
  'image/webp': /^RIFF.{4}WEBP/s,
  'application/pdf': /^%PDF-/,
});

/** An image or a PDF, for an agent that takes its prompt in blocks. */
export interface Media {
  file: string;
  type: string;
  base64: string;
}

function typeOf(file: string): string | undefined {
  const start = readRange(file, 0, 12).toString('latin1');
  return SIGNATURES.find(([, signature]) => signature.test(start))?.[0];
}

export function isMedia(file: string): boolean {
  return typeOf(file) !== undefined;
}

export function readMedia(file: string): Media {
  const type = typeOf(file);
  if (!type || (fileSize(file) ?? 0) > LIMITS.includeBytes)
    throw new UserError(`The attachment ${file} is not an image or a PDF of up to ${megabytes(LIMITS.includeBytes)}.`);
  return { file, type, base64: readFileSync(file, 'base64') };
}
