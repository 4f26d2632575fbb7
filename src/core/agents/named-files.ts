import * as fs from 'node:fs';
import { errorCode } from '../errors';
import { resolveFrom } from '../files';

export const MOST_READ_BYTES = 1 << 20;
const SCRIPT = /\.([cm]?[jt]s|py|(ba|z)?sh|fish|rb|pl|php|lua|ps1|cmd|bat|jar|go|r|awk|exp)$/i;
const INPUT_FLAG = /^--?[\w-]*(prompt|instructions?|settings|config|rules|read|policy)(-file)?$/;

/** A file that we cannot read is one that the agent cannot read either. */
export function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (errorCode(error)) return undefined;
    throw error;
  }
}

export const statsOf = (file: string): fs.Stats | undefined =>
  ifReadable(() => fs.statSync(file, { throwIfNoEntry: false }));

export function smallText(file: string): string {
  const stats = statsOf(file);
  return (stats?.isFile() && stats.size <= MOST_READ_BYTES && ifReadable(() => fs.readFileSync(file, 'utf8'))) || '';
}

/** Arguments also name files that the program writes, such as its log. Those would make every call look new. */
export function namedFiles(root: string, args: readonly string[]): string[] {
  const words = args.flatMap((arg) => [arg, ...arg.split(/[\s;&|()"'=]+/).filter((word) => word && word !== arg)]);
  return words.flatMap((word, index) => {
    const file = resolveFrom(root, word);
    const stats = statsOf(file);
    if (!stats?.isFile()) return [];
    const isScript = SCRIPT.test(word) || stats.mode & 0o111 || word === args[0];
    return isScript || INPUT_FLAG.test(words[index - 1] ?? '') ? [file] : [];
  });
}
