import { UserError } from '../errors';
import { readIfPresent } from '../files';
import { appendEvent } from '../records/journal';
import type { RunRecord } from '../records/record';
import { retireArtifacts, writeArtifact } from '../records/results';
import { stageOf } from '../records/state';
import { withDescendants } from '../workflow/order';
import { findingsIn } from './stages/agent';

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
  // An open gate has no result yet, but its text may quote the old output.
  const outdated = [...withDescendants(state.stages.values(), id)].filter(
    (other) => other !== id && (stageOf(state, other).result || stageOf(state, other).status === 'waiting'),
  );
  appendEvent(record, {
    event_type: 'output_edited',
    node_id: id,
    result: { ...result, artifacts, same_as: undefined, edited_by_user: true },
    outdated,
  });
  return outdated;
}
