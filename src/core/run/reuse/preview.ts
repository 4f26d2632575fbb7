import { Topology } from '../../workflow/order';
import type { Loaded } from '../load';
import { type Basis, reusedStages } from './decision';
import { identicalRun, prepare } from './prepare';

export interface StagePreview {
  id: string;
  /** How many stages deep it lies. */
  wave: number;
  action: 'reuse' | 'run' | 'leave out';
  reason: string;
}

export interface Preview {
  workflow: string;
  stages: StagePreview[];
  /** In Crewplane's words, which scripts look for. */
  advisory: string;
  /** Resuming would keep more, although the code changed. */
  couldResume: boolean;
  repeat?: number;
  /** The id of the run that would go on. */
  continues?: string;
  /** The files that changed since the last run, where that is unfinished. */
  changed: string[];
}

/** What a run would do, and why. Nothing is written. */
export async function previewRun(loaded: Loaded, basis: Basis): Promise<Preview> {
  const prepared = await prepare(loaded, basis, true);
  await prepared.checkpoints?.close();
  const { depth } = new Topology(loaded.graph.stages);
  const stages = loaded.graph.stages.map(({ id }): StagePreview => {
    const decision = prepared.decisions.get(id) ?? { action: 'leave out' };
    const reason =
      decision.action === 'run'
        ? decision.reason
        : decision.action === 'reuse'
          ? `from run ${decision.source.folder.id}`
          : '';
    return {
      id,
      wave: (depth.get(id) ?? 0) + 1,
      action: decision.action === 'stay failed' ? 'leave out' : decision.action,
      reason,
    };
  });
  const reused = reusedStages(prepared.decisions);
  const last = basis.sameRequest[0] ?? basis.history[0];
  const resumes = `would_resume ${reused.length} node(s) from ${last?.folder.id} (nodes: ${reused.join(', ')})`;
  const advisory = identicalRun(prepared) ? 'would_skip' : reused.length ? resumes : 'would_execute_full_run';
  const continues = basis.inPlace ? last?.folder.id : undefined;
  return {
    workflow: loaded.graph.name,
    stages,
    advisory,
    continues,
    changed: prepared.changed,
    couldResume: prepared.ifKept !== undefined,
    repeat: loaded.graph.repeat,
  };
}
