import { Socket } from 'node:net';
import { execa } from 'execa';

/** Has `file` written at the moment when this thread dies, unless the result is called first. Not on Windows. */
export function markTimeOfDeath(file: string): () => void {
  if (process.platform === 'win32') return () => undefined;
  const shell = execa('/bin/sh', ['-c', 'read -r _ || echo > "$0"', file], {
    cwd: '/',
    detached: true,
    reject: false,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  shell.unref();
  if (shell.stdin instanceof Socket) shell.stdin.unref();
  return () => void shell.stdin.end('\n');
}
