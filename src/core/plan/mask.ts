import type { Masker } from '../secrets';
import type { ContextBlock } from './prompt';

/** The scanner knows the shapes of providers' keys, but not a plain password in a settings line. */
const ASSIGNMENT =
  /^[-+ \t]{0,40}(?:export )?(?:[A-Z0-9]{1,40}_){0,8}(?:TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|(?:API|ACCESS|PRIVATE|SECRET)_?KEY)(?:_[A-Z0-9]{1,40}){0,3}(?:=["']?| ?[=:] ?["'])([^\s"'$<{(][^\s"'(]{7,500})(?=["']|[ \t]*\r?$)/dgm;

async function findSecrets(text: string): Promise<[start: number, end: number][]> {
  const [{ lintSource }, { rules }] = await Promise.all([
    import('@secretlint/core'),
    import('@secretlint/secretlint-rule-preset-recommend'),
  ]);
  // With that rule, a comment in the scanned text could switch the scan off.
  const config = {
    rules: rules
      .filter((rule) => !rule.meta.id.includes('filter-comments'))
      .map((rule) => ({ id: rule.meta.id, rule })),
  };
  const { messages } = await lintSource({
    source: { content: text, filePath: 'context.txt', ext: '.txt', contentType: 'text' },
    options: { config, maskSecrets: true, noPhysicFilePath: true },
  });
  const assigned = Array.from(text.matchAll(ASSIGNMENT), (match): [number, number] => match.indices?.[1] ?? [0, 0]);
  return [...messages.map(({ range }): [number, number] => [range[0], range[1]]), ...assigned].sort(
    (a, b) => a[0] - b[0],
  );
}

/** In a diff, the file that the text at `offset` belongs to. */
function fileAt({ label, text }: ContextBlock, offset: number): string {
  const header = text.lastIndexOf('diff --git a/', offset);
  const file = header === -1 ? undefined : / b\/(.*)/.exec(text.slice(header, header + 2000))?.[1];
  return file ?? label.replace(/^(file|selection): /, '');
}

/** Gives the block without its secrets, and the files that had some. */
export async function maskBlock(
  block: ContextBlock,
  masker: Masker,
): Promise<{ block: ContextBlock; files: string[] }> {
  const files = new Set<string>();
  const pieces: string[] = [];
  let taken = 0;
  for (const [start, end] of [...(await findSecrets(block.text)), ...masker.find(block.text)].sort(
    (a, b) => a[0] - b[0],
  )) {
    if (start >= taken) pieces.push(block.text.slice(taken, start), '[masked]');
    if (files.size < 50) files.add(fileAt(block, start));
    taken = Math.max(taken, end);
  }
  return {
    block: { label: masker.mask(block.label), text: pieces.join('') + block.text.slice(taken) },
    files: [...files],
  };
}
