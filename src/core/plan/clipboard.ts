import type { Project } from '../agents/open-project';
import { UserError } from '../errors';
import { LIMITS, megabytes } from '../limits';
import { findProgram } from '../process/find';
import { captureProgram, describeExit } from '../process/run';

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
export async function readClipboard({ root, agents }: Project, signal: AbortSignal | undefined): Promise<string> {
  const environment = agents.environmentOf();
  const failures: string[] = [];
  for (const [name, args] of Object.entries(TOOLS)) {
    const program = findProgram(name, root, environment);
    if (!program) continue;
    const { exit, stdout, stderr, cut } = await captureProgram(
      { command: [program.file, ...args], cwd: root, environment, signal },
      LIMITS.includeBytes,
      true,
    );
    signal?.throwIfAborted();
    if (cut) throw new UserError(`The clipboard is above the limit of ${megabytes(LIMITS.includeBytes)} for context.`);
    if (exit.kind === 'exit' && exit.code === 0) return stdout;
    failures.push(`${name}: ${/\S.*/.exec(stderr)?.[0] ?? describeExit(exit)}`);
  }
  throw new UserError(
    failures.length
      ? `The clipboard cannot be read. ${failures.join('; ')}`
      : `--paste needs a clipboard tool. Install one of: ${Object.keys(TOOLS).join(', ')}.`,
  );
}
