import { homedir } from 'node:os';
import * as path from 'node:path';
import * as z from 'zod/mini';
import { writeJson } from '../atomic';
import { UserError } from '../errors';
import { readIfPresent } from '../files';
import { Json } from '../json';
import { dictionary } from '../schema';

const storedSchema = z.looseObject({
  defaultAgent: z.optional(z.string()),
  /** Where an agent's program is, by agent name, if not on the PATH. */
  agentPaths: z._default(dictionary(z.string()), {}),
  /** Programs that speak the Agent Client Protocol, with their arguments, by agent name. */
  acpAgents: z._default(dictionary(z.array(z.string().check(z.regex(/\S/))).check(z.minLength(1))), {}),
  /** The model of a built-in agent, by agent name. */
  models: z._default(dictionary(z.string()), {}),
  /** Variables that agents do not inherit. */
  withheldVariables: z._default(z.array(z.string()), []),
  /** A program and its arguments. It is told when a run needs a person, fails or finishes. */
  notify: z._default(z.array(z.string()), []),
  /** How long an agent's request for permission waits for an answer. */
  permissionTimeoutSeconds: z._default(z.number().check(z.positive()), 600),
  /** Shell commands that agents may run unasked, by project folder. */
  allowedCommands: z._default(dictionary(z.array(z.string())), {}),
});
type Stored = z.infer<typeof storedSchema>;

/** The user's own choices for one project. They never go into `config.yml`, which Crewplane must still read. */
export interface Preferences {
  defaultAgent?: string;
  agentPaths: Record<string, string>;
  acpAgents: Record<string, string[]>;
  models: Record<string, string>;
  withheldVariables: string[];
  notify: string[];
  permissionTimeoutSeconds: number;
  allowedCommands: string[];
}

export function preferencesFile(): string {
  const folder = process.env.XDG_CONFIG_HOME || process.env.APPDATA || path.join(homedir(), '.config');
  return path.join(folder, 'crewdeck', 'settings.json');
}

function readStored(): Stored {
  const file = preferencesFile();
  const { value } = Json.parse(readIfPresent(file)?.trim() || '{}');
  const { data, success, error } = z.safeParse(storedSchema, value);
  if (success) return data;
  const key = error.issues[0]?.path.join('.');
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
    acpAgents: { ...stored.acpAgents, ...overrides.acpAgents },
    models: { ...stored.models, ...overrides.models },
    withheldVariables: stored.withheldVariables,
    notify: stored.notify,
    permissionTimeoutSeconds: stored.permissionTimeoutSeconds,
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
