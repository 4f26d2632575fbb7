import type * as z from 'zod/mini';
import {
  agentSchema,
  cliOptionsSchema,
  configSchema,
  filesystemOptionsSchema,
  mockOptionsSchema,
  settingsSchema,
  tmuxOptionsSchema,
} from '../config/schema';
import { own } from '../schema';
import { valueAt } from '../syntax/fields';
import { descriptions } from '../syntax/values';
import type { Path, YamlBlock } from '../syntax/yaml';
import { importSchema, type StageFields, stageSchema, workflowSchema } from '../workflow/schema';
import { isConfig } from './analysis';

type Schema = z.core.$ZodType;
type Definition = z.core.$ZodTypes['_zod']['def'];

const FORMS: Record<string, Slot['form']> = { object: 'mapping', map: 'mapping', array: 'list' };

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

function definitionOf(schema: Schema): Definition {
  return (schema as z.core.$ZodTypes)._zod.def;
}

/** All the steps that a value goes through, in order. */
function layers(schema: Schema): Definition[] {
  const definition = definitionOf(schema);
  if (definition.type === 'pipe') return [...layers(definition.in), ...layers(definition.out)];
  return 'innerType' in definition ? layers(definition.innerType) : [definition];
}

/** The step that decides what the value looks like. */
function coreOf(schema: Schema): Definition | undefined {
  return layers(schema).findLast(({ type }) => type in FORMS || type === 'enum' || type === 'boolean');
}

function childOf(core: Definition | undefined, step: PropertyKey): Schema | undefined {
  if (core?.type === 'object') return own(core.shape, String(step));
  if (core?.type === 'map') return core.valueType;
  return core?.type === 'array' && typeof step === 'number' ? core.element : undefined;
}

function choicesOf(core: Definition | undefined): string[] {
  if (core?.type === 'enum') return Object.keys(core.entries);
  return core?.type === 'boolean' ? ['true', 'false'] : [];
}

export function slotAt(yaml: YamlBlock, path: Path): Slot | undefined {
  let core = coreOf(isConfig(yaml.source.file) ? configSchema : workflowSchema);
  let description: string | undefined;
  for (const [index, step] of path.entries()) {
    const child = childOf(core, step);
    if (!child) return undefined;
    const part =
      index < 2
        ? own(PARTS, `${String(path[0])}${index ? '.*' : ''}`)
        : step === 'options' && own(OPTIONS, String(valueAt(yaml.value, [...path.slice(0, index), 'implementation'])));
    core = coreOf(part || child);
    description = descriptions.get(child)?.about;
  }
  return {
    description,
    keys: core?.type === 'object' ? Object.keys(core.shape) : [],
    choices: choicesOf(core),
    form: FORMS[core?.type ?? ''] ?? 'scalar',
  };
}

/** A path without its list positions, such as `nodes.send_back.to`. */
export function routeOf(path: Path): string {
  return path.filter((step) => typeof step === 'string').join('.');
}

export function namesAgent(path: Path): boolean {
  return ['nodes.providers', 'nodes.providers.provider'].includes(routeOf(path));
}
