import { UserError } from '../errors';
import { isInside, readUserText } from '../files';
import type { Masker } from '../secrets';
import { fenced } from '../text';
import { refusal } from './adapters/shared';
import { usesOwnArguments } from './command-line';
import { statsOf } from './named-files';
import { isCli } from './registry';
import type { Agent, Ask } from './types';

const MOST_INLINED_BYTES = 256 * 1024;

/** Undefined for a file that is large, or is not text. */
function textOf(file: string): string | undefined {
  try {
    return readUserText(file, MOST_INLINED_BYTES);
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

/**
 * The request with only those attachments and servers that its adapter passes on by itself. Of other files, an agent
 * that can read is told the paths, and one that cannot gets the text. What cannot reach the agent fails the call.
 */
export function withExtras(agent: Agent, ask: Ask, masker: Masker): Ask {
  const { adapter } = agent;
  const { attachments = [], mcp = [] } = ask;
  const isOwn = !isCli(adapter) || usesOwnArguments(agent, ask.access);
  // An editing call has all of the user's servers anyway.
  const servers = ask.access === 'edit' && adapter.hasTools ? [] : mcp;
  if (servers.length && !(isOwn && adapter.takesMcp))
    throw refusal(`Agent '${agent.name}' cannot be given MCP servers. Leave out 'mcp', or choose another agent.`);
  const missing = attachments.find((file) => !statsOf(file)?.isFile());
  if (missing) throw refusal(`The attachment ${missing} is not a file.`);

  const taken = attachments.filter((file) => isOwn && adapter.takesAttachment?.(file));
  const others = attachments.filter((file) => !taken.includes(file));
  const canRead = adapter.hasTools && ask.explore;
  const notes = others.map((file) => {
    // Most CLIs refuse to read outside their folder.
    const text = canRead && isInside(ask.cwd, file) ? undefined : textOf(file);
    if (text !== undefined) return masker.mask(fenced(`Attached: ${file}`, text));
    if (canRead) return `Read this attached file: ${file}`;
    throw refusal(
      `Agent '${agent.name}' can be given ${file} only if it is text of up to 256 kB. Leave it out, or choose another agent.`,
    );
  });
  return { ...ask, prompt: [ask.prompt, ...notes].join('\n\n'), attachments: taken, mcp: servers };
}
