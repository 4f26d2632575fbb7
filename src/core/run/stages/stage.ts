import * as path from 'node:path';
import { writeNew } from '../../files';
import { writeStageManifest } from '../../records/crewplane/files';
import type { StageResult } from '../../records/events';
import { copyArtifacts, writeArtifact } from '../../records/results';
import { isAgentStage, type Stage, worktreeOf } from '../../workflow/graph';
import { keepingOthersEdits } from '../changes/lost-edits';
import { type Product, type Run, StageFailure, type Work } from '../context';
import type { ReuseDecision } from '../reuse/decision';
import { runAgentStage } from './agent';
import { runCommandStage } from './command';
import { withLiteralMasks } from './prompt';
import { conditionHolds } from './when';

export function finish({ journal }: Run, id: string, result: StageResult): void {
  writeStageManifest(journal, id, result);
  journal.add({ event_type: 'node_finished', node_id: id, result });
}

export function reuse({ journal }: Run, id: string, { source, stage, result }: ReuseDecision): void {
  if (source.folder.key === journal.folder.key) {
    // A run that goes on has the result already.
    if (result.kept_for !== stage.result?.kept_for) journal.add({ event_type: 'result_kept', node_id: id, result });
    return;
  }
  journal.add({ event_type: 'node_started', node_id: id, key: result.key, included: stage.included });
  copyArtifacts(source.folder, journal.folder, result.artifacts);
  for (const changes of stage.changeSets.flatMap((set) => source.state.changeSets.get(set) ?? []))
    journal.add({ event_type: 'changes_recorded', node_id: id, changes });
  journal.note('info', 'node_resumed', `Reused from run ${source.folder.id}.`, id);
  writeStageManifest(journal, id, result, source.folder);
  journal.add({ event_type: 'node_finished', node_id: id, result, reused_from: stage.reusedFrom || source.folder.key });
}

export function isSkipped(run: Run, stage: Stage): boolean {
  const { planOnly } = run.journal.run;
  if (planOnly && stage.mode === 'command') return true;
  // A plan-only run leaves commands out, and must still plan what follows them.
  const wasSkipped = (id: string): boolean => {
    const { status, mode } = run.journal.stage(id) ?? {};
    return status === 'skipped' && !(planOnly && mode === 'command');
  };
  if (stage.needs.length && stage.needs.every(wasSkipped)) return true;
  return stage.when !== undefined && !conditionHolds(run, stage.when);
}

export function plainProduct(run: Run, stage: Stage, text: string): Product {
  return { artifacts: [writeArtifact(run.journal.folder, stage.id, 'output', [run.project.masker.mask(text)])] };
}

export function skippedProduct(run: Run, stage: Stage): Product {
  const findings =
    isAgentStage(stage) && stage.findings ? [writeArtifact(run.journal.folder, stage.id, 'findings', [])] : [];
  return { artifacts: [...plainProduct(run, stage, '').artifacts, ...findings], skipped: true };
}

/** From the latest result on the stage's worktree, or else the run's base. Work that was sent back goes on from its own. */
export function startingCommits({ journal, checkoutBase }: Run, stage: Stage): Work['commits'] {
  const name = worktreeOf(stage)?.name;
  if (name === undefined || !checkoutBase) return undefined;
  let before = checkoutBase.start;
  for (const { id, worktree, result } of journal.state.stages.values()) {
    if (id === stage.id) break;
    if (worktree === name && result?.commits) before = result.commits.after;
  }
  const kept = journal.stage(stage.id)?.keptWork;
  return { before, after: kept?.before === before ? kept.after : before };
}

/** Does the work of an input, agent or command stage. */
export async function runStage(work: Work): Promise<Product> {
  const { run, stage } = work;
  if (stage.mode === 'input') {
    if (!stage.text.trim())
      throw new StageFailure(`The input '${stage.id}' is blank. Put some text in its file, or bind it with --input.`);
    const product = plainProduct(run, stage, stage.text);
    writeNew(path.join(work.folder, 'input_round1.md'), run.project.masker.mask(stage.text));
    return product;
  }
  const { tally } = run.project.masker;
  const maskedBefore = tally.masked;
  try {
    const doStage = (placed: Work): Promise<Product> =>
      keepingOthersEdits(placed, async (): Promise<Product> => {
        if (stage.mode === 'command') return runCommandStage({ ...placed, stage });
        return isAgentStage(stage) ? runAgentStage({ ...placed, stage }) : { artifacts: [] };
      });
    const product = await (run.stageCheckouts?.during(work, doStage) ?? doStage(work));
    const artifacts = tally.masked === maskedBefore ? withLiteralMasks(work, product.artifacts) : product.artifacts;
    return { ...product, artifacts, commits: worktreeOf(stage)?.kind === 'worktree' ? work.commits : undefined };
  } finally {
    // What the user changed meanwhile must not pass for the next stage's work.
    if (work.commits) await run.projectFolder.checkpoint();
  }
}
