import { stripVTControlCharacters } from 'node:util';
import { LIMITS, megabytes } from '../../limits';
import type { CallFiles } from './call-files';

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

/** What a command prints goes straight to its output file. Only the end stays in memory. */
export class Printed {
  private tail = '';
  private bytes = 0;

  constructor(private readonly files: CallFiles) {}

  add(text: string): void {
    this.bytes += Buffer.byteLength(text);
    this.tail += text;
    if (this.tail.length > 2 * TAIL_CHARS) this.tail = this.tail.slice(-TAIL_CHARS);
    if (text && this.bytes <= LIMITS.answerBytes) this.files.write({ type: 'text', text });
  }

  /** Gives the end, which says how it went. That is also all that is kept of a very long output; the rest is in the log. */
  finish(): string {
    if (!this.bytes) this.files.finish('', false);
    else if (this.bytes > LIMITS.answerBytes)
      this.files.finish(`[Above ${megabytes(LIMITS.answerBytes)}: this is only the end.]\n${this.tail}`, false);
    return this.tail;
  }
}
