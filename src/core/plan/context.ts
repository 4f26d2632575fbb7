import { statSync } from 'node:fs';
import * as path from 'node:path';
import { isMedia } from '../agents/adapters/media';
import type { Project } from '../agents/open-project';
import { UserError } from '../errors';
import { isInside, NotText, posixRelative, readUserText, realPath, unlessMissing } from '../files';
import { LIMITS, megabytes } from '../limits';
import type { ContextBlock } from '../plan-format/prompt';
import { captureProgram, describeExit } from '../process/run';
import { readClipboard } from './clipboard';
import { GIT_LABELS, type GitView, readGitView } from './git-context';
import { maskBlock } from './mask';

/** Something to send along with a request. `text` on a file is its unsaved buffer. */
export type ContextSource =
  | { kind: 'selection'; file: string; firstLine: number; lastLine: number; text: string }
  /** With `attach`, as for an image or a PDF, it need not be text. */
  | { kind: 'file'; file: string; text?: string; attach?: boolean }
  | { kind: 'mcp'; name: string }
  | { kind: 'git'; view: GitView }
  | { kind: 'command'; command: string; cwd?: string }
  | { kind: 'clipboard' }
  | { kind: 'text'; label: string; text: string };

export interface Context {
  blocks: (ContextBlock & { bytes: number; masked: string[] })[];
  /** The files in which secrets were masked. */
  masked: string[];
}

function shown(root: string, file: string): string {
  return path.isAbsolute(file) && isInside(root, realPath(file)) ? posixRelative(root, realPath(file)) || '.' : file;
}

/** A command that fails is context like any other: it is how people ask about a failing test. */
async function runForContext(
  project: Project,
  command: string,
  cwd: string,
  signal: AbortSignal | undefined,
): Promise<string> {
  const { exit, stdout, stderr, cut } = await captureProgram(
    { command, cwd, environment: project.agents.environmentOf(), signal },
    LIMITS.includeBytes,
    true,
  );
  signal?.throwIfAborted();
  if (cut)
    throw new UserError(`'${command}' printed more than the limit of ${megabytes(LIMITS.includeBytes)} for context.`);
  const passed = exit.kind === 'exit' && exit.code === 0;
  return [stdout.trimEnd(), stderr.trim() && `[stderr]\n${stderr.trimEnd()}`, !passed && `[${describeExit(exit)}]`]
    .filter(Boolean)
    .join('\n');
}

async function read(project: Project, source: ContextSource, signal: AbortSignal | undefined): Promise<ContextBlock> {
  const { root } = project;
  switch (source.kind) {
    case 'selection': {
      const lines =
        source.firstLine === source.lastLine
          ? `line ${source.firstLine}`
          : `lines ${source.firstLine}-${source.lastLine}`;
      return { label: `selection: ${shown(root, source.file)} (${lines})`, text: source.text };
    }
    case 'file': {
      const name = shown(root, source.file);
      if (source.text === undefined && unlessMissing(() => statSync(source.file))?.isDirectory())
        return { label: `folder: ${name}`, text: `The request is about the files in ${name}/.` };
      try {
        return { label: `file: ${name}`, text: source.text ?? readUserText(source.file, LIMITS.includeBytes, name) };
      } catch (error) {
        if (!(error instanceof NotText && (source.attach || isMedia(source.file)))) throw error;
        return {
          label: `attached: ${name}`,
          text: 'This file goes with the prompt.',
          attachment: path.resolve(source.file),
        };
      }
    }
    case 'mcp':
      return { label: `MCP server: ${source.name}`, text: 'You may use its tools.', mcp: source.name };
    case 'git':
      return { label: GIT_LABELS[source.view], text: await readGitView(root, source.view) };
    case 'command':
      return {
        label: `$ ${source.command}`,
        text: await runForContext(project, source.command, source.cwd ?? root, signal),
      };
    case 'clipboard':
      return { label: 'clipboard', text: await readClipboard(project, signal) };
    case 'text':
      return source;
  }
}

/** Context is never cut: past the limit it is refused. If `signal` ends a command, its reason is thrown. */
export async function gatherContext(
  project: Project,
  sources: readonly ContextSource[],
  signal?: AbortSignal,
): Promise<Context> {
  const raw: ContextBlock[] = [];
  let total = 0;
  for (const source of sources) {
    const block = await read(project, source, signal);
    total += Buffer.byteLength(block.text);
    if (total > LIMITS.includeBytes)
      throw new UserError(
        `With '${block.label}' the context is ${megabytes(total)}; the limit is ${megabytes(LIMITS.includeBytes)}. Leave something out.`,
      );
    raw.push(block);
  }
  const blocks: Context['blocks'] = [];
  for (const each of raw) {
    const { block, files } = maskBlock(each, project.masker);
    const bytes = each.attachment ? statSync(each.attachment).size : Buffer.byteLength(block.text);
    blocks.push({ ...each, ...block, bytes, masked: files });
  }
  return { blocks, masked: [...new Set(blocks.flatMap((block) => block.masked))] };
}
