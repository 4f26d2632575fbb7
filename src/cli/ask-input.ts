import { addAbortSignal } from 'node:stream';
import { UserError } from '../core/errors';
import { readUserText, resolveFrom } from '../core/files';
import { LIMITS, megabytes } from '../core/limits';
import type { Context, ContextBlock, ContextSource, Project } from '../core/service/model';
import { gatherContext } from '../core/service/prompts';
import { listSome } from '../core/text';
import type { AskOptions } from './options';
import { say } from './terminal';

const PATIENCE_MILLISECONDS = 2000;

/** A slow command and a pipe that was left open look alike, and going on without the first would lose its context. */
async function readStdin(signal: AbortSignal): Promise<string> {
  const notice = setTimeout(
    () => say('Waiting for stdin to end. If nothing is to come from there, add </dev/null to the command.', 'yellow'),
    PATIENCE_MILLISECONDS,
  );
  return readToEnd(signal).finally(() => clearTimeout(notice));
}

async function readToEnd(signal: AbortSignal): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of addAbortSignal(signal, process.stdin)) {
    size += chunk.length;
    if (size > LIMITS.includeBytes)
      throw new UserError(`The input on stdin is above the limit of ${megabytes(LIMITS.includeBytes)}.`);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

/** The order is fixed, whatever that of the flags. */
async function sourcesOf(options: AskOptions, signal: AbortSignal): Promise<ContextSource[]> {
  const views = [
    [options.withGitDiff, 'working'],
    [options.withGitStaged, 'staged'],
    [options.withGitBranch, 'branch'],
    [options.withGitStatus, 'status'],
    [options.withGitLog, 'log'],
  ] as const;
  const piped = options.prompt === '@-' || process.stdin.isTTY ? '' : await readStdin(signal);
  return [
    ...(piped ? [{ kind: 'text', label: 'stdin', text: piped } as const] : []),
    ...views.flatMap(([wanted, view]) => (wanted ? [{ kind: 'git', view } as const] : [])),
    ...(options.withFile ?? []).map((file) => ({ kind: 'file', file: resolveFrom('.', file) }) as const),
    ...(options.attach ?? []).map((file) => ({ kind: 'file', file: resolveFrom('.', file), attach: true }) as const),
    ...(options.mcp ?? []).map((name) => ({ kind: 'mcp', name }) as const),
    ...(options.withCmd ?? []).map((command) => ({ kind: 'command', command, cwd: process.cwd() }) as const),
    ...(options.paste ? [{ kind: 'clipboard' } as const] : []),
  ];
}

/** What `-p @…` names. It is scanned and counted like context, since the user did not type it. */
async function promptSource(prompt: string | undefined, signal: AbortSignal): Promise<ContextSource | undefined> {
  if (!prompt || !/^@./.test(prompt)) return undefined;
  const name = prompt.slice(1);
  return name === '-'
    ? { kind: 'text', label: 'stdin', text: await readStdin(signal) }
    : { kind: 'text', label: name, text: readUserText(resolveFrom('.', name), LIMITS.includeBytes, name) };
}

export function reportContext({ masked, blocks }: Context): void {
  if (masked.length) say(`Secrets were masked in: ${listSome(masked, 20)}.`, 'yellow');
  for (const { label, text } of blocks) if (!text.trim()) say(`'${label}' is empty, so it is left out.`, 'dim');
}

/** The request and its context, as the command line gives them. */
export async function readInput(
  project: Project,
  words: readonly string[],
  options: AskOptions,
  signal: AbortSignal,
): Promise<{ request: string; context: ContextBlock[] }> {
  const named = await promptSource(options.prompt, signal);
  const sources = await sourcesOf(options, signal);
  const context = await gatherContext(project, named ? [named, ...sources] : sources, signal);
  reportContext(context);
  const request = named ? context.blocks.shift()?.text : options.prompt;
  return { request: request ?? words.join(' '), context: context.blocks };
}
