import type { CliAdapter } from '../types';
import { isMedia } from './media';

/** Any program that speaks the Agent Client Protocol. `command` starts it. */
export function acpAdapter(name: string, [program = '', ...args]: readonly string[]): CliAdapter & { speaksAcp: true } {
  return {
    speaksAcp: true,
    title: `${name}, over ACP`,
    program,
    // The protocol lets an agent ask before it writes, and does not make it.
    guarded: false,
    hasTools: true,
    takesEffort: true,
    takesAttachment: isMedia,
    cumulativeUsage: true,
    launch: () => ({ args }),
    decode: (message) => message.text('jsonrpc') === '2.0',
    dialogue: async (ask, reply) => (await import('./acp-client')).acpDialogue(ask, reply),
  };
}
