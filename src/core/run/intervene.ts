import { UserError } from '../errors';
import { readIfPresent } from '../files';
import type { RunRecord } from '../records/history';
import { appendEvent, JournalReader } from '../records/journal';
import { retireArtifacts, writeArtifact } from '../records/results';
import { waitingGates } from '../records/state';
import { Masker, secretsInEnvironment } from '../secrets';
import { listSome } from '../text';
import { withDescendants } from '../workflow/order';
import { stageOf } from './changes/changes';
import { findingsIn } from './stages/agent';

/**
 * The run's engine, if it has one, finds the answer in the journal. Otherwise the next start does.
 * `attempt` is that of the gate which the person was shown, where it may have opened again since.
 */
export function answerGate(record: RunRecord, id: string, approved: boolean, note: string, attempt?: number): void {
  const { state } = record.refresh();
  const stage = stageOf(state, id);
  const already = (answer: { approved: boolean }): UserError =>
    new UserError(`'${id}' was already ${answer.approved ? 'approved' : 'rejected'}.`);
  if (stage.gate?.answer) throw already(stage.gate.answer);
  if (stage.status !== 'waiting') {
    const open = waitingGates(state).map((gate) => `'${gate.id}'`);
    throw new UserError(
      `'${id}' is not a gate that is waiting. ${open.length ? `Waiting: ${listSome(open, 10)}.` : 'No gate of this run is.'}`,
    );
  }
  if (attempt !== undefined && attempt !== stage.attempt)
    throw new UserError(`'${id}' has opened again since you read it. Read it once more.`);
  const answer = { approved, note: new Masker(secretsInEnvironment(process.env)).mask(note), attempt: stage.attempt };
  appendEvent(record.folder, state.name, { event_type: 'gate_answered', node_id: id, ...answer });
  // Of two answers at once the first counts, and the other must not be told that it did.
  const first = new JournalReader(record.folder.journal, record.offset)
    .read()
    .find((event) => event.event_type === 'gate_answered' && event.node_id === id);
  if (first?.event_type === 'gate_answered' && (first.approved !== approved || first.note !== answer.note))
    throw already(first);
}

export function requestStop({ folder, manifest }: RunRecord): void {
  if (!manifest.crewdeck_format) throw new UserError('Crewplane is running this. Stop it in its own terminal.');
  appendEvent(folder, manifest.workflow_name, { event_type: 'stop_requested' });
}

/** Stores a new version of a stage's output. Its key stands, so the next run reuses it and reruns what depends on it. */
export function editOutput(record: RunRecord, id: string, text: string): string[] {
  const { state } = record.refresh();
  const { result } = stageOf(state, id);
  const { folder } = record;
  if (!result) throw new UserError(`Stage '${id}' has no output of this run to edit.`);
  if (state.status === 'running') throw new UserError(`Run ${state.id} is still running. Stop it, or wait for it.`);
  if (text === readIfPresent(folder.result(id, 'output'))) return [];
  const [findings, ...more] = findingsIn(text);
  const artifacts = result.artifacts.map((artifact) => {
    if (artifact.kind === 'generated_file' || (artifact.kind === 'findings' && findings === undefined)) return artifact;
    retireArtifacts(folder, id, [artifact]);
    return writeArtifact(folder, id, artifact.kind, [
      artifact.kind === 'output' ? text : `${[findings, ...more].join('\n\n')}\n`,
    ]);
  });
  const outdated = [...withDescendants(state.stages.values(), id)].filter(
    (other) => other !== id && state.stages.get(other)?.result,
  );
  appendEvent(folder, state.name, {
    event_type: 'output_edited',
    node_id: id,
    result: { ...result, artifacts, edited_by_user: true },
    outdated,
  });
  return outdated;
}
