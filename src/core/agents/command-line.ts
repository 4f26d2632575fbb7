import { tmpdir } from 'node:os';
import * as path from 'node:path';
import { UserError } from '../errors';
import { type Environment, type FoundProgram, isBatchFile, pathKey, unwrapShim } from '../process/find';
import { captureProgram } from '../process/run';
import { generic } from './adapters/plain';
import { option } from './adapters/shared';
import { standIn } from './adapters/stand-in';
import { isCli, runsOwnProgram, unwrapEnv } from './registry';
import type { Agent, Ask, CliAdapter, Launch } from './types';

/** What one argument may hold: Linux caps each, Windows the whole line. */
const MOST_ARGUMENT_BYTES = { linux: 131_071, win32: 32_000 }[process.platform as string] ?? 900_000;

/** The built-in arguments apply to built-in agents, and to every read-only call that flags can guard. */
export function usesOwnArguments(agent: Agent, access: Ask['access']): boolean {
  const { adapter, builtIn } = agent;
  const hasFlags = adapter.guarded || (isCli(adapter) && adapter.partlyGuarded === true);
  return builtIn || (access === 'read-only' && hasFlags && runsOwnProgram(agent));
}

/** A config entry's arguments in Crewplane's order. */
function configuredLaunch({ fields }: Agent, adapter: CliAdapter, ask: Ask): Launch {
  const modelFlag = adapter === generic && fields.model_arg !== undefined ? fields.model_arg : '--model';
  const kept = standIn(ask) && adapter.keepRules?.(ask, [...fields.cli_cmd, ...fields.extra_args]);
  return {
    environment: kept?.environment,
    args: [
      ...unwrapEnv(fields.cli_cmd).command.slice(1),
      ...(modelFlag === null ? [] : option(modelFlag, ask.model)),
      ...((ask.effort && adapter.effortArgs?.(ask.effort)) || []),
      ...fields.extra_args,
      ...(kept?.args ?? []),
      ...(adapter.streamArgs?.(ask) ?? []),
      ...(fields.prompt_transport_arg ? [fields.prompt_transport_arg] : []),
      ...(fields.prompt_transport === 'argv' ? [ask.prompt] : []),
    ],
    input: fields.prompt_transport === 'argv' ? '' : undefined,
  };
}

export function withProgramOnPath(environment: Environment, { addToPath }: FoundProgram): Environment {
  const key = pathKey(environment);
  return addToPath
    ? { ...environment, [key]: [environment[key], addToPath].filter(Boolean).join(path.delimiter) }
    : environment;
}

/** Starts the CLI only to ask it something. A wrapper could take the question for a prompt, so it is not asked. */
export async function queryCli(agent: Agent, program: FoundProgram, ask: Ask, args: string[]): Promise<string> {
  if (!runsOwnProgram(agent)) return '';
  const command = [...unwrapShim(program.file), ...args];
  const environment = withProgramOnPath(ask.environment, program);
  const { exit, stdout } = await captureProgram(
    { command, cwd: tmpdir(), environment, signal: ask.signal, timeoutSeconds: 60 },
    100_000,
  );
  return exit.kind === 'exit' && exit.code === 0 ? stdout : '';
}

export async function commandLine(
  agent: Agent,
  adapter: CliAdapter,
  program: FoundProgram,
  given: Ask,
): Promise<{ command: string[]; environment: Environment; input: string }> {
  const prepared = adapter.prepare?.(given);
  const ask = { ...given, prompt: prepared?.input ?? given.prompt };
  const launch = usesOwnArguments(agent, ask.access)
    ? await adapter.launch(ask)
    : configuredLaunch(agent, adapter, ask);
  const input = launch.input ?? ask.prompt;
  const command = [...unwrapShim(program.file), ...launch.args];
  if (input === '' && ask.prompt) {
    const bytes = Buffer.byteLength(ask.prompt);
    const stdinAdvice = agent.builtIn
      ? 'Send less context, or choose another agent.'
      : "Use 'prompt_transport: stdin', or send less context.";
    if (bytes > MOST_ARGUMENT_BYTES)
      throw new UserError(
        `The prompt is too long to pass as an argument: ${bytes} bytes, where this system takes ${MOST_ARGUMENT_BYTES}. ${stdinAdvice}`,
      );
    if (ask.prompt.includes('\0'))
      throw new UserError(`The prompt has a NUL byte, which no argument can hold. ${stdinAdvice}`);
    if (isBatchFile(command[0] ?? ''))
      throw new UserError(
        `${program.file} is a batch file, and cmd.exe would read the prompt as commands. ${stdinAdvice}`,
      );
  }
  return {
    command,
    environment: withProgramOnPath({ ...given.environment, ...prepared?.environment, ...launch.environment }, program),
    input,
  };
}
