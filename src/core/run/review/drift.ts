import * as fs from 'node:fs';
import * as path from 'node:path';
import { fileSize, listFolder, posixRelative } from '../../files';
import type { Journal } from '../../records/journal';
import { verifiedPath } from '../../records/results';
import { listSome } from '../../text';
import {
  type AgentStage,
  type Graph,
  isAgentStage,
  isReviewLoop,
  type Task,
  withTemplates,
} from '../../workflow/graph';
import { StageFailure, type Work } from '../context';
import { auditFolder, type Round } from '../stages/call-files';

const ANSWER = /_round\d+\.(md|raw\.txt)$/;

function stampOf(file: string): string | undefined {
  const stats = fs.statSync(file, { throwIfNoEntry: false, bigint: true });
  return stats?.isFile() ? `${stats.size}:${stats.mtimeNs}` : undefined;
}

/** Agents in a review loop are told where the records are, and must not rewrite what they are judged on. */
export class DriftGuard {
  warnings = 0;

  constructor(private readonly work: Work<AgentStage>) {}

  /** `tasks` are those that `call` calls, which write files of their own in that round. */
  async around<T>(at: Round, tasks: readonly Task[], call: () => Promise<T>): Promise<T> {
    const { run, stage, folder } = this.work;
    const own = tasks.map(({ id }) => path.join(auditFolder(folder, at.audit), `${id}_round${at.round}.`));
    const [before, journalSize] = [this.stamps(), fileSize(run.journal.folder.journal) ?? 0];
    const result = await call();
    const after = this.stamps();
    const changed = [...new Set([...before.keys(), ...after.keys()])].filter(
      (file) => before.get(file) !== after.get(file) && !own.some((stem) => file.startsWith(stem)),
    );
    const fatal = changed.filter(
      (file) => file === run.journal.folder.manifest || (ANSWER.test(file) && before.has(file)),
    );
    if ((fileSize(run.journal.folder.journal) ?? 0) < journalSize) fatal.push(run.journal.folder.journal);
    const report = (files: string[]): string =>
      `The run's own files changed during the call of ${tasks.map(({ agent }) => agent).join(', ')}: ${listSome(files.map((file) => posixRelative(run.journal.folder.stages, file)))}.`;
    if (fatal.length) throw new StageFailure(`${report(fatal)} An agent must leave them alone.`);
    if (changed.length) {
      this.warnings++;
      run.journal.note('warning', 'review_loop_artifact_drift', report(changed), stage.id);
    }
    return result;
  }

  private stamps(): Map<string, string> {
    const { run, stage, folder } = this.work;
    const audits = Array.from({ length: stage.auditRounds }, (_, index) => auditFolder(folder, index + 1));
    const files = [folder, ...audits].flatMap((each) => listFolder(each).map((name) => path.join(each, name)));
    const stamps = new Map<string, string>();
    for (const file of [run.journal.folder.manifest, ...files]) {
      const stamp = stampOf(file);
      if (stamp) stamps.set(file, stamp);
    }
    return stamps;
  }
}

/** Once, at the end: looking at every result around every call would be quadratic. */
export function checkResultsUntouched(graph: Graph, { folder, run }: Journal): void {
  if (!withTemplates(graph.stages).some((stage) => isAgentStage(stage) && isReviewLoop(stage))) return;
  for (const { result } of run.stages.values())
    for (const artifact of result?.artifacts ?? []) verifiedPath(folder, artifact);
}
