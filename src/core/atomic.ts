import { writeFileSync } from 'atomically';

/** Readers see the old file or the new one, never a part. `durable` also waits for the disk. */
export function writeAtomic(file: string, content: string, durable = true): void {
  writeFileSync(file, content, { fsync: durable });
}

export function writeJson(file: string, value: unknown, durable = true): void {
  writeAtomic(file, `${JSON.stringify(value, null, 2)}\n`, durable);
}
