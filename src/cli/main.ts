import { Command, CommanderError, Option } from 'commander';
import { version } from '../../package.json';
import { failureFrom } from '../core/errors';
import { BACKGROUND_ARGUMENT, InvalidFile } from '../core/service/model';
import {
  type AskOptions,
  collect,
  count,
  withAskOptions,
  withRunOptions,
  withSteeringOptions,
  withWorkflowOptions,
} from './options';
import { countErrors, printProblems } from './problems';
import { cancelOnInterrupt, EXIT, say } from './terminal';

// Each command loads its code when it is used, so that `validate` does not pay for the engine.
const program = new Command('crewdeck')
  .description('Plan changes and run Markdown workflows with your coding agents.')
  .version(version, '-v, --version')
  .showHelpAfterError("See 'crewdeck --help'.")
  .enablePositionalOptions()
  .exitOverride();

const builtInNames = (): string[] => [...program.commands.map((command) => command.name()), 'help'];

function exitWith<Args extends unknown[]>(
  action: (...args: Args) => Promise<number>,
): (...args: Args) => Promise<void> {
  return async (...args) => {
    process.exitCode = await action(...args);
  };
}

withAskOptions(program.command('plan [prompt...]').description('get a plan, with no file touched')).action(
  exitWith(async (words: string[], options: AskOptions) =>
    (await import('./ask')).ask(words, { ...options, plan: true }),
  ),
);
withAskOptions(
  program
    .command('ask [prompt...]')
    .description('ask an agent, which may edit files; undo takes that back')
    .option('--plan', 'the same as crewdeck plan'),
).action(exitWith(async (words: string[], options: AskOptions) => (await import('./ask')).ask(words, options)));
program
  .command('shell')
  .description('talk with an agent, turn by turn')
  .option('--agent <name>', 'the agent to start with')
  .action(exitWith(async (options) => (await import('./shell/main')).shell(options)));

program
  .command('init')
  .description('write a config and starter workflows; overwrites nothing')
  .action(exitWith(async () => (await import('./setup')).init()));
program
  .command('onboarding')
  .description('find your agents, set the default, and switch the starters to it')
  .option('--agent <name>', 'choose without being asked')
  .option('--json', 'print what was found as JSON')
  .action(exitWith(async (options) => (await import('./setup')).onboarding(options)));

withWorkflowOptions(program.command('validate').description('check a workflow and its config')).action(
  exitWith(async (file, options) => (await import('./validate')).validate(file, options)),
);
withRunOptions(program.command('run').description('run a workflow, reusing the stages that still hold')).action(
  exitWith(async (file, options) => (await import('./run')).run(file, options)),
);
withSteeringOptions(
  program
    .command('resume')
    .argument('[run]', 'the run', 'latest')
    .description('go on with a run, under its id and with its own inputs')
    .option('--json', 'print the outcome as JSON'),
).action(exitWith(async (run, options) => (await import('./run')).resume(run, options)));
program
  .command('stop <run>')
  .description('end a running run, or abandon a paused one')
  .action(exitWith(async (run) => (await import('./control')).stopRun(run)));
program
  .command('wait')
  .argument('[run]', 'the run', 'latest')
  .description("wait until a run ends or needs you, and exit with run's code")
  .option('--json', 'print the outcome as JSON')
  .action(exitWith(async (run, options) => (await import('./control')).waitForRun(run, options)));

for (const name of ['approve', 'reject']) {
  const command = program
    .command(`${name} <run> <stage>`)
    .description(`${name} a waiting gate, or an agent's request such as build:1`)
    .option('-m, --message <note>', 'a note, which later stages can read')
    .action(
      exitWith(async (run, stage, options) =>
        (await import('./control')).answerFromCommandLine(run, stage, name === 'approve', options),
      ),
    );
  if (name === 'approve') command.option('--always', "allow the agent's command in this project from now on");
}
program
  .command('diff [run] [stage]')
  .description('show what a run or stage changed; by default the latest run')
  .option('--name-only', 'list only the files')
  .action(exitWith(async (run, stage, options) => (await import('./changes')).diff(run ?? 'latest', stage, options)));
for (const name of ['undo', 'redo']) {
  program
    .command(`${name} [run] [stage]`)
    .description(name === 'undo' ? 'take back what a run or stage changed' : 'reverse an undo')
    .option('--file <path>', 'only this file, by its path from the project root (repeatable)', collect)
    .option('-n, --dry-run', 'only list the files')
    .action(
      exitWith(async (run, stage, options) =>
        (await import('./changes')).undo(run ?? 'latest', stage, name === 'redo', options),
      ),
    );
}
program
  .command('apply <run> [stage]')
  .description("merge a branch's or a worktree's work into the project")
  .action(exitWith(async (run, stage) => (await import('./changes')).apply(run, stage)));
program
  .command('discard <run>')
  .description("remove a run's branch and its checkout")
  .action(exitWith(async (run) => (await import('./changes')).discard(run)));
