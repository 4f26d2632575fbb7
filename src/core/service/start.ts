import type { ProjectRef } from '../agents/open-project';
import { UserError } from '../errors';
import { uniqueName } from '../hash';
import { RunFolder } from '../records/layout';
import { lockRun, lockStart, orphanedRuns } from '../records/lock';
import { writeManifest } from '../records/manifest';
import { RunRecord } from '../records/record';
import type { RunRequest } from '../records/request';
import { exportBranches } from '../run/branches';
import { consentForRun } from '../run/consent';
import { type Loaded, loadRun } from '../run/load';
import { reusedStages } from '../run/reuse/decision';
import { identicalRun, type Prepared, prepare } from '../run/reuse/prepare';
import { listSome } from '../text';
import { chooseRun, type StartOptions } from './choose-run';
import { type Client, type RunOutcome, withConsent } from './client';
import { requireIdle } from './control';
import { type Order, orderForNew, requireNoEditorModel } from './order';
import { beginNew, Owner } from './owner';
import { resumeHere, seeThrough } from './resume';

/** Waits until the agents of this workflow's killed runs are gone, so that none works beside its successor. */
async function recoverKilledRuns({ project: { root }, graph }: Loaded): Promise<void> {
  for (const key of orphanedRuns(root).filter((each) => each.startsWith(uniqueName(graph.name)))) {
    const lock = await lockRun(new RunFolder(root, key)).catch((error: unknown) => {
      // Somebody else has resumed it, or is doing the same.
      if (!(error instanceof UserError && error.failureCode === 'owned')) throw error;
    });
    const record = lock && RunRecord.open(root, key);
    try {
      if (record?.isReadable) writeManifest(record.folder, record.refresh(true).state);
    } finally {
      lock?.release();
    }
  }
}

/** Starting over would make the last run's edits a second time, and keeping its stages might be stale. Only the user knows. */
async function refuseToEditTwice({ basis, drift: changed, code }: Prepared): Promise<void> {
  const [last] = basis.sameRequest;
  if (!last || !changed.length || code.killed || basis.keepFinished || basis.steering) return;
  const edits = (await code.editsOf(last)).filter(({ stands }) => stands);
  const are = edits.every(({ mayBeYours }) => mayBeYours) ? 'may still be' : 'are still';
  const files = edits.map(({ path }) => path);
  if (edits.length)
    throw new UserError(
      `Run ${last.folder.id} did not finish. Its edits ${are} here (${listSome(files, 3)}), and the code has changed since (${listSome(changed, 3)}).\nGo on with it: crewdeck resume ${last.folder.id}\nOr run every stage again, on top of those edits, with --force.`,
    );
}

/** Undefined where the user called the run off. */
async function settleResume(prepared: Prepared, { askToResume, onNote }: Client): Promise<Prepared | undefined> {
  const { ifKept, basis, drift: changed, decisions } = prepared;
  const runId = basis.sameRequest[0]?.folder.id;
  if (!askToResume) await refuseToEditTwice(prepared);
  if (!ifKept || !runId) return prepared;
  if (!askToResume) {
    const again = reusedStages(ifKept).filter((id) => decisions.get(id)?.action !== 'reuse');
    onNote?.(
      `Run ${runId} did not finish, and the code has changed since (${listSome(changed, 3)}). To run again: ${listSome(again)}. With --resume, their results would be kept.`,
    );
    return prepared;
  }
  const keeps = await askToResume({ runId, changed, stages: reusedStages(ifKept) });
  if (keeps === undefined) return undefined;
  return keeps ? { ...prepared, decisions: ifKept, basis: { ...basis, keepFinished: true } } : prepared;
}

async function startNew(ref: ProjectRef, order: Order, client: Client, onStarted: () => void): Promise<RunOutcome> {
  const { graph, warnings, request } = order.loaded;
  if (request.branch !== undefined) {
    const { owner, prepared } = await beginNew(ref, order, client);
    return seeThrough(ref, owner.folder, owner, client, () => owner.execute(order, prepared, { onStarted }));
  }
  const unsettled = await prepare(order.loaded, order.basis, false);
  let folder: RunFolder | undefined;
  try {
    const prepared = await settleResume(unsettled, client);
    if (!prepared || client.signal.aborted) return { kind: 'called off' };
    const identical = identicalRun(prepared);
    if (identical) {
      client.onWarnings?.(warnings);
      for (const line of await exportBranches(graph, identical.folder, identical.state)) client.onNote?.(line);
      return { kind: 'identical', run: identical.ref, state: identical.state };
    }
    const [last] = order.basis.sameRequest;
    if (last) requireIdle(RunRecord.get(last.ref));
    folder = RunFolder.create(ref.root, graph.name);
    const owner = new Owner(ref, folder, await lockRun(folder), client);
    return await seeThrough(ref, folder, owner, client, () => owner.execute(order, prepared, { onStarted }));
  } finally {
    if (!folder) await unsettled.checkpoints?.close().catch(() => undefined);
  }
}

/** Starts one run of a workflow in this process, or goes on with the paused run that the request means. */
export async function startHere(
  ref: ProjectRef,
  request: RunRequest,
  options: StartOptions,
  client: Client,
): Promise<RunOutcome> {
  const given = loadRun(ref, request, 'error');
  const { name, branch, workflow, config, inputs, mock, plan } = request;
  const lock = await lockStart(
    ref.root,
    branch ?? name ?? JSON.stringify([workflow, config, inputs ?? {}, !mock, !plan]),
  );
  try {
    await recoverKilledRuns(given);
    const choice = chooseRun(given, options);
    if (choice.kind === 'resume') {
      lock.release();
      return await resumeHere(
        ref,
        choice.record.folder.key,
        { amendment: choice.amendment, rereadsInputs: branch === undefined },
        client,
      );
    }
    if (choice.busy) requireIdle(choice.busy);
    const reload = (): Order => orderForNew(ref, loadRun(ref, request, 'error'), choice, 'error');
    const first = orderForNew(ref, given, choice, 'error');
    if (client.isBackground) requireNoEditorModel(first.loaded);
    const order = await withConsent(client, first, reload, ({ loaded }) => consentForRun(loaded));
    return order ? await startNew(ref, order, client, lock.release) : { kind: 'called off' };
  } finally {
    lock.release();
  }
}
