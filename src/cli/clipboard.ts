import type { Agents } from '../core/agents/registry';
import { UserError } from '../core/errors';
import { LIMITS, megabytes } from '../core/limits';
import { findProgram } from '../core/process/find';
import { captureProgram, describeEnding } from '../core/process/run';

const POWERSHELL = ['-NoProfile', '-Command', '[Console]::OutputEncoding = [Text.Encoding]::UTF8; Get-Clipboard -Raw'];
const TOOLS: Record<string, string[]> = {
  pbpaste: [],
  'wl-paste': ['--no-newline'],
  xclip: ['-selection', 'clipboard', '-o'],
  xsel: ['--clipboard', '--output'],
  // With the extension, WSL finds it too.
  'powershell.exe': POWERSHELL,
};

/** A tool that fails leaves the turn to the next: wl-paste is often installed where there is no Wayland. */
export async function readClipboard(agents: Agents, signal: AbortSignal): Promise<string> {
  const environment = agents.environmentOf();
  const failures: string[] = [];
  for (const [name, args] of Object.entries(TOOLS)) {
    const program = findProgram(name, agents.root, environment);
    if (!program) continue;
    const { ending, stdout, stderr, cut } = await captureProgram(
      { command: [program.file, ...args], cwd: agents.root, environment, signal },
      LIMITS.includeBytes,
      true,
    );
    signal.throwIfAborted();
    if (cut) throw new UserError(`The clipboard is above the limit of ${megabytes(LIMITS.includeBytes)} for context.`);
    if (ending.kind === 'exit' && ending.code === 0) return stdout;
    failures.push(`${name}: ${/\S.*/.exec(stderr)?.[0] ?? describeEnding(ending)}`);
  }
  throw new UserError(
    failures.length
      ? `The clipboard cannot be read. ${failures.join('; ')}`
      : `--paste needs a clipboard tool. Install one of: ${Object.keys(TOOLS).join(', ')}.`,
  );
}
