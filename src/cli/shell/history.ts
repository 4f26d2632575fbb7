import { appendFileSync, mkdirSync } from 'node:fs';
import * as path from 'node:path';
import { readIfPresent } from '../../core/files';
import { preferencesFile } from '../../core/preferences';

export const HISTORY_SIZE = 1000;

function historyFile(): string {
  return path.join(path.dirname(preferencesFile()), 'history');
}

/** Oldest first. */
export function readHistory(): string[] {
  return (readIfPresent(historyFile()) ?? '').split('\n').filter(Boolean).slice(-HISTORY_SIZE);
}

export function addToHistory(line: string): void {
  mkdirSync(path.dirname(historyFile()), { recursive: true });
  appendFileSync(historyFile(), `${line}\n`, { mode: 0o600 });
}
