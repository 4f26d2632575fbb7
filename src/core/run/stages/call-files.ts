import * as path from 'node:path';
import { slug } from '../../text';

export interface Round {
  round: number;
  /** Set only where a stage has several audits. */
  audit?: number;
}

export function auditFolder(stageFolder: string, audit: number | undefined): string {
  return audit === undefined ? stageFolder : path.join(stageFolder, `review-audit-round-${audit}`);
}

export interface CallFiles {
  answer: string;
  prompt: string;
  activity: string;
  log: string;
}

export function callFiles(
  stageFolder: string,
  task: { id: string; agent: string },
  { round, audit }: Round,
): CallFiles {
  const stem = path.join(auditFolder(stageFolder, audit), `${task.id}_round${round}`);
  const log = `${slug(task.id)}${audit === undefined ? '' : `-audit${audit}`}-round${round}.log`;
  return {
    answer: `${stem}.md`,
    prompt: `${stem}.prompt.md`,
    activity: `${stem}.activity.ndjson`,
    log: path.join(stageFolder, 'logs', slug(task.agent), log),
  };
}
