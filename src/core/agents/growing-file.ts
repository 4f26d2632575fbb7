import * as fs from 'node:fs';
import { append } from '../files';

const SLICE_CHARS = 1 << 20;

/** A file that is opened by its first text. The first text after `close` starts it afresh, unless `mode` is `a`. */
export class GrowingFile {
  length = 0;
  private descriptor: number | undefined;

  constructor(
    private readonly file: string,
    private readonly mode: 'w' | 'a' = 'w',
  ) {}

  write(text: string): void {
    this.descriptor ??= fs.openSync(this.file, this.mode);
    // Turning a long text into bytes all at once would hold it in memory twice.
    for (let start = 0; start < text.length; ) {
      const splitsPair = /[\uD800-\uDBFF]/.test(text.charAt(start + SLICE_CHARS - 1));
      const end = start + SLICE_CHARS + (splitsPair ? 1 : 0);
      append(this.descriptor, text.slice(start, end));
      start = end;
    }
    this.length += text.length;
  }

  replace(text: string): void {
    this.close();
    this.write(text);
  }

  close(): void {
    if (this.descriptor !== undefined) fs.closeSync(this.descriptor);
    [this.descriptor, this.length] = [undefined, 0];
  }
}
