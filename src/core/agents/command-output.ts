import { stripVTControlCharacters } from 'node:util';
import { LIMITS, megabytes } from '../limits';
import { GrowingFile } from './growing-file';

const TAIL_CHARS = 1 << 20;
const LONGEST_SEQUENCE = 256;

/** Strips terminal sequences from a stream, also where a chunk ends inside one. No chunk ends the stream. */
export function withoutColour(): (chunk?: string) => string {
  let held = '';
  return (chunk) => {
    const text = held + (chunk ?? '');
    const last = text.lastIndexOf('\u001b');
    const mayGoOn = last !== -1 && text.length - last < LONGEST_SEQUENCE && !text.includes('\n', last);
    const cut = mayGoOn && chunk !== undefined ? last : text.length;
    held = text.slice(cut);
    return stripVTControlCharacters(text.slice(0, cut));
  };
}

/** What a command prints goes straight to its file. Only the end stays in memory. */
export class CommandOutput {
  tail = '';
  private bytes = 0;
  private readonly file: GrowingFile | undefined;

  constructor(file: string | undefined) {
    this.file = file === undefined ? undefined : new GrowingFile(file);
  }

  add(text: string): void {
    this.bytes += Buffer.byteLength(text);
    this.tail += text;
    if (this.tail.length > 2 * TAIL_CHARS) this.tail = this.tail.slice(-TAIL_CHARS);
    if (this.bytes <= LIMITS.answerBytes) this.file?.write(text);
  }

  /** Of a very long output only the end is kept; the rest is in the log. */
  close(): void {
    if (this.bytes > LIMITS.answerBytes)
      this.file?.replace(`[Above ${megabytes(LIMITS.answerBytes)}: this is only the end.]\n${this.tail}`);
    this.file?.close();
  }
}
