import * as z from 'zod';
import {
  agentSchema,
  cliOptionsSchema,
  configSchema,
  filesystemOptionsSchema,
  mockOptionsSchema,
  settingsSchema,
  tmuxOptionsSchema,
} from '../workflow/config-schema';
import { own, valueAt } from '../workflow/fields';
import { importSchema, type StageFields, stageSchema, workflowSchema } from '../workflow/schema';
import type { Path, YamlBlock } from '../workflow/yaml';
import { isConfig } from './analysis';

type Schema = z.core.$ZodType;

/** What may stand at one place in a file, read from the schemas that validate it. */
export interface Slot {
  description: string | undefined;
  /** The keys of a mapping that has fixed ones. */
  keys: string[];
  /** The words that the value may be. */
  choices: string[];
  form: 'scalar' | 'list' | 'mapping';
}

export const MODE_MEANINGS: Record<StageFields['mode'], string> = {
  sequential: 'One agent, or executors and then reviewers in a review loop.',
  parallel: 'Several agents answer the same prompt at once.',
  input: "A file's text, or what the caller binds in its place.",
  gate: 'Waits for a person to approve or reject.',
  command: 'Runs a program. Its output is what it printed.',
  foreach: 'Runs another workflow once for each item of a list.',
};

/** The parts that the validator reads one by one, and which their parent's schema therefore leaves open. */
const PARTS: Record<string, Schema> = {
  'nodes.*': stageSchema,
  'imports.*': importSchema,
  'agents.*': agentSchema,
  settings: settingsSchema,
};
const OPTIONS: Record<string, Schema> = {
  cli: cliOptionsSchema,
  mock: mockOptionsSchema,
  tmux: tmuxOptionsSchema,
  filesystem: filesystemOptionsSchema,
};

/** A schema and all that it wraps, outermost first. */
function layers(schema: Schema): Schema[] {
  if (schema instanceof z.ZodPipe)
    return [schema, ...layers(schema.in instanceof z.ZodTransform ? schema.out : schema.in)];
  const wraps =
    schema instanceof z.ZodOptional ||
    schema instanceof z.ZodNullable ||
    schema instanceof z.ZodDefault ||
    schema instanceof z.ZodPrefault;
  return wraps ? [schema, ...layers(schema.unwrap())] : [schema];
}

function childOf(schema: Schema | undefined, step: PropertyKey): Schema | undefined {
  if (schema instanceof z.ZodObject) return own<Schema>(schema.shape, String(step));
  if (schema instanceof z.ZodRecord) return schema.valueType;
  return schema instanceof z.ZodArray && typeof step === 'number' ? schema.element : undefined;
}

export function slotAt(yaml: YamlBlock, path: Path): Slot | undefined {
  let found: Schema[] = [isConfig(yaml.source.file) ? configSchema : workflowSchema];
  for (const [index, step] of path.entries()) {
    const child = childOf(found.at(-1), step);
    if (!child) return undefined;
    const part =
      index < 2
        ? own(PARTS, `${String(path[0])}${index ? '.*' : ''}`)
        : step === 'options' && own(OPTIONS, String(valueAt(yaml.value, [...path.slice(0, index), 'implementation'])));
    found = [...layers(child), ...(part ? layers(part) : [])];
  }
  const core = found.at(-1);
  const words = core instanceof z.ZodEnum ? core.options.map(String) : [];
  const isMapping = core instanceof z.ZodObject || core instanceof z.ZodRecord;
  return {
    description: found.map((schema) => z.globalRegistry.get(schema)?.description).find(Boolean),
    keys: core instanceof z.ZodObject ? Object.keys(core.shape) : [],
    choices: core instanceof z.ZodBoolean ? ['true', 'false'] : words,
    form: isMapping ? 'mapping' : core instanceof z.ZodArray ? 'list' : 'scalar',
  };
}

/** A path without its list positions, such as `nodes.send_back.to`. */
export function routeOf(path: Path): string {
  return path.filter((step) => typeof step === 'string').join('.');
}

export function namesAgent(path: Path): boolean {
  return ['nodes.providers', 'nodes.providers.provider'].includes(routeOf(path));
}
