import * as z from 'zod/mini';
import { dictionary, type Schema } from '../schema';
import { readBoolean } from './yaml';

// The kinds of value that workflows and configs are made of. YAML hands every scalar over as it was typed.

const WHOLE = 'must be a whole number';
const KINDS: Record<string, string> = {
  string: 'must be text',
  number: 'must be a number',
  int: WHOLE,
  boolean: 'must be true or false',
  array: 'must be a list, such as [a, b]',
};

function complaint(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'invalid_type':
      return KINDS[issue.expected] ?? 'must be a mapping of keys to values';
    case 'invalid_value':
      return `must be '${issue.values.join("', '")}'`.replace(/, (?=[^,]*$)/, ' or ');
    case 'too_big':
      return issue.origin === 'int' ? WHOLE : `must be at most ${issue.maximum}`;
    case 'too_small':
      if (issue.origin === 'int') return WHOLE;
      if (issue.origin === 'number') return `must be ${issue.inclusive ? 'at least' : 'above'} ${issue.minimum}`;
      return issue.origin === 'string' ? 'must not be blank' : 'must not be empty';
    default:
      return undefined;
  }
}

/** Each issue's message goes on from the name of its key, as in "'depth' must be at least 1". */
export function check<T>(schema: Schema<T>, value: unknown): z.util.SafeParseResult<T> {
  return schema.safeParse(value, { error: complaint });
}

/** Reads the value in another way first. */
export function respelt<T>(respell: (text: string) => unknown, schema: Schema<T>): Schema<T> {
  const read = (value: unknown): unknown => (typeof value === 'string' ? respell(value) : value);
  return z.pipe(z.transform(read), schema);
}

function toNumber(text: string): unknown {
  const parsed = text.trim() ? Number(text.replaceAll('_', '')) : Number.NaN;
  return Number.isNaN(parsed) ? text : parsed;
}

function toBoolean(text: string): unknown {
  return readBoolean(text) ?? (/^[1yt]$/i.test(text) || (/^[0nf]$/i.test(text) ? false : text));
}

export const text = z.string();
export const flag = respelt(toBoolean, z.boolean());
export const name = text.check(z.trim(), z.minLength(1));
export const nonBlank = text.check(z.regex(/\S/, 'must not be blank'));
export const amount = respelt(toNumber, z.number().check(z.gte(0)));
export const positive = respelt(toNumber, z.number().check(z.gt(0)));

export function integer(min = -Infinity, max = Infinity): Schema<number> {
  return respelt(toNumber, z.int().check(z.gte(min), z.lte(max)));
}

export function someOf<T>(item: Schema<T>): Schema<T[]> {
  return z.array(item).check(z.minLength(1));
}

/** A map whose keys are trimmed names. */
export function namedMap<T>(value: Schema<T>): Schema<Record<string, T>> {
  return z.pipe(
    dictionary(value),
    z.transform((input, { issues }) => {
      const trimmed = new Map<string, T>();
      for (const [key, entry] of Object.entries(input)) {
        const message = key.trim() ? 'is given twice' : 'has a blank name';
        if (!key.trim() || trimmed.has(key.trim())) issues.push({ code: 'custom', message, input, path: [key] });
        trimmed.set(key.trim(), entry);
      }
      return Object.fromEntries(trimmed);
    }),
  );
}

/** A mapping that has just these keys. The message of the issue about unknown keys is the list of the known ones. */
export function mapping<Keys extends z.core.$ZodShape>(keys: Keys): z.ZodMiniObject<Keys, z.core.$strict> {
  return z.strictObject(keys, {
    error: ({ code }) => (code === 'unrecognized_keys' ? Object.keys(keys).join(' ') : undefined),
  });
}

/** A rule about a value that is otherwise right. `key` is where a breach is shown. */
export function where<T>(schema: Schema<T>, holds: (value: T) => boolean, message: string, key?: string): Schema<T> {
  return schema.check(
    z.refine(holds, { error: message, path: key ? [key] : [], when: ({ issues }) => !issues.length }),
  );
}

/** What hover and completion say about a key. */
export const descriptions = z.registry<{ about: string }>();

function described<Key extends Schema>(key: Key, about: string): Key {
  descriptions.add(key, { about });
  return key;
}

/** The keys of a mapping are made by these four. Keys share their kinds of value, so each describes a copy or a wrapper. */
export function required<T>(schema: Schema<T>, about: string): Schema<T> {
  return described(schema.clone(), about);
}

export function optional<T>(schema: Schema<T>, about: string): z.ZodMiniOptional<Schema<T>> {
  return described(z.optional(schema), about);
}

export function nullish<T>(schema: Schema<T>, about: string): z.ZodMiniOptional<z.ZodMiniNullable<Schema<T>>> {
  return described(z.nullish(schema), about);
}

export function byDefault<T>(
  given: NonNullable<unknown>,
  schema: Schema<T>,
  about: string,
): z.ZodMiniPrefault<Schema<T>> {
  return described(z.prefault(schema, given), about);
}
