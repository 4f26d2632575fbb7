import * as v from 'valibot';
import { readIfPresent } from './files';

/** Checks data from outside, and gives a `T`. */
export type Schema<T = unknown> = v.GenericSchema<unknown, T>;

/** Valibot's own objects also take a list. */
export const keyed = v.custom<unknown>((value) => typeof value === 'object' && value !== null && !Array.isArray(value));

/** Any keys, each with a `value`. Valibot's `record` would drop a stage or an agent that is called `prototype`. */
export function dictionary<T>(value: Schema<T>): Schema<Record<string, T>> {
  return v.pipe(
    keyed,
    v.transform((given) => new Map(Object.entries(Object(given)))),
    v.map(v.string(), value),
    v.transform((entries) => Object.fromEntries(entries)),
  );
}

export function ifValid<T>(value: unknown, schema: Schema<T>): T | undefined {
  const result = v.safeParse(schema, value);
  return result.success ? result.output : undefined;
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
