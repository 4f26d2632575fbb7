import { describeError } from '../errors';
import { readUserText } from '../files';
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
): Source | undefined {
  try {
    const text = buffers?.get(file) ?? readUserText(file, LIMITS.sourceBytes);
    if (text.length <= LIMITS.sourceBytes) return new Source(file, text);
    problems.error('limit', wantedAt, `${file} is above the limit of ${megabytes(LIMITS.sourceBytes)}.`);
  } catch (error) {
    problems.error('unreadable', wantedAt, describeError(error));
  }
  return undefined;
}
