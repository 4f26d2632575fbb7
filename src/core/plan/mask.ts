import type { ContextBlock } from '../plan-format/prompt';
import type { Masker } from '../secrets';
import { findSecrets } from './find-secrets';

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
export async function maskBlock(
  { label, text }: ContextBlock,
  masker: Masker,
): Promise<{ block: ContextBlock; files: string[] }> {
  const files = new Set<string>();
  const mask = async (content: string, fileAt: (offset: number) => string | undefined): Promise<string> => {
    const ranges = [...(await findSecrets(content)), ...masker.find(content)].sort((a, b) => a[0] - b[0]);
    const pieces: string[] = [];
    let taken = 0;
    for (const [start, end] of ranges) {
      if (start >= taken) pieces.push(content.slice(taken, start), '[masked]');
      const file = fileAt(start);
      if (file) files.add(file);
      taken = Math.max(taken, end);
    }
    return pieces.join('') + content.slice(taken);
  };
  // A command's label is the command, which may carry a token too.
  const shownLabel = await mask(label, () => undefined);
  const shownText = await mask(text, fileFinder({ label: shownLabel, text }));
  return { block: { label: shownLabel, text: shownText }, files: [...files] };
}