program
  .command('allow <command>')
  .description('let editing agents run a shell command in this project')
  .action(exitWith(async (command) => (await import('./setup')).allow(command)));

const runs = program
  .command('runs')
  .description("look at runs; RUN is 'latest', a name, a branch, an id, or the start of one");
runs
  .command('list', { isDefault: true })
  .description('list runs, newest first')
  .option('--limit <n>', 'how many; 0 for all', count, 20)
  .option('--json', 'print JSON')
  .action(exitWith(async (options) => (await import('./runs')).listRuns(options)));
runs
  .command('show')
  .argument('[run]', 'the run', 'latest')
  .description("show a run's stages")
  .option('--json', 'print JSON')
  .option('--report', 'print a Markdown report for a pull request')
  .action(exitWith(async (run, options) => (await import('./runs')).showRun(run, options)));
runs
  .command('open')
  .argument('[run]', 'the run', 'latest')
  .description("print a run's folder, and open it")
  .option('--results', 'the folder of its results')
  .action(exitWith(async (run, options) => (await import('./runs')).openRun(run, options)));
runs
  .command('logs')
  .argument('[run]', 'the run', 'latest')
  .description("print the agents' logs")
  .option('--stage <id>', 'only those of this stage')
  .addOption(new Option('--node <id>').hideHelp())
  .option('-f, --follow', 'keep printing until the run ends')
  .action(exitWith(async (run, options) => (await import('./runs')).showLogs(run, options)));

const cleanup = program
  .command('cleanup')
  .description('remove old checkouts or run records; only lists them without --yes');
const cleanupCommand = (name: string, description: string): Command =>
  cleanup
    .command(name)
    .description(description)
    .option('-y, --yes', 'remove them')
    .option('-n, --dry-run', 'only list, even with --yes')
    .option('--older-than <age>', 'such as 90, 30m, 12h or 7d');
cleanupCommand('workspaces', 'remove checkouts, after storing their work')
  .option('-c, --config <file>', 'a config other than .crewplane/config.yml')
  .option('--run <key>', 'only those of this run')
  .option('--successful', 'those of calls that succeeded')
  .option('--failed', 'those of calls that failed')
  .option('--cancelled', 'those of calls that were cancelled')
  .option('--orphans', 'those of runs that were killed')
  .option('--all-projects', "other projects' too")
  .action(exitWith(async (options) => (await import('./cleanup')).cleanWorkspaces(options)));
cleanupCommand('runs', 'remove run records and their checkpoints')
  .option('--keep <n>', 'spare the newest runs of each workflow', count, 5)
  .action(exitWith(async (options) => (await import('./cleanup')).cleanRuns(options)));

const commands = program.command('commands').description('your own Markdown commands');
commands
  .command('list', { isDefault: true })
  .description('list them')
  .action(exitWith(async () => (await import('./user-commands')).listUserCommands(builtInNames())));
commands
  .command('init')
  .description('write a sample, .crewplane/commands/review.md')
  .action(exitWith(async () => (await import('./user-commands')).writeSampleCommand()));

async function addUserCommand(name: string): Promise<void> {
  const { findUserCommand, runUserCommand } = await import('./user-commands');
  const own = findUserCommand(name, builtInNames());
  const command = program.command(name).description(own.description).argument('[args...]', own.vars.join(', '));
  withAskOptions(command.option('--plan', 'in plan mode')).action(
    exitWith((words: string[], options: AskOptions) => runUserCommand(own, words, options)),
  );
}

async function main(): Promise<void> {
  // Crewship spells a switch that is turned off as --quiet=false.
  const args = process.argv
    .slice(2)
    .map((arg) => arg.replace(/^--(quiet|markdown)=false$/, '--no-$1').replace(/^--(quiet|markdown)=true$/, '--$1'));
  const [name] = args;
  if (name === BACKGROUND_ARGUMENT)
    return (await import('../core/service/background-owner')).ownInBackground(cancelOnInterrupt());
  if (name && !name.startsWith('-') && !builtInNames().includes(name)) await addUserCommand(name);
  await program.parseAsync(args, { from: 'user' });
}

// The editor starts us with this. Inherited, it would turn any Electron program that an agent starts into Node.
delete process.env.ELECTRON_RUN_AS_NODE;

// A reader such as `head` may leave early, which must not stop a run halfway.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);

main().catch((error: unknown) => {
  if (error instanceof CommanderError) process.exitCode = error.exitCode ? EXIT.usage : EXIT.done;
  else {
    const { code, message } = failureFrom(error);
    if (error instanceof InvalidFile) printProblems(error.problems);
    say(error instanceof InvalidFile ? `✗ Invalid: ${countErrors(error.problems)}` : `✗ ${message}`, 'red');
    if (process.env.CREWDECK_DEBUG && error instanceof Error) say(error.stack ?? '');
    process.exitCode = code === 'bad_usage' ? EXIT.usage : EXIT.failed;
  }
});
