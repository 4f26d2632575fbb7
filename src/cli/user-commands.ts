import { currentProject } from '../core/service/locate';
import type { UserCommand } from '../core/service/model';
import { commandTurn, loadUserCommands, writeSampleCommand as writeSample } from '../core/service/prompts';
import { didYouMean } from '../core/text';
import type { AskOptions } from './options';
import { answer, EXIT, nearby, say, UsageError } from './terminal';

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
  const { file, wrote } = writeSample(currentProject());
  if (wrote) answer(`Wrote ${nearby(file)}`);
  else say(`${nearby(file)} is already there. Nothing was changed.`);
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
  const { request, ...settings } = commandTurn(command, args, { flags: options });
  return (await import('./ask')).ask([request], { ...options, ...settings });
}
