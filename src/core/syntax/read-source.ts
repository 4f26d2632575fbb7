import * as fs from 'node:fs';
import * as path from 'node:path';
import { describeError } from '../errors';
import { FileNotFound, readUserText } from '../files';
import { LIMITS, megabytes } from '../limits';
import type { Problems } from './problems';
import { Source, type Span } from './source';

/** The editor's unsaved texts by real path. They stand in for the disk. */
export type Buffers = ReadonlyMap<string, string>;

/** Reads a workflow or config file, or reports at `wantedAt` why it cannot be read. */
export function readSource(
  file: string,
  buffers: Buffers | undefined,
  wantedAt: Span,
  problems: Problems,
  label = file,
): Source | undefined {
  try {
    const text = buffers?.get(file) ?? readUserText(file, LIMITS.sourceBytes, label);
    if (text.length <= LIMITS.sourceBytes) return new Source(file, text);
    problems.error('limit', wantedAt, `${label} is above the limit of ${megabytes(LIMITS.sourceBytes)}.`);
  } catch (error) {
    reportUnreadable('unreadable', wantedAt, label, error, problems);
  }
  return undefined;
}

function* siblingsOf(file: string): Iterable<string> {
  try {
    yield* fs.readdirSync(path.dirname(file));
  } catch {
    // The folder is missing too, so there is nothing to suggest.
  }
}

/** Says why the file written as `name` could not be read. For a missing one, it offers a neighbour. */
export function reportUnreadable(code: string, span: Span, name: string, error: unknown, problems: Problems): void {
  const base = path.basename(name);
  const similar = error instanceof FileNotFound && name.endsWith(base) && problems.guess(base, siblingsOf(error.file));
  if (!similar) problems.error(code, span, describeError(error));
  else problems.misspelt(code, span, `${describeError(error)}.`, name, name.slice(0, -base.length) + similar);
}
