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
import type { Path, YamlBlock } from '../syntax/yaml';
import { importSchema, type StageFields, stageSchema, workflowSchema } from '../workflow/schema';
import { isConfig } from './analysis';

/** What Valibot's schemas and actions say of themselves. */
interface Schema {
  type: string;
  pipe?: readonly Schema[];
  wrapped?: Schema;
  entries?: Record<string, Schema>;
  item?: Schema;
  value?: Schema;
  options?: readonly unknown[];
  description?: string;
}

const FORMS: Record<string, Slot['form']> = { strict_object: 'mapping', map: 'mapping', array: 'list' };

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

/** All the steps that a value goes through, in order. */
function layers(schema: Schema): Schema[] {
  return schema.pipe?.flatMap(layers) ?? (schema.wrapped ? layers(schema.wrapped) : [schema]);
}

/** The step that decides what the value looks like. */
function coreOf(found: Schema[]): Schema | undefined {
  return found.findLast(({ type }) => type in FORMS || type === 'picklist' || type === 'boolean');
}

function childOf(schema: Schema | undefined, step: PropertyKey): Schema | undefined {
  if (schema?.entries) return own(schema.entries, String(step));
  return schema?.value ?? (typeof step === 'number' ? schema?.item : undefined);
}

export function slotAt(yaml: YamlBlock, path: Path): Slot | undefined {
  let found = layers(isConfig(yaml.source.file) ? configSchema : workflowSchema);
  for (const [index, step] of path.entries()) {
    const child = childOf(coreOf(found), step);
    if (!child) return undefined;
    const part =
      index < 2
        ? own(PARTS, `${String(path[0])}${index ? '.*' : ''}`)
        : step === 'options' && own(OPTIONS, String(valueAt(yaml.value, [...path.slice(0, index), 'implementation'])));
    found = [...layers(child), ...(part ? layers(part) : [])];
  }
  const core = coreOf(found);
  return {
    description: found.find(({ description }) => description)?.description,
    keys: Object.keys(core?.entries ?? {}),
    choices: core?.type === 'boolean' ? ['true', 'false'] : (core?.options?.map(String) ?? []),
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
