import { Socket } from 'node:net';
import { execa } from 'execa';

const SCRIPT = `
while read -r line; do last=$line; done
[ -z "$last" ] || printf %s "$last" > "$0"`;

export interface DeathNote {
  /** `text` is one line. */
  update(text: string): void;
  withdraw(): void;
}

/** Has a small shell write the note's latest text to `file` at the moment when this thread dies. Not on Windows. */
export function openDeathNote(file: string): DeathNote | undefined {
  if (process.platform === 'win32') return undefined;
  const shell = execa('/bin/sh', ['-c', SCRIPT, file], {
    cwd: '/',
    detached: true,
    reject: false,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  shell.unref();
  if (shell.stdin instanceof Socket) shell.stdin.unref();
  return { update: (text) => void shell.stdin.write(`${text}\n`), withdraw: () => void shell.stdin.end('\n') };
}
