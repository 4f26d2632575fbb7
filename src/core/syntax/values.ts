import * as v from 'valibot';
import { dictionary, keyed, type Schema } from '../schema';
import { readBoolean } from './yaml';

// The kinds of value that workflows and configs are made of. YAML hands every scalar over as it was typed.

type Issue = v.BaseIssue<unknown>;

const MAPPING = 'must be a mapping of keys to values';
const COMPLAINTS: Record<string, (issue: Issue) => string> = {
  string: () => 'must be text',
  number: () => 'must be a number',
  finite: () => 'must be a number',
  safe_integer: () => 'must be a whole number',
  boolean: () => 'must be true or false',
  array: () => 'must be a list, such as [a, b]',
  custom: () => MAPPING,
  non_empty: ({ input }) => (typeof input === 'string' ? 'must not be blank' : 'must not be empty'),
  min_value: ({ requirement }) => `must be at least ${requirement}`,
  gt_value: ({ requirement }) => `must be above ${requirement}`,
  max_value: ({ requirement }) => `must be at most ${requirement}`,
  picklist: (issue) => `must be '${choicesOf(issue).join("', '")}'`.replace(/, (?=[^,]*$)/, ' or '),
};

/** The words that a value could have been. */
export function choicesOf({ type, expected }: Issue): string[] {
  return type === 'picklist' ? (expected?.match(/\w+/g) ?? []) : [];
}

/** Each issue's message goes on from the name of its key, as in "'depth' must be at least 1". */
export function check<T>(schema: Schema<T>, value: unknown): v.SafeParseResult<Schema<T>> {
  return v.safeParse(schema, value, {
    abortPipeEarly: true,
    message: (issue) => COMPLAINTS[issue.type]?.(issue) ?? issue.message,
  });
}

/** Reads the value in another way first. */
export function respelt<T>(respell: (text: string) => unknown, schema: Schema<T>): Schema<T> {
  const read = (value: unknown): unknown => (typeof value === 'string' ? respell(value) : value);
  return v.pipe(v.unknown(), v.transform(read), schema);
}

function toNumber(text: string): unknown {
  const parsed = text.trim() ? Number(text.replaceAll('_', '')) : Number.NaN;
  return Number.isNaN(parsed) ? text : parsed;
}

function toBoolean(text: string): unknown {
  return readBoolean(text) ?? (/^[1yt]$/i.test(text) || (/^[0nf]$/i.test(text) ? false : text));
}

export const text = v.string();
export const flag = respelt(toBoolean, v.boolean());
export const name = v.pipe(text, v.trim(), v.nonEmpty());
export const nonBlank = v.pipe(text, v.regex(/\S/, 'must not be blank'));
export const amount = respelt(toNumber, v.pipe(v.number(), v.finite(), v.minValue(0)));
export const positive = respelt(toNumber, v.pipe(v.number(), v.finite(), v.gtValue(0)));

export function integer(min = -Infinity, max = Infinity): Schema<number> {
  return respelt(toNumber, v.pipe(v.number(), v.safeInteger(), v.minValue(min), v.maxValue(max)));
}

export function someOf<T>(item: Schema<T>): Schema<T[]> {
  return v.pipe(v.array(item), v.nonEmpty());
}

/** A map whose keys are trimmed names. */
export function namedMap<T>(value: Schema<T>): Schema<Record<string, T>> {
  return v.pipe(
    dictionary(value),
    v.rawTransform(({ dataset: { value: input }, addIssue }) => {
      const trimmed = new Map<string, T>();
      for (const [key, entry] of Object.entries(input)) {
        const message = key.trim() ? 'is given twice' : 'has a blank name';
        if (!key.trim() || trimmed.has(key.trim()))
          addIssue({ message, path: [{ type: 'object', origin: 'key', input, key, value: entry }] });
        trimmed.set(key.trim(), entry);
      }
      return Object.fromEntries(trimmed);
    }),
  );
}

/** The message of the issue about an unknown key is the list of the known ones. */
export function isUnknownKey({ type, expected }: Issue): boolean {
  return type === 'strict_object' && expected === 'never';
}

/** A mapping that has just these keys. */
export function mapping<Keys extends v.ObjectEntries>(
  keys: Keys,
): Schema<v.InferOutput<v.ObjectSchema<Keys, undefined>>> {
  const explain = (issue: Issue): string => {
    if (isUnknownKey(issue)) return Object.keys(keys).join(' ');
    const missing = keys[String(issue.path?.[0].key)];
    return (missing && check(missing, undefined).issues?.[0].message) ?? MAPPING;
  };
  return v.pipe(keyed, v.strictObject(keys, explain));
}

/** A rule about a whole mapping. `key` is where a breach is shown. */
export function where<T>(schema: Schema<T>, holds: (value: T) => boolean, message: string, key?: string): Schema<T> {
  return v.pipe(
    schema,
    v.rawCheck(({ dataset: { typed, value }, addIssue }) => {
      const path =
        key === undefined ? undefined : ({ type: 'unknown', origin: 'value', input: value, key, value } as const);
      if (typed && !holds(value as T)) addIssue({ message, path: path && [path] });
    }),
  );
}

/** The keys of a mapping are made by these four. `about` is what hover and completion show. */
export function required<T>(schema: Schema<T>, about: string): Schema<T> {
  return v.pipe(schema, v.description(about));
}

export function optional<T>(schema: Schema<T>, about: string): v.OptionalSchema<Schema<T>, undefined> {
  return v.optional(required(schema, about));
}

export function nullish<T>(schema: Schema<T>, about: string): v.NullishSchema<Schema<T>, undefined> {
  return v.nullish(required(schema, about));
}

export function byDefault<T>(
  given: NonNullable<unknown>,
  schema: Schema<T>,
  about: string,
): v.OptionalSchema<Schema<T>, NonNullable<unknown>> {
  return v.optional(required(schema, about), given);
}
