import * as z from 'zod/mini';
import { readIfPresent } from './files';

/** Checks data from outside, and gives a `T`. */
export type Schema<T = unknown> = z.ZodMiniType<T>;

const asMap = z.transform((given: unknown): unknown =>
  typeof given === 'object' && given !== null && !Array.isArray(given) ? new Map(Object.entries(given)) : given,
);
const anyKey = z.string();

/** Any keys, each with a `value`. `z.record` would drop a stage, an agent or a file that is called `__proto__`. */
export function dictionary<T>(value: Schema<T>): Schema<Record<string, T>> {
  return z.pipe(
    z.pipe(asMap, z.map(anyKey, value)),
    z.transform((entries) => Object.fromEntries(entries)),
  );
}

export function ifValid<T>(value: unknown, schema: Schema<T>): T | undefined {
  return schema.safeParse(value).data;
}

export function parseJson<T>(text: string, schema: Schema<T>): T | undefined {
  try {
    return ifValid(JSON.parse(text), schema);
  } catch {
    return undefined;
  }
}

/** A missing or corrupt record reads as absent. */
export function readJson<T>(file: string, schema: Schema<T>): T | undefined {
  const text = readIfPresent(file);
  return text === undefined ? undefined : parseJson(text, schema);
}

/** Looks a user's word up without finding `constructor` and its like. */
export function own<T>(map: Readonly<Record<string, T>>, key: string): T | undefined {
  return Object.hasOwn(map, key) ? map[key] : undefined;
}
