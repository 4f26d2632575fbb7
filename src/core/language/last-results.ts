import { UserError } from '../errors';
import { fileSize, posixRelative, readRange } from '../files';
import type { Artifact } from '../records/events';
import { runRecords } from '../records/history';
import type { RunRecord } from '../records/record';
import type { WorkflowDocument } from '../workflow/document';

/** A hover must not read a whole history to learn that a stage never ran. */
const MOST_RUNS = 10;

export interface LastResult {
  runId: string;
  file: string;
  artifact: Artifact;
}

export type FindResult = (stage: string, kind: 'output' | 'findings') => LastResult | undefined;

/** Looks results up in the recent runs of a workflow, newest first. */
export function lastResults(root: string, { fields, source }: WorkflowDocument): FindResult {
  const unread = runRecords(root, { name: fields.name, identity: posixRelative(root, source.file) });
  const records: RunRecord[] = [];
  return (stage, kind) => {
    for (let index = 0; index < MOST_RUNS; index++) {
      const record: RunRecord | undefined = records[index] ?? unread.next().value;
      if (!record) break;
      records[index] = record;
      try {
        const artifact = record.state.stages.get(stage)?.result?.artifacts.find((each) => each.kind === kind);
        const file = artifact && record.folder.within('results', artifact.relative_path);
        if (file && fileSize(file) !== undefined) return { runId: record.folder.id, file, artifact };
      } catch (error) {
        // A record that cannot be used is as good as none here.
        if (!(error instanceof UserError)) throw error;
      }
    }
    return undefined;
  };
}

export function startOf({ file }: LastResult, bytes: number): string {
  return readRange(file, 0, Math.min(bytes, fileSize(file) ?? 0)).toString('utf8');
}
