import { isScalar } from 'yaml';
import type * as z from 'zod/mini';
import { own, type Schema } from '../schema';
import { type Problems, replacement } from './problems';
import { check } from './values';
import { isPlain, type Path, type YamlBlock } from './yaml';

type Issue = z.core.$ZodIssue;

const MOST_REPAIRS = 6;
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

function pathOf({ path }: Issue): Path {
  return path.map((key) => (typeof key === 'number' ? key : String(key)));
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

function reportValue(issue: Issue, yaml: YamlBlock, path: Path, problems: Problems): void {
  const key = path.findLast((step) => typeof step === 'string');
  const named = key === undefined ? (yaml.start ? 'The front matter' : 'The file') : (yaml.quote(key) ?? 'This entry');
  const subject = `${typeof path.at(-1) === 'number' ? 'Each entry of ' : ''}${named}`;
  const given = valueAt(yaml.value, path);
  const message = `${subject} ${issue.message}.`;
  if (given === undefined && typeof valueAt(yaml.value, path.slice(0, -1)) === 'object') {
    problems.error('missing-key', yaml.at(path), `${subject} is missing. It ${issue.message}.`);
  } else if (issue.code === 'invalid_value' && typeof given === 'string') {
    problems.unknownName('invalid-value', yaml.at(path), message, given, issue.values.map(String));
  } else problems.error('invalid-value', yaml.at(path), message);
}

/** Each path once, since removing it twice would take the mapping around it too. */
function wrongPaths(issues: readonly Issue[]): Iterable<Path> {
  const paths = issues.flatMap((issue) =>
    issue.code === 'unrecognized_keys' ? issue.keys.map((key) => [...pathOf(issue), key]) : [pathOf(issue)],
  );
  return new Map(paths.map((path) => [path.join('\n'), path])).values();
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
  schema: Schema<T>,
  yaml: YamlBlock,
  path: Path,
  problems: Problems,
  standIns: object = {},
): { value: T | undefined; lost: ReadonlySet<string> } {
  const given = valueAt(yaml.value, path);
  const lost = new Set<string>();
  let result = check(schema, given);
  if (result.success) return { value: result.data, lost };

  // A value gets one problem: its first, or that its key is misspelt.
  const reported = new Set<string>();
  for (const issue of result.error.issues) {
    if (issue.code !== 'unrecognized_keys') continue;
    const within = pathOf(issue);
    const known = issue.message.split(' ').filter(Boolean);
    for (const key of reportUnknown(issue.keys, known, yaml, [...path, ...within], problems)) {
      reported.add([...within, key].join('\n'));
      lost.add(String(within[0] ?? key));
    }
  }
  for (const issue of result.error.issues) {
    const place = pathOf(issue).join('\n');
    if (issue.code === 'unrecognized_keys' || reported.has(place)) continue;
    reported.add(place);
    reportValue(issue, yaml, [...path, ...pathOf(issue)], problems);
    lost.add(String(pathOf(issue)[0] ?? ''));
  }

  // Dropping a key can make the mapping around it wrong in turn.
  const rest: unknown = typeof given === 'object' && !Array.isArray(given) ? structuredClone(given ?? {}) : {};
  for (let pass = 0; pass < MOST_REPAIRS && !result.success; pass++) {
    for (const wrong of wrongPaths(result.error.issues)) dropInnermost(rest, wrong);
    result = check(schema, { ...standIns, ...Object(rest) });
  }
  return { value: result.data, lost };
}

/** Crewplane takes some numbers and booleans only without quotes. */
export function requireUnquoted(yaml: YamlBlock, path: Path, problems: Problems): void {
  const node = yaml.nodeAt(path);
  if (isScalar(node) && !isPlain(node)) {
    const fix = replacement('Remove the quotes', yaml.at(path), node.source);
    problems.error('invalid-value', yaml.at(path), `Write '${String(path.at(-1))}' without quotes.`, { fix });
  }
}
