import { existsSync } from 'node:fs';
import * as path from 'node:path';
import type { Project } from '../agents/open-project';
import { loadConfig } from '../config/config';
import { maskerFor } from '../config/masker';
import { readPreferences } from '../config/preferences';
import { UserError } from '../errors';
import { writeNew } from '../files';
import { renderUserCommand, type UserCommand } from '../plan/user-commands';
import { asPlanPrompt, type ContextBlock, PLAN_MARK, withContext } from '../plan-format/prompt';
import { projectPath } from '../project';
import { Problems } from '../syntax/problems';

// From what a person typed to what an agent is asked.

export { openProject } from '../agents/open-project';
export { gatherContext } from '../plan/context';
export { Conversation } from '../plan/conversation';
export { loadUserCommands } from '../plan/user-commands';
export { withContext } from '../plan-format/prompt';

export const EFFORTS = ['minimal', 'low', 'medium', 'high', 'xhigh', 'max'];

const SAMPLE_COMMAND = `---
description: Plan the fixes that a file needs
vars: [file, focus]
plan: true
---
Review $file for bugs, and plan their fixes. $focus
`;

export interface TurnSettings {
  agent?: string;
  effort?: string;
  plan?: boolean;
}

export function checkEffort(effort: string): string {
  if (!EFFORTS.includes(effort.toLowerCase()))
    throw new UserError(`'${effort}' is no effort level. Use one of: ${EFFORTS.join(', ')}.`, 'bad_usage');
  return effort.toLowerCase();
}

/** The agent that the user means, if they have named one anywhere. */
export function wantedAgent({ root }: { root: string }, given?: string): string | undefined {
  return given || process.env.CREWDECK_AGENT || readPreferences(root).defaultAgent;
}

/** A prompt that asks only for a plan is not trusted to hold the agent back by itself. */
export function isPlanTurn({
  plan,
  request,
  context = [],
}: {
  plan?: boolean;
  request: string;
  context?: readonly ContextBlock[];
}): boolean {
  return Boolean(plan) || withContext(request, context).startsWith(PLAN_MARK);
}

/** The turn that one of the user's own commands stands for. Flags win over the command, and that over `defaults`. */
export function commandTurn(
  command: UserCommand,
  args: readonly string[],
  { flags = {}, defaults = {} }: { flags?: TurnSettings; defaults?: TurnSettings } = {},
): TurnSettings & { request: string; plan: boolean } {
  const request = renderUserCommand(command, args);
  const effort = flags.effort || command.effort || defaults.effort;
  return {
    request,
    agent: flags.agent || command.agent || defaults.agent,
    effort: effort && checkEffort(effort),
    plan: isPlanTurn({ plan: flags.plan || command.plan || defaults.plan, request }),
  };
}

/** Overwrites nothing. */
export function writeSampleCommand(root: string): { file: string; wrote: boolean } {
  const file = path.join(projectPath(root, 'commands'), 'review.md');
  const wrote = !existsSync(file);
  if (wrote) writeNew(file, SAMPLE_COMMAND);
  return { file, wrote };
}

/** The prompt as it would be sent, with secrets masked. */
export function shownPrompt({ masker }: Project, prompt: string, plan: boolean, explore: boolean): string {
  return masker.mask(plan ? asPlanPrompt(prompt, explore) : prompt);
}

/** It works in a project whose config is broken, too. */
export function withoutSecrets(root: string, text: string): string {
  return maskerFor(loadConfig(root, new Problems())).mask(text);
}
