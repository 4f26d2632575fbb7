import * as fs from 'node:fs';
import * as path from 'node:path';
import { UserError } from '../errors';
import type { RunRecord } from '../records/history';
import { appendEvent } from '../records/journal';
import { writeArtifact } from '../records/results';
import { waitingGates } from '../records/state';
import { withDescendants } from '../workflow/order';
import { findingsIn } from './agent-stage';
import { stageOf } from './changes';

/** The run's engine, if it has one, finds the answer in the journal. Otherwise the next start does. */
export function answerGate(record: RunRecord, id: string, approved: boolean, note: string): void {
  const { state } = record.refresh();
  const stage = stageOf(state, id);
  if (stage.gate?.answer)
    throw new UserError(`'${id}' was already ${stage.gate.answer.approved ? 'approved' : 'rejected'}.`);
  if (stage.status !== 'waiting') {
    const open = waitingGates(state).map((gate) => `'${gate.id}'`);
    throw new UserError(
      `'${id}' is not a gate that is waiting. ${open.length ? `Waiting: ${open.join(', ')}.` : 'No gate of this run is.'}`,
    );
  }
  appendEvent(record.folder, state.name, { event_type: 'gate_answered', node_id: id, approved, note });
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
  const history = path.join(folder.stage(id), 'versions', String(Date.now()));
  fs.mkdirSync(history, { recursive: true });
  const [findings, ...more] = findingsIn(text);
  const artifacts = result.artifacts.map((artifact) => {
    if (artifact.kind === 'generated_file' || (artifact.kind === 'findings' && findings === undefined)) return artifact;
    fs.copyFileSync(folder.result(id, artifact.kind), path.join(history, artifact.relative_path));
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
