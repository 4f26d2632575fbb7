import * as fs from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { describeError, errorCode, UserError } from './errors';
import { megabytes } from './limits';

const CHUNK_BYTES = 1 << 20;
const utf8 = new TextDecoder('utf-8', { fatal: true });

export class FileNotFound extends UserError {
  constructor(
    readonly file: string,
    label: string,
  ) {
    super(`File not found: ${label}`);
  }
}

export class NotText extends UserError {}

/** Reads a file that a user named. `label` is how they know it. */
export function readUserText(file: string, maxBytes: number, label = file): string {
  let text: string;
  try {
    const stats = fs.statSync(file);
    if (!stats.isFile()) throw new UserError(`Not a file: ${label}`);
    if (stats.size > maxBytes) {
      throw new UserError(`${label} is ${megabytes(stats.size)}; the limit is ${megabytes(maxBytes)}.`);
    }
    text = utf8.decode(fs.readFileSync(file));
  } catch (error) {
    if (error instanceof UserError) throw error;
    if (isMissing(error)) throw new FileNotFound(file, label);
    if (errorCode(error) === 'ERR_ENCODING_INVALID_ENCODED_DATA')
      throw new NotText(`${label} is not UTF-8 text. Save it as UTF-8.`);
    throw new UserError(`Cannot read ${label}: ${describeError(error)}`);
  }
  if (text.includes('\0')) throw new NotText(`${label} contains NUL bytes, so it is not UTF-8 text.`);
  return text;
}

function isMissing(error: unknown): boolean {
  return errorCode(error) === 'ENOENT' || errorCode(error) === 'ENOTDIR';
}

/** The result of `read`, or undefined where the file or folder does not exist. */
export function unlessMissing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

export function readIfPresent(file: string): string | undefined {
  return unlessMissing(() => fs.readFileSync(file, 'utf8'));
}

export function listFolder(folder: string): string[] {
  return unlessMissing(() => fs.readdirSync(folder)) ?? [];
}

export function writeNew(file: string, content: string | Uint8Array): void {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, content);
}

/** Writes all of `content` to an open file; `writeSync` alone may stop short on a full disk. */
export function append(descriptor: number, content: string | Uint8Array): void {
  fs.writeFileSync(descriptor, content);
}

export function readRange(file: string, start: number, end: number): Buffer {
  const descriptor = fs.openSync(file, 'r');
  try {
    const bytes = Buffer.allocUnsafe(Math.max(0, end - start));
    return bytes.subarray(0, fs.readSync(descriptor, bytes, 0, bytes.length, start));
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Part of a file, or all of it, without holding more than a chunk. Each chunk is overwritten by the next. */
export function* readChunks(file: string, start = 0, end = Infinity): Generator<Buffer> {
  const descriptor = fs.openSync(file, 'r');
  try {
    const last = Math.min(end, fs.fstatSync(descriptor).size);
    const buffer = Buffer.allocUnsafe(Math.max(0, Math.min(last - start, CHUNK_BYTES)));
    for (let at = start, read = 1; read && at < last; at += read) {
      read = fs.readSync(descriptor, buffer, 0, Math.min(buffer.length, last - at), at);
      yield buffer.subarray(0, read);
    }
  } finally {
    fs.closeSync(descriptor);
  }
}

export function fileSize(file: string): number | undefined {
  return unlessMissing(() => fs.statSync(file, { throwIfNoEntry: false }))?.size;
}

export function isInside(folder: string, file: string): boolean {
  const relative = path.relative(folder, file);
  return relative !== '..' && !relative.startsWith(`..${path.sep}`) && !path.isAbsolute(relative);
}

export function posixRelative(folder: string, file: string): string {
  return path.relative(folder, file).split(path.sep).join('/');
}

export function resolveFrom(folder: string, name: string): string {
  return path.resolve(folder, name.replace(/^~(?=$|[\\/])/, homedir));
}

/** Resolves links as far as the path exists. */
export function realPath(file: string): string {
  const real = unlessMissing(() => fs.realpathSync.native(file));
  if (real) return real;
  const parent = path.dirname(file);
  return parent === file ? file : path.join(realPath(parent), path.basename(file));
}

/** `folder` and all above it, nearest first. */
export function withAncestors(folder: string): string[] {
  const parent = path.dirname(folder);
  return parent === folder ? [folder] : [folder, ...withAncestors(parent)];
}
