import { isUtf8 } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import { UserError } from '../../errors';
import { unlessMissing } from '../../files';
import { LIMITS, megabytes } from '../../limits';
import { fenced } from '../../text';

/** Providers refuse an image whose stated type is not its real one, so the name of the file does not count. */
const SIGNATURES = Object.entries({
  'image/png': /^\x89PNG/,
  'image/jpeg': /^\xff\xd8\xff/,
  'image/gif': /^GIF8[79]a/,
  'image/webp': /^RIFF.{4}WEBP/s,
  'application/pdf': /^%PDF-/,
});

/** `text` goes in the prompt. It holds the whole of a text file, and names any other. */
export interface Attached {
  file: string;
  text: string;
  media?: { type: string; base64: string };
}

/** For an agent that takes its prompt in blocks. */
export function readAttached(file: string, mask: (text: string) => string): Attached {
  const stats = unlessMissing(() => statSync(file));
  if (!stats?.isFile()) throw new UserError(`The attachment ${file} is not a file.`);
  if (stats.size > LIMITS.includeBytes)
    throw new UserError(`The attachment ${file} is above the limit of ${megabytes(LIMITS.includeBytes)}.`);
  const bytes = readFileSync(file);
  const [type] = SIGNATURES.find(([, signature]) => signature.test(bytes.toString('latin1', 0, 12))) ?? [];
  const label = `Attached: ${file}`;
  if (type) return { file, text: label, media: { type, base64: bytes.toString('base64') } };
  return { file, text: isUtf8(bytes) && !bytes.includes(0) ? fenced(label, mask(bytes.toString())) : label };
}
