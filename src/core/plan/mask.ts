import type { ContextBlock } from '../plan-format/prompt';
import type { Masker } from '../secrets';

/** Names the file that an offset belongs to, which in a diff varies. Offsets must be asked for in rising order. */
function fileFinder({ label, text }: ContextBlock): (offset: number) => string {
  const headers = text.matchAll(/^diff --git "?a\/.{1,1000}? "?b\/([^\n"]+)/gm);
  let file = label.replace(/^(?:file|selection): /, '');
  let next = headers.next();
  return (offset) => {
    for (; !next.done && next.value.index <= offset; next = headers.next()) file = next.value[1] ?? file;
    return file;
  };
}

/** Gives the block without its secrets, and the files that had some. */
export function maskBlock({ label, text }: ContextBlock, masker: Masker): { block: ContextBlock; files: string[] } {
  // A command's label is the command, which may carry a token too.
  const shown = masker.mask(label);
  const fileAt = fileFinder({ label: shown, text });
  const files = new Set(masker.find(text).map(([start]) => fileAt(start)));
  return { block: { label: shown, text: files.size ? masker.mask(text) : text }, files: [...files] };
}
