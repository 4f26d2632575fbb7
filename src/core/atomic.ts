import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';

/**
 * Readers see the old file or the new one, never a part. `durable` also waits for the disk.
 * Libraries for this install signal handlers that raise Ctrl-C a second time, which would cut a cancel short.
 */
export function writeAtomic(file: string, content: string, durable = true): void {
  const draft = path.join(path.dirname(file), `.${randomUUID()}.tmp`);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  try {
    fs.writeFileSync(draft, content, { flush: durable });
    fs.renameSync(draft, file);
  } catch (error) {
    fs.rmSync(draft, { force: true });
    throw error;
  }
}

export function writeJson(file: string, value: unknown, durable = true): void {
  writeAtomic(file, `${JSON.stringify(value, null, 2)}\n`, durable);
}
