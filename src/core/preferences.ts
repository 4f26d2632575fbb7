import { homedir } from 'node:os';
import * as path from 'node:path';
import * as z from 'zod';
import { writeJson } from './atomic';
import { UserError } from './errors';
import { parseJson, readIfPresent } from './files';

const storedSchema = z.looseObject({
  defaultAgent: z.string().optional(),
  /** Where an agent's program is, by agent name, if not on the PATH. */
  agentPaths: z.record(z.string(), z.string()).default({}),
  /** The model of a built-in agent, by agent name. */
  models: z.record(z.string(), z.string()).default({}),
  /** Variables that agents do not inherit. */
  withheldVariables: z.array(z.string()).default([]),
  /** Shell commands that agents may run unasked, by project folder. */
  allowedCommands: z.record(z.string(), z.array(z.string())).default({}),
});
type Stored = z.infer<typeof storedSchema>;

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
  const stored = parseJson(readIfPresent(preferencesFile())?.trim() || '{}', storedSchema);
  if (!stored)
    throw new UserError(`${preferencesFile()} is not valid Crewdeck settings in JSON. Correct it or delete it.`);
  return stored;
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
  update(({ allowedCommands }) => ({
    allowedCommands: { ...allowedCommands, [root]: [...new Set([...(allowedCommands[root] ?? []), ...commands])] },
  }));
}
