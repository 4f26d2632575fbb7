import * as path from 'node:path';
import { writeJson } from '../../atomic';
import { uniqueName } from '../../hash';
import type { StageResult } from '../events';
import type { Journal } from '../journal';
import { localTime, type RunFolder } from '../layout';
import { identityFields } from './identity';

// Crewdeck reads none of these files. Scripts that were written for Crewplane do.

/** `source` is the run that a reused result came from. */
export function writeStageManifest(journal: Journal, id: string, { artifacts }: StageResult, source?: RunFolder): void {
  const { folder } = journal;
  const now = localTime();
  const from = source && { source_run_id: source.id, source_run_key_name: source.key, source_node_id: id };
  const manifest = {
    ...identityFields(journal.run),
    node_id: id,
    status: 'succeeded',
    completed_at: now,
    artifacts: artifacts.filter(({ kind }) => kind !== 'generated_file').map(({ literal_mask: _, ...known }) => known),
    generated_files: artifacts.filter(({ kind }) => kind === 'generated_file'),
    resume_origin: from && { ...from, hydrated_at: now },
  };
  writeJson(folder.stageManifest(id), manifest, false);
  if (!from) return;
  const hashOf = (kind: string): string | undefined => artifacts.find((each) => each.kind === kind)?.sha256;
  const restored = { ...from, restored_at: now, result_sha256: hashOf('output'), findings_sha256: hashOf('findings') };
  writeJson(path.join(folder.stage(id), 'resume-source.json'), restored, false);
}

export function writeBranchExport(
  folder: RunFolder,
  worktree: string,
  { branch, operation, commit }: { branch: string; operation: string; commit: string },
): void {
  writeJson(
    path.join(folder.stages, 'workspace-exports', `${uniqueName(worktree)}.json`),
    { branch_name: branch, status: 'fulfilled', operation, result_commit: commit },
    false,
  );
}
