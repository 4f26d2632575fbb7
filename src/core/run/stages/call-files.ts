import * as fs from 'node:fs';
import * as path from 'node:path';
import type { AgentEvent } from '../../agents/types';
import { append } from '../../files';
import { slug } from '../../text';

export interface Round {
  round: number;
  /** Set only where a stage has several audits. */
  audit?: number;
}

export function auditFolder(stageFolder: string, audit: number | undefined): string {
  return audit === undefined ? stageFolder : path.join(stageFolder, `review-audit-round-${audit}`);
}

/** The files of one call. Its answer is written as it comes, so a view can follow it and a failure keeps it. */
export class CallFiles {
  readonly output: string;
  readonly prompt: string;
  readonly activity: string;
  readonly log: string;
  private readonly descriptors: { output?: number; activity?: number } = {};
  private streamed = 0;

  constructor(stageFolder: string, task: { id: string; agent: string }, { round, audit }: Round) {
    const stem = path.join(auditFolder(stageFolder, audit), `${task.id}_round${round}`);
    this.output = `${stem}.md`;
    this.prompt = `${stem}.prompt.md`;
    this.activity = `${stem}.activity.ndjson`;
    this.log = path.join(
      stageFolder,
      'logs',
      slug(task.agent),
      `${slug(task.id)}${audit === undefined ? '' : `-audit${audit}`}-round${round}.log`,
    );
  }

  start(prompt: string): void {
    fs.mkdirSync(path.dirname(this.output), { recursive: true });
    fs.writeFileSync(this.prompt, prompt);
  }

  write(event: AgentEvent): void {
    const file = event.type === 'text' ? 'output' : 'activity';
    this.descriptors[file] ??= fs.openSync(this[file], file === 'output' ? 'w' : 'a');
    append(this.descriptors[file], event.type === 'text' ? event.text : `${JSON.stringify(event)}\n`);
    if (event.type === 'text') this.streamed += event.text.length;
  }

  /** Also between the attempts of one call. */
  close(): void {
    for (const file of ['output', 'activity'] as const) {
      if (this.descriptors[file] !== undefined) fs.closeSync(this.descriptors[file]);
      this.descriptors[file] = undefined;
    }
    this.streamed = 0;
  }

  /** An agent may say more along the way than its final answer. `isStream` spares writing the same again. */
  finish(answer: string, isStream: boolean): void {
    const written = isStream && this.streamed === answer.length && answer !== '';
    this.close();
    if (!written) fs.writeFileSync(this.output, answer);
  }
}
