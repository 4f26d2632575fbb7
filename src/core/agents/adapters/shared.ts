import { copyFileSync, mkdirSync } from 'node:fs';
import * as path from 'node:path';
import { UserError } from '../../errors';
import type { Json } from '../../json';
import { isCompletePlan } from '../../plan-format/prompt';
import { clip, didYouMean } from '../../text';
import type { Ask, Reply } from '../types';

const PATH_KEYS = ['file_path', 'filePath', 'path', 'notebook_path'];
const EDITING_TOOL = /^(write|edit|multiedit|notebookedit|write_file|replace|create|patch)$/i;
const PATCHED_FILE = /^\*{3} (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm;

/** A flag with its value, where there is one. */
export function option(flag: string, value: string | number | undefined): string[] {
  return value === undefined || value === '' ? [] : [flag, String(value)];
}

export function isImage(file: string): boolean {
  return /\.(png|jpe?g|gif|webp)$/i.test(file);
}

export function isImageOrPdf(file: string): boolean {
  return isImage(file) || /\.pdf$/i.test(file);
}

/** Copies a file into the call's own folder of attachments, which a CLI can be let into without seeing more. */
export function copyToAttach({ scratch }: Ask, file: string, index: number): string {
  const copy = path.join(scratch('attached'), `${index + 1}-${path.basename(file).replace(/[^\w.-]/g, '_')}`);
  mkdirSync(path.dirname(copy), { recursive: true });
  copyFileSync(file, copy);
  return copy;
}

/**
 * A background task that ends starts one more turn. That may be a mere remark, or the conclusion that was waiting
 * for the task, so both are kept. Only a plan says where it ends.
 */
export function withLaterTurn(answer: string, later: string): string {
  return isCompletePlan(answer) && !isCompletePlan(later) ? answer : [answer, later].filter(Boolean).join('\n\n');
}

/** Why a call is not made. */
export function refusal(message: string): UserError {
  return new UserError(message, 'model_or_config_error');
}

/** The MCP servers that a call names. Each must be among the user's `own`, which are set up in `where`. */
export function namedServers({ mcp = [] }: Ask, own: readonly string[], where: string): readonly string[] {
  const unknown = mcp.find((name) => !own.includes(name));
  if (unknown === undefined) return mcp;
  const hint = didYouMean(unknown, own, own.length ? `Choose from: ${own.join(', ')}.` : 'Add it there.');
  throw refusal(`No MCP server '${unknown}' is switched on in ${where}. ${hint}`);
}

export const CUT_OFF: Reply['error'] = {
  message: "The answer hit the model's output limit, so it is not whole.",
  code: 'provider_output_limit_exceeded',
};

/** A leading slash would be taken for one of the CLI's own commands. */
export function notACommand(prompt: string): string {
  return prompt.replace(/^\s*\//, 'Request:\n$&');
}

function firstText(input: Json, keys: string[]): string {
  return keys.map((key) => input.text(key)).find(Boolean) ?? '';
}

function detailOf(input: Json): string {
  return clip(firstText(input, ['command', 'pattern', ...PATH_KEYS, 'dir_path', 'url', 'query', 'description']), 500);
}

export function toolStarted(reply: Reply, id: string, name: string, input: Json): void {
  reply.refusals = [];
  reply.tools.set(id, { name, input });
  reply.emit({ type: 'tool', name, detail: detailOf(input) });
}

/** `ruleFor` turns a denied command into what the user has to allow, for a CLI that takes no exact commands. */
export function toolEnded(
  reply: Reply,
  id: string,
  outcome: 'done' | 'failed' | 'denied',
  ruleFor = (command: string): string => command,
): void {
  const tool = reply.tools.get(id);
  if (!tool) return;
  reply.tools.delete(id);
  const file = firstText(tool.input, PATH_KEYS);
  if (outcome === 'done' && file && EDITING_TOOL.test(tool.name)) reply.edited.add(file);
  if (outcome === 'done' && tool.name === 'apply_patch') {
    const patch = [tool.input.value, ...tool.input.entries().map(([, { value }]) => value)].filter(
      (each) => typeof each === 'string',
    );
    for (const [, name = ''] of patch.join('\n').matchAll(PATCHED_FILE)) reply.edited.add(name.trim());
  }
  if (outcome === 'denied')
    reply.emit({
      type: 'denied',
      name: tool.name,
      detail: detailOf(tool.input),
      command: ruleFor(tool.input.text('command')) || undefined,
    });
}

export function emitText(reply: Reply, type: 'text' | 'reasoning' | 'notice', text: string): void {
  if (!text) return;
  if (type !== 'notice') reply.refusals = [];
  reply.emit({ type, text });
}

/** For an error that the CLI is about to retry. */
export function noteRetry(reply: Reply, status: number | undefined, message: string): void {
  if (status === 401) reply.refusals.push(message);
  else reply.emit({ type: 'retry', text: `Retrying: ${message}` });
}
