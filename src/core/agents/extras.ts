import * as path from 'node:path';
import { UserError } from '../errors';
import { readUserText } from '../files';
import type { Masker } from '../secrets';
import { fenced } from '../text';
import { refusal } from './adapters/shared';
import { usesOwnArguments } from './command-line';
import { MOST_READ_BYTES, statsOf } from './named-files';
import { isCli } from './registry';
import type { Agent, Ask } from './types';

function inlined(file: string, { name }: Agent): string {
  try {
    return fenced(path.basename(file), readUserText(file, MOST_READ_BYTES));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    throw refusal(
      `Agent '${name}' can be given ${file} only as text of up to 1 MB. Leave it out, or choose another agent.`,
    );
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
  const notes = others.map((file) =>
    canRead ? `Read this attached file: ${file}` : masker.mask(inlined(file, agent)),
  );
  return { ...ask, prompt: [ask.prompt, ...notes].join('\n\n'), attachments: taken, mcp: servers };
}
