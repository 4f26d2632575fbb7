import { homedir } from 'node:os';
import * as path from 'node:path';
import * as v from 'valibot';
import { writeJson } from '../atomic';
import { UserError } from '../errors';
import { readIfPresent } from '../files';
import { Json } from '../json';
import { dictionary, keyed } from '../schema';

const storedSchema = v.looseObject({
  defaultAgent: v.optional(v.string()),
  /** Where an agent's program is, by agent name, if not on the PATH. */
  agentPaths: v.optional(dictionary(v.string()), {}),
  /** The model of a built-in agent, by agent name. */
  models: v.optional(dictionary(v.string()), {}),
  /** Variables that agents do not inherit. */
  withheldVariables: v.optional(v.array(v.string()), []),
  /** Shell commands that agents may run unasked, by project folder. */
  allowedCommands: v.optional(dictionary(v.array(v.string())), {}),
});
type Stored = v.InferOutput<typeof storedSchema>;

/** The user's own choices for one project. They never go into `config.yml`, which Crewplane must still read. */
export interface Preferences {
  defaultAgent?: string;
  agentPaths: Record<string, string>;
  models: Record<string, string>;
  withheldVariables: string[];
  allowedCommands: string[];
}

export function preferencesFile(): string {
  const folder = process.env.XDG_CONFIG_HOME || process.env.APPDATA || path.join(homedir(), '.config');
  return path.join(folder, 'crewdeck', 'settings.json');
}

function readStored(): Stored {
  const file = preferencesFile();
  const { value } = Json.parse(readIfPresent(file)?.trim() || '{}');
  const { output, success, issues } = v.safeParse(v.pipe(keyed, storedSchema), value);
  if (success) return output;
  const key = v.getDotPath(issues[0]);
  throw new UserError(
    `${file} ${key ? `has a wrong type of value at '${key}'` : 'is not a JSON object'}. Correct it or delete it.`,
  );
}

/** `overrides` are the editor's settings. */
export function readPreferences(root: string, overrides: Partial<Preferences> = {}): Preferences {
  const stored = readStored();
  return {
    defaultAgent: overrides.defaultAgent || stored.defaultAgent,
    agentPaths: { ...stored.agentPaths, ...overrides.agentPaths },
    models: { ...stored.models, ...overrides.models },
    withheldVariables: stored.withheldVariables,
    allowedCommands: [...(stored.allowedCommands[root] ?? []), ...(overrides.allowedCommands ?? [])],
  };
}

function update(change: (stored: Stored) => Partial<Stored>): void {
  const stored = readStored();
  writeJson(preferencesFile(), { ...stored, ...change(stored) });
}

export function saveDefaultAgent(defaultAgent: string): void {
  update(() => ({ defaultAgent }));
}

export function withholdVariables(names: readonly string[]): void {
  update((stored) => ({ withheldVariables: [...new Set([...stored.withheldVariables, ...names])] }));
}

export function allowCommands(root: string, commands: readonly string[]): void {
  if (commands.some((command) => !command.trim())) throw new UserError('The command to allow is empty.');
  update(({ allowedCommands }) => ({
    allowedCommands: { ...allowedCommands, [root]: [...new Set([...(allowedCommands[root] ?? []), ...commands])] },
  }));
}
