import { existsSync } from 'node:fs';
import * as path from 'node:path';
import { writeNew } from '../core/files';
import { loadUserCommands, renderUserCommand, type UserCommand } from '../core/plan/user-commands';
import { projectPath } from '../core/project';
import { didYouMean } from '../core/text';
import { currentProject } from './locate';
import type { AskOptions } from './options';
import { answer, EXIT, nearby, say, UsageError } from './terminal';

const SAMPLE = `---
description: Plan the fixes that a file needs
vars: [file, focus]
plan: true
---
Review $file for bugs, and plan their fixes. $focus
`;

function load(reserved: readonly string[]): UserCommand[] {
  const { commands, warnings } = loadUserCommands(currentProject(), reserved);
  for (const warning of warnings) say(warning, 'yellow');
  return commands;
}

export function listUserCommands(reserved: readonly string[]): number {
  const commands = load(reserved);
  for (const { name, description, agent, file } of commands)
    answer(`${name.padEnd(16)} ${[description, agent, nearby(file)].filter(Boolean).join(' · ')}`);
  if (!commands.length) say("You have no commands yet. 'crewdeck commands init' writes a sample.");
  return EXIT.done;
}

export function writeSampleCommand(): number {
  const file = path.join(projectPath(currentProject(), 'commands'), 'review.md');
  if (existsSync(file)) say(`${nearby(file)} is already there. Nothing was changed.`);
  else {
    writeNew(file, SAMPLE);
    answer(`Wrote ${nearby(file)}`);
  }
  return EXIT.done;
}

export function findUserCommand(name: string, reserved: readonly string[]): UserCommand {
  const commands = load(reserved);
  const command = commands.find((each) => each.name === name);
  if (command) return command;
  const names = [...reserved, ...commands.map((each) => each.name)];
  throw new UsageError(`Unknown command '${name}'. ${didYouMean(name, names, "See 'crewdeck --help'.")}`);
}

export async function runUserCommand(
  command: UserCommand,
  args: readonly string[],
  options: AskOptions,
): Promise<number> {
  if (options.prompt !== undefined)
    throw new UsageError(`'${command.name}' has its own prompt. Give it arguments instead of --prompt.`);
  const { agent, effort, plan } = command;
  return (await import('./ask')).ask([renderUserCommand(command, args)], { agent, effort, plan, ...options });
}
