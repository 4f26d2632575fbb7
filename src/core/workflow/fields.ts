import { isScalar } from 'yaml';
import * as z from 'zod';
import type { Problems } from './problems';
import { type Path, readBoolean, type YamlBlock } from './yaml';

function toNumber(value: unknown): unknown {
  if (typeof value !== 'string' || !value.trim()) return value;
  const parsed = Number(value.replaceAll('_', ''));
  return Number.isNaN(parsed) ? value : parsed;
}

function toBoolean(value: unknown): unknown {
  if (typeof value !== 'string') return value;
  return readBoolean(value) ?? (/^[1yt]$/i.test(value) || (/^[0nf]$/i.test(value) ? false : value));
}

export const flag = z.preprocess(toBoolean, z.boolean());
export const name = z.string().trim().min(1);
export const nonBlank = z.string().regex(/\S/, 'must not be blank');
export const amount = z.preprocess(toNumber, z.number().min(0));
export const positive = z.preprocess(toNumber, z.number().positive());

export function integer(min = Number.MIN_SAFE_INTEGER, max = Number.MAX_SAFE_INTEGER): z.ZodType<number> {
  return z.preprocess(toNumber, z.number().int().min(min).max(max));
}

/** A map whose keys are trimmed names. */
export function namedMap<T>(value: z.ZodType<T>): z.ZodType<Record<string, T>> {
  return z.record(z.string(), value).transform((map, context) => {
    const trimmed = new Map<string, T>();
    for (const [key, entry] of Object.entries(map)) {
      const message = key.trim() ? 'is given twice' : 'has a blank name';
      if (!key.trim() || trimmed.has(key.trim()))
        context.issues.push({ code: 'custom', input: map, path: [key], message });
      trimmed.set(key.trim(), entry);
    }
    return Object.fromEntries(trimmed);
  });
}

/** Looks a user's word up without finding `constructor` and its like. */
export function own<T>(map: Readonly<Record<string, T>>, key: string): T | undefined {
  return Object.hasOwn(map, key) ? map[key] : undefined;
}

/** A mapping that refuses unknown keys, and carries the known ones for "did you mean". */
export function mapping<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) => (issue.code === 'unrecognized_keys' ? Object.keys(shape).join(' ') : undefined),
  });
}

const TYPE_WORDS: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list, such as [a, b]',
  object: 'a mapping of keys to values',
  record: 'a mapping of keys to values',
};
const RENAMED_KEYS: Record<string, string> = {
  workspace: "Use 'worktrees' at the top and 'worktree' on a stage.",
  stages: "The list of stages is called 'nodes'.",
  depends_on: "Dependencies are listed under 'needs'.",
  agents: "A stage's agents are listed under 'providers'.",
  prompt: "A stage's prompt goes under its '## <id>' heading.",
};

export function valueAt(value: unknown, path: Path): unknown {
  return path.reduce<unknown>(
    (inner, step) => (inner && typeof inner === 'object' ? Reflect.get(inner, step) : undefined),
    value,
  );
}

function complaint(issue: z.core.$ZodIssue): string {
  switch (issue.code) {
    case 'invalid_type':
      return `must be ${TYPE_WORDS[issue.expected] ?? issue.expected}`;
    case 'too_small':
      if (issue.origin === 'string') return 'must not be blank';
      if (issue.origin === 'array') return 'must not be empty';
      return `must be ${issue.inclusive ? 'at least' : 'above'} ${issue.minimum}`;
    case 'too_big':
      return `must be at most ${issue.maximum}`;
    case 'invalid_value':
      return `must be ${issue.values.map((value) => `'${String(value)}'`).join(' or ')}`;
    default:
      return issue.message;
  }
}

function report(issue: z.core.$ZodIssue, yaml: YamlBlock, base: Path, problems: Problems): void {
  const path = [...base, ...issue.path];
  if (issue.code === 'unrecognized_keys') {
    const known = issue.message.split(' ').filter(Boolean);
    for (const key of issue.keys) {
      const otherwise =
        own(RENAMED_KEYS, key) ?? (known.length ? `Known keys: ${known.join(', ')}.` : 'No key is allowed here.');
      problems.unknownName('unknown-key', yaml.keyAt([...path, key]), `Unknown key '${key}'.`, key, known, otherwise);
    }
    return;
  }
  const key = path.findLast((step) => typeof step === 'string');
  const subject = key === undefined ? 'The file' : `${typeof path.at(-1) === 'number' ? 'Each entry of ' : ''}'${key}'`;
  const given = valueAt(yaml.value, path);
  const message = `${subject} ${complaint(issue)}.`;
  if (given === undefined)
    problems.error('missing-key', yaml.at(path), `${subject} is missing. It ${complaint(issue)}.`);
  else if (issue.code === 'invalid_value' && typeof given === 'string') {
    problems.unknownName('invalid-value', yaml.at(path), message, given, issue.values.map(String));
  } else problems.error('invalid-value', yaml.at(path), message);
}

/**
 * Reads the value at `path`. Keys that are unknown or wrong are reported and left out, so that the
 * rest can still be checked; `intact` is false where a value was lost that way.
 */
export function readFields<T>(
  schema: z.ZodType<T>,
  yaml: YamlBlock,
  path: Path,
  problems: Problems,
): { value: T | undefined; intact: boolean } {
  const given = valueAt(yaml.value, path);
  const result = schema.safeParse(given);
  if (result.success) return { value: result.data, intact: true };
  const rest: unknown = structuredClone(given);
  let intact = true;
  const drop = (owner: unknown, key: PropertyKey | undefined): void => {
    if (owner && typeof owner === 'object' && key !== undefined) Reflect.deleteProperty(owner, key);
  };
  for (const issue of result.error.issues) {
    report(issue, yaml, path, problems);
    if (issue.code === 'unrecognized_keys') for (const key of issue.keys) drop(valueAt(rest, issue.path), key);
    else {
      intact = false;
      drop(rest, issue.path[0]);
    }
  }
  return { value: schema.safeParse(rest).data, intact };
}

/** Crewplane takes some numbers and booleans only without quotes. */
export function requireUnquoted(yaml: YamlBlock, path: Path, problems: Problems): void {
  const node = yaml.nodeAt(path);
  if (isScalar(node) && node.type !== 'PLAIN') {
    problems.error('invalid-value', yaml.at(path), `Write '${String(path.at(-1))}' without quotes.`);
  }
}
