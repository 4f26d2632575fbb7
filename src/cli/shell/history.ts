import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import * as path from 'node:path';
import { describeError } from '../../core/errors';
import { readIfPresent } from '../../core/files';
import { withoutSecrets } from '../../core/service/prompts';
import { preferencesFile } from '../../core/service/setup';
import { say } from '../terminal';

export const HISTORY_SIZE = 1000;

/** What was typed in this shell and in earlier ones, without its secrets. */
export class History {
  /** Oldest first. */
  readonly lines: string[] = [];
  private readonly file = path.join(path.dirname(preferencesFile()), 'history');
  private isKept = true;

  constructor() {
    this.onDisk(() => {
      const all = (readIfPresent(this.file) ?? '').split('\n').filter(Boolean);
      this.lines.push(...all.slice(-HISTORY_SIZE));
      if (all.length > 2 * HISTORY_SIZE) writeFileSync(this.file, `${this.lines.join('\n')}\n`);
    });
  }

  add(root: string, typed: string): void {
    const line = withoutSecrets(root, typed).replaceAll('\n', ' ');
    if (line === this.lines.at(-1)) return;
    this.lines.push(line);
    this.onDisk(() => {
      mkdirSync(path.dirname(this.file), { recursive: true });
      appendFileSync(this.file, `${line}\n`, { mode: 0o600 });
    });
  }

  /** A home folder that cannot be written to is no reason to refuse a turn. */
  private onDisk(work: () => void): void {
    try {
      if (this.isKept) work();
    } catch (error) {
      this.isKept = false;
      say(`The history will not be kept: ${describeError(error)}`, 'yellow');
    }
  }
}
