import type { ProjectRef } from '../agents/open-project';
import { RunRecord, type RunRef } from '../records/record';
import type { RunRequest } from '../records/request';
import { loadRun } from '../run/load';
import { type Preview, previewRun } from '../run/reuse/preview';
import type { Problem } from '../syntax/problems';
import { chooseRun, completeRequest, type StartOptions } from './choose-run';
import type { Client, RunOutcome } from './client';
import { answerGate, type GateReply } from './control';
import { type Order, orderForNew, orderForResume, type Resumption } from './order';
import { resumeHere } from './resume';
import { startHere } from './start';

export interface ResumeOptions extends Resumption {
  detach?: boolean;
}

/** A workflow with `repeat_force_run_count` is a run for each pass. One that paused may have been any of them. */
async function withLaterPasses(ref: ProjectRef, first: RunOutcome, client: Client): Promise<RunOutcome> {
  for (let outcome = first; ; ) {
    if (outcome.kind !== 'ran' || outcome.state.status !== 'succeeded') return outcome;
    const { request, facts } = outcome.state;
    const pass = (request.pass ?? 1) + 1;
    if (pass > (facts.passes ?? 1)) return outcome;
    outcome = await startHere(ref, { ...request, agents: undefined, only: undefined, pass }, { force: true }, client);
  }
}

/** Runs a workflow to its end, or to a pause at which the client does not wait. */
export async function start(
  ref: ProjectRef,
  given: RunRequest,
  options: StartOptions,
  client: Client,
): Promise<RunOutcome> {
  const request = completeRequest(ref, given);
  if (options.detach)
    return (await import('./background')).inBackground(
      { ref, request, options: { ...options, detach: false } },
      client,
    );
  return withLaterPasses(ref, await startHere(ref, request, options, client), client);
}

/** Goes on with a run under its own id, with its own workflow, config and inputs. */
export async function resume(
  ref: ProjectRef,
  key: string,
  { detach, ...options }: ResumeOptions,
  client: Client,
): Promise<RunOutcome> {
  if (detach) return (await import('./background')).inBackground({ ref, key, options }, client);
  const hadFinished = RunRecord.get({ root: ref.root, key }).header.status === 'succeeded';
  const outcome = await resumeHere(ref, key, options, client);
  return hadFinished ? outcome : withLaterPasses(ref, outcome, client);
}

/** Answers a gate. The run's owner goes on while it lives; a paused run without one goes on where it was meant to run. */
export async function answer(
  ref: ProjectRef,
  key: string,
  gate: string,
  reply: GateReply,
  client: Client,
): Promise<RunOutcome> {
  const run: RunRef = { root: ref.root, key };
  const { state, isOwned } = await answerGate(run, gate, reply);
  if (isOwned || state.status !== 'paused') return { kind: 'elsewhere', run };
  return resume(ref, key, { afterAnswer: true, detach: state.background }, client);
}

async function previewOf({ loaded, basis }: Order): Promise<Preview & { warnings: Problem[] }> {
  return { ...(await previewRun(loaded, basis)), warnings: loaded.warnings };
}

/** What `start` would do, and why. Nothing is written. */
export function previewStart(
  ref: ProjectRef,
  request: RunRequest,
  options: StartOptions = {},
): ReturnType<typeof previewOf> {
  const given = loadRun(ref, completeRequest(ref, request), 'ignore');
  const choice = chooseRun(given, options);
  return previewOf(
    choice.kind === 'new'
      ? orderForNew(ref, given, choice, 'ignore')
      : orderForResume(ref, choice.record, { amendment: choice.amendment, rereadsInputs: true }, 'ignore'),
  );
}
