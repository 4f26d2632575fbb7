import * as path from 'node:path';
import { writeJson } from '../../atomic';
import { writeNew } from '../../files';
import type { StageResult } from '../../records/events';
import { localTime } from '../../records/layout';
import { identityFields } from '../../records/manifest';
import { copyArtifacts, writeArtifact } from '../../records/results';
import { isAgentStage, type Stage, worktreeOf } from '../../workflow/graph';
import { type Product, type Run, StageFailure, type Work } from '../context';
import type { Decision } from '../reuse/decide';
import { runAgentStage } from './agent';
import { runCommandStage } from './command';
import { readResult } from './prompt';
import { accessOf } from './task';

export function begin(run: Run, stage: Stage, signal: AbortSignal): Work {
  const basis = [stage, (id: string) => run.results.get(id), run.worktrees?.base] as const;
  const key = run.keys.of(...basis);
  run.journal.add({ event_type: 'node_started', node_id: stage.id, key, included: run.keys.included(...basis) });
  const folder = run.folder.stage(stage.id, run.journal.stage(stage.id)?.attempt);
  return { run, stage, key, signal, folder, editing: undefined, commits: undefined };
}

export function finish(run: Run, id: string, result: StageResult, origin?: { runKey: string; fields: object }): void {
  const ofKind = (generated: boolean): StageResult['artifacts'] =>
    result.artifacts.filter(({ kind }) => (kind === 'generated_file') === generated);
  const manifest = {
    ...identityFields(run.folder, run.manifest),
    node_id: id,
    status: 'succeeded',
    completed_at: localTime(),
    artifacts: ofKind(false),
    generated_files: ofKind(true),
    resume_origin: origin?.fields,
  };
  writeJson(run.folder.stageManifest(id), manifest, false);
  run.results.set(id, result);
  run.journal.add({ event_type: 'node_finished', node_id: id, result, reused_from: origin?.runKey });
}

export function reuse(run: Run, id: string, { source, stage, result }: Decision & { action: 'reuse' }): void {
  // A paused run that goes on already has the result, and its journal says so.
  if (source.folder.key === run.folder.key) return void run.results.set(id, result);
  run.journal.add({ event_type: 'node_started', node_id: id, key: result.key, included: stage.included });
  copyArtifacts(source.folder, run.folder, result.artifacts);
  for (const changes of stage.changeSets.flatMap((set) => source.state.changeSets.get(set) ?? []))
    run.journal.add({ event_type: 'changes_recorded', node_id: id, changes });
  run.journal.note('info', 'node_resumed', `Reused from run ${source.folder.id}.`, id);
  const from = { source_run_id: source.folder.id, source_run_key_name: source.folder.key, source_node_id: id };
  const hashOf = (kind: string): string | undefined => result.artifacts.find((each) => each.kind === kind)?.sha256;
  const restored = {
    ...from,
    restored_at: localTime(),
    result_sha256: hashOf('output'),
    findings_sha256: hashOf('findings'),
  };
  writeJson(path.join(run.folder.stage(id), 'resume-source.json'), restored, false);
  const fields = { ...from, hydrated_at: restored.restored_at };
  finish(run, id, result, { runKey: stage.reusedFrom || source.folder.key, fields });
}

export function isSkipped(run: Run, stage: Stage, byId: (id: string) => Stage | undefined): boolean {
  if (run.planOnly && stage.mode === 'command') return true;
  // A plan-only run leaves commands out, and must still plan what follows them.
  const wasSkipped = (id: string): boolean =>
    Boolean(run.results.get(id)?.skipped) && !(run.planOnly && byId(id)?.mode === 'command');
  if (stage.needs.length && stage.needs.every(wasSkipped)) return true;
  return (
    stage.when !== undefined &&
    readResult(run, stage.when.stage, 'output').includes(stage.when.text) !== stage.when.expected
  );
}

export function plainProduct(run: Run, stage: Stage, text: string): Product {
  return { artifacts: [writeArtifact(run.folder, stage.id, 'output', [run.agents.masker.mask(text)])] };
}

export function skippedProduct(run: Run, stage: Stage): Product {
  const findings = isAgentStage(stage) && stage.findings ? [writeArtifact(run.folder, stage.id, 'findings', [])] : [];
  return { artifacts: [...plainProduct(run, stage, '').artifacts, ...findings], skipped: true };
}

function editsProject(run: Run, stage: Stage): boolean {
  if (worktreeOf(stage)) return false;
  return (
    stage.mode === 'command' ||
    (isAgentStage(stage) &&
      stage.tasks.some((task) => accessOf({ run, stage }, task) === 'edit' && !run.agents.get(task.agent).mock))
  );
}

/** From the latest result on the stage's worktree, or else the run's base. Work that was sent back goes on from its own. */
function startingCommits(run: Run, stage: Stage): Work['commits'] {
  const before = worktreeOf(stage) && (run.lines.commitBefore(stage.id) ?? run.worktrees?.base);
  const kept = run.journal.stage(stage.id)?.keptWork;
  return before === undefined ? undefined : { before, after: kept?.before === before ? kept.after : before };
}

/** Does the work of an input, agent or command stage, with a checkpoint after it however it ends. */
export async function runStage(work: Work): Promise<Product> {
  const { run, stage } = work;
  if (stage.mode === 'input') {
    if (!stage.text.trim())
      throw new StageFailure(`The input '${stage.id}' is blank. Put some text in its file, or bind it with --input.`);
    const product = plainProduct(run, stage, stage.text);
    writeNew(path.join(work.folder, 'input_round1.md'), run.agents.masker.mask(stage.text));
    return product;
  }
  work.commits = startingCommits(run, stage);
  work.editing = editsProject(run, stage) ? run.tracker.beginEditing(stage.id) : undefined;
  try {
    const product =
      stage.mode === 'command'
        ? await runCommandStage({ ...work, stage })
        : isAgentStage(stage)
          ? await runAgentStage({ ...work, stage })
          : { artifacts: [] };
    return { ...product, commits: worktreeOf(stage)?.kind === 'worktree' ? work.commits : undefined };
  } finally {
    await (work.editing ? work.editing.end() : run.tracker.take(true));
  }
}
