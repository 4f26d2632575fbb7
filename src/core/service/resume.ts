import { randomUUID } from 'node:crypto';
import type { ProjectRef } from '../agents/open-project';
import { UserError } from '../errors';
import { holdsName, runningRuns } from '../records/history';
import { appendEvent } from '../records/journal';
import type { RunFolder } from '../records/layout';
import { lockRun, ownerOf } from '../records/lock';
import { RunRecord } from '../records/record';
import type { RunState } from '../records/state';
import { maskedAmendment } from '../run/open-run';
import { previewRun } from '../run/reuse/preview';
import { InvalidFile } from '../syntax/problems';
import { wait } from '../wait';
import { requireFreeName } from './choose-run';
import type { Client, RunOutcome } from './client';
import { requireIdle } from './control';
import { noteMasker } from './masker';
import { orderForResume, type Resumption, requireNoEditorModel, requireResumable } from './order';
import { Owner } from './owner';

const POLL_SECONDS = 0.025;

/** Lets `first` start the run, attends to its pauses, and gives up the lock however that ends. */
export async function seeThrough(
  ref: ProjectRef,
  { root, key }: RunFolder,
  owner: Owner,
  client: Client,
  first: () => Promise<RunState | undefined>,
): Promise<RunOutcome> {
  let state: RunState | undefined;
  try {
    state = await first();
    state &&= await owner.attend(state);
  } finally {
    await owner.release();
  }
  if (!state) return { kind: 'called off' };
  // Whoever answered just now still saw an owner, and so left it to us to go on.
  const now = state.status === 'paused' && !client.signal.aborted ? RunRecord.open(root, key)?.state : undefined;
  if (now?.status === 'paused' && owner.hasNewAnswer(now)) return resumeHere(ref, key, { afterAnswer: true }, client);
  return { kind: 'ran', run: { root, key }, state };
}

/** A mistake in the steering is better told to the person who made it than to the owner. */
async function tryOut(ref: ProjectRef, record: RunRecord, resumption: Resumption): Promise<void> {
  try {
    const { loaded, basis } = orderForResume(ref, record, resumption, 'ignore');
    if (record.state.background) requireNoEditorModel(loaded);
    await previewRun(loaded, basis);
  } catch (error) {
    // The workflow may need variables that only its owner has.
    if (!(error instanceof InvalidFile)) throw error;
  }
}

/** Asks a paused run's owner to go on with it. Says whether it has; otherwise the run has no owner, or `signal` aborted. */
async function askOwner(
  ref: ProjectRef,
  record: RunRecord,
  resumption: Resumption,
  signal: AbortSignal,
): Promise<boolean> {
  const { amendment = {}, afterAnswer } = resumption;
  const isPlain = !amendment.steering && !Object.keys(amendment.budget ?? {}).length;
  const { lastStartedAt } = record.state;
  if (!afterAnswer) requireIdle(record);
  let ticket: string | undefined;
  for (; !signal.aborted; await wait(POLL_SECONDS, signal)) {
    const isOwned = ownerOf(record.folder) !== undefined;
    const { state } = record.refresh();
    if (state.lastStartedAt !== lastStartedAt) {
      if (isPlain || (ticket && state.ticket === ticket)) return true;
      throw new UserError(
        `Run ${state.id} went on meanwhile, without this change. Look at it, and try again.`,
        'owned',
      );
    }
    // An owner finds an answer by itself.
    if (!isOwned || afterAnswer) return isOwned;
    // Any other owner is about to let go of the run, or to start it.
    if (state.status !== 'paused' || ticket) continue;
    if (amendment.steering) await tryOut(ref, record, resumption);
    ticket = randomUUID();
    appendEvent(record, {
      event_type: 'resume_requested',
      ticket,
      amendment: maskedAmendment(amendment, noteMasker(record)),
    });
  }
  return false;
}

function isComplete({ status, stages, changeSets }: RunState): boolean {
  const isOutdated = [...stages.values()].some(({ outdated }) => outdated);
  return status === 'succeeded' && !isOutdated && ![...changeSets.values()].some(({ undone }) => undone?.length);
}

/** Whether `other` does the same work, as a retry of the run or for the same request. */
function isTwin(other: RunRecord, record: RunRecord): boolean {
  const asked = ({ brief: { workflow, name, branch, config, inputs, mock, plan } }: RunRecord): string =>
    JSON.stringify([workflow, name, branch, config, inputs, !mock, !plan]);
  return other.manifest.retry_of === record.folder.key || asked(other) === asked(record);
}

/** Goes on with a run under its own id: in its owner while that lives, otherwise in this process. */
export async function resumeHere(
  ref: ProjectRef,
  key: string,
  resumption: Resumption,
  client: Client,
): Promise<RunOutcome> {
  const record = RunRecord.get({ root: ref.root, key });
  const { folder, ref: run } = record;
  requireResumable(record);
  if (await askOwner(ref, record, resumption, client.signal)) return { kind: 'elsewhere', run };
  if (client.signal.aborted) return { kind: 'called off' };
  const { status, lastStartedAt, name } = record.state;
  if (!resumption.amendment?.steering && isComplete(record.state))
    return { kind: 'identical', run, state: record.state };
  const twin = runningRuns(ref.root).find((other) => other.folder.key !== key && isTwin(other, record));
  if (twin) requireIdle(twin);
  if (!holdsName(record.state)) requireFreeName(ref.root, name, key);

  const lock = await lockRun(folder).catch((error: unknown) => {
    if (!(error instanceof UserError && error.failureCode === 'owned')) throw error;
  });
  // Another process was quicker, and is the one to ask.
  if (!lock) return resumeHere(ref, key, resumption, client);
  const { state } = record.refresh(true);
  if (state.lastStartedAt !== lastStartedAt || state.status !== status) {
    lock.release();
    throw new UserError(`Run ${folder.id} was resumed or stopped meanwhile. Look at it, and try again.`, 'owned');
  }
  const owner = new Owner(ref, folder, lock, client);
  return seeThrough(ref, folder, owner, client, () => owner.resume(record, resumption));
}
