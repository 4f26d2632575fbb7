import { loadUserCommands, renderUserCommand, type UserCommand } from '../core/plan/user-commands';
import { nearest } from '../core/text';
import { type AskOptions, ask } from './ask';
import { currentProject } from './locate';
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
  if (!commands.length) say('You have no commands yet. Each Markdown file in .crewplane/commands/ is one.');
  return EXIT.done;
}

export function runUserCommand(
  name: string,
  args: readonly string[],
  options: AskOptions,
  reserved: readonly string[],
): Promise<number> {
  const commands = load(reserved);
  const command = commands.find((each) => each.name === name);
  if (!command) {
    const meant = nearest(name, [...reserved, ...commands.map((each) => each.name)]);
    throw new UsageError(`Unknown command '${name}'. ${meant ? `Did you mean '${meant}'?` : "See 'crewdeck --help'."}`);
  }
  return ask([renderUserCommand(command, args)], {
    agent: command.agent,
    effort: command.effort,
    plan: command.plan,
    ...options,
  });
}
