import * as fs from 'node:fs';
import * as path from 'node:path';
import type { PermissionAnswer } from '../agents/types';
import { UserError } from '../errors';
import { unlessMissing } from '../files';
import { appendEvent } from '../records/journal';
import { RunFolder } from '../records/layout';
import { RunRecord, type RunRef } from '../records/record';
import { type OpenPermission, openPermissions } from '../records/state';
import { whoAnswers } from '../run/approvals/answer-context';
import { wait } from '../wait';

const WATCH_MILLISECONDS = 1000;
/** Long enough for a window to reload. */
const ABSENT_MILLISECONDS = 20_000;
/** How long a window takes to notice a new run. */
const NOTICE_MILLISECONDS = 3000;

const markOf = ({ journal }: RunFolder): string => path.join(path.dirname(journal), 'watched');

/** Tells a background run that a person would see its questions. That holds for some seconds. */
export function markWatched({ root, key }: RunRef): void {
  // A run whose records cannot be written to is only taken to be unwatched.
  fs.writeFile(markOf(new RunFolder(root, key)), '.', () => undefined);
}

/** Marks the run until the function that it gives is called. */
export function watch(run: RunRef): () => void {
  const timer = setInterval(() => markWatched(run), WATCH_MILLISECONDS).unref();
  markWatched(run);
  return () => clearInterval(timer);
}

/** For a background run's owner: whether a window or a terminal is showing the run. */
export function watchers(folder: RunFolder): (signal: AbortSignal) => Promise<boolean> {
  const noticedBy = Date.now() + NOTICE_MILLISECONDS;
  const isWatched = (): boolean =>
    Date.now() - (unlessMissing(() => fs.statSync(markOf(folder)))?.mtimeMs ?? 0) < ABSENT_MILLISECONDS;
  return async (signal) => {
    while (!isWatched() && Date.now() < noticedBy && !signal.aborted) await wait(0.1, signal);
    return isWatched();
  };
}

/** The agent that waits for it goes on at once, in whichever process. */
export async function answerPermission(run: RunRef, id: string, answer: PermissionAnswer): Promise<OpenPermission> {
  const by = (await whoAnswers(run.root)) ?? 'unknown';
  const record = RunRecord.get(run);
  const open = openPermissions(record.state).find((each) => each.id === id);
  if (!open) throw new UserError(`'${id}' is not waiting for an answer. It was answered, or its agent has gone on.`);
  if (answer === 'always' && !open.command) throw new UserError('Only a command can be allowed for good.');
  appendEvent(record, { event_type: 'permission_answered', node_id: open.stage, task_id: open.task, id, answer, by });
  // Of two answers at once the first counts, and the other must not be told that it did.
  const counted = record
    .refresh()
    .state.stages.get(open.stage)
    ?.calls.flatMap(({ permissions = [] }) => permissions)
    .find((each) => each.id === id)?.answer;
  if (counted !== answer) throw new UserError(`'${id}' was already ${counted === 'deny' ? 'denied' : 'allowed'}.`);
  return open;
}
