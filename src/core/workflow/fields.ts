import { isScalar } from 'yaml';
import * as z from 'zod';
import { type Problems, replacement } from './problems';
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

const MOST_REPAIRS = 6;
const TYPE_WORDS: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list, such as [a, b]',
  object: 'a mapping of keys to values',
  record: 'a mapping of keys to values',
};
/** What other tools call the keys of a workflow. */
const SYNONYMS: Record<string, string[]> = {
  workspace: ['worktrees', 'worktree'],
  stages: ['nodes'],
  steps: ['nodes'],
  depends_on: ['needs'],
  agent: ['providers', 'provider'],
  agents: ['providers'],
  command: ['run', 'cli_cmd'],
  version: ['schema_version'],
};

export function valueAt(value: unknown, path: Path): unknown {
  return path.reduce<unknown>(
    (inner, step) =>
      inner && typeof inner === 'object' && Object.hasOwn(inner, step) ? Reflect.get(inner, step) : undefined,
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

/** Reports the unknown keys of a mapping, and gives the known ones that they were meant to be. */
function reportUnknown(keys: string[], known: string[], yaml: YamlBlock, path: Path, problems: Problems): string[] {
  const absent = known.filter((key) => valueAt(yaml.value, [...path, key]) === undefined);
  return keys.flatMap((key) => {
    const meant = own(SYNONYMS, key)?.find((word) => absent.includes(word)) ?? problems.guess(key, absent);
    const otherwise =
      key === 'prompt' && known.includes('mode')
        ? "A stage's prompt goes under its '## <id>' heading."
        : known.length
          ? `Known keys: ${known.join(', ')}.`
          : 'No key is allowed here.';
    const message = `Unknown key ${yaml.quote(key) ?? 'here'}.`;
    problems.misspelt('unknown-key', yaml.keyAt([...path, key]), message, key, meant, otherwise);
    return meant ?? [];
  });
}

function reportValue(issue: z.core.$ZodIssue, yaml: YamlBlock, path: Path, problems: Problems): void {
  const key = path.findLast((step) => typeof step === 'string');
  const named = key === undefined ? (yaml.start ? 'The front matter' : 'The file') : (yaml.quote(key) ?? 'This entry');
  const subject = `${typeof path.at(-1) === 'number' ? 'Each entry of ' : ''}${named}`;
  const given = valueAt(yaml.value, path);
  const message = `${subject} ${complaint(issue)}.`;
  if (given === undefined && typeof valueAt(yaml.value, path.slice(0, -1)) === 'object') {
    const rule = key === 'version' ? 'must be "1.0"' : complaint(issue);
    problems.error('missing-key', yaml.at(path), `${subject} is missing. It ${rule}.`);
  } else if (issue.code === 'invalid_value' && typeof given === 'string') {
    problems.unknownName('invalid-value', yaml.at(path), message, given, issue.values.map(String));
  } else problems.error('invalid-value', yaml.at(path), message);
}

/** Removes the innermost key of `path` that is there. An entry of a list takes the list with it, to keep positions true. */
function dropInnermost(value: unknown, path: Path): void {
  const index = path.findLastIndex(
    (step, at) => typeof step === 'string' && valueAt(value, path.slice(0, at + 1)) !== undefined,
  );
  Reflect.deleteProperty(Object(valueAt(value, path.slice(0, Math.max(0, index)))), path[index] ?? '');
}

/**
 * Reads the value at `path`. What is unknown or wrong is reported and left out, so that the rest can still be
 * checked. `lost` names the keys that this has damaged; `standIns` take the place of required ones.
 */
export function readFields<T>(
  schema: z.ZodType<T>,
  yaml: YamlBlock,
  path: Path,
  problems: Problems,
  standIns: object = {},
): { value: T | undefined; lost: ReadonlySet<string> } {
  const given = valueAt(yaml.value, path);
  const lost = new Set<string>();
  let result = schema.safeParse(given);
  if (result.success) return { value: result.data, lost };

  const misspelt = new Set<string>();
  for (const issue of result.error.issues) {
    if (issue.code !== 'unrecognized_keys') continue;
    const known = issue.message.split(' ').filter(Boolean);
    for (const key of reportUnknown(issue.keys, known, yaml, [...path, ...issue.path], problems)) {
      misspelt.add([...issue.path, key].join('\n'));
      lost.add(String(issue.path[0] ?? key));
    }
  }
  for (const issue of result.error.issues) {
    if (issue.code === 'unrecognized_keys' || misspelt.has(issue.path.join('\n'))) continue;
    reportValue(issue, yaml, [...path, ...issue.path], problems);
    lost.add(String(issue.path[0] ?? ''));
  }

  // Dropping a key can make the mapping around it wrong in turn.
  const rest: unknown = typeof given === 'object' && !Array.isArray(given) ? structuredClone(given ?? {}) : {};
  for (let pass = 0; pass < MOST_REPAIRS && !result.success; pass++) {
    for (const issue of result.error.issues) {
      const keys = issue.code === 'unrecognized_keys' ? issue.keys.map((key) => [key]) : [[]];
      for (const key of keys) dropInnermost(rest, [...issue.path, ...key]);
    }
    result = schema.safeParse({ ...standIns, ...Object(rest) });
  }
  return { value: result.data, lost };
}

/** Crewplane takes some numbers and booleans only without quotes. */
export function requireUnquoted(yaml: YamlBlock, path: Path, problems: Problems): void {
  const node = yaml.nodeAt(path);
  if (isScalar(node) && node.type !== 'PLAIN') {
    const fix = replacement('Remove the quotes', yaml.at(path), String(node.value));
    problems.error('invalid-value', yaml.at(path), `Write '${String(path.at(-1))}' without quotes.`, { fix });
  }
}
