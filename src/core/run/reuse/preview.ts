import { Topology } from '../../workflow/order';
import type { Loaded } from '../load';
import { Keys } from './keys';
import { identicalRun, prepare, reusedStages } from './prepare';

export interface StagePreview {
  id: string;
  /** How many stages deep it lies. */
  wave: number;
  action: 'reuse' | 'run' | 'leave out';
  reason: string;
}

export interface Preview {
  stages: StagePreview[];
  /** In Crewplane's words, which scripts look for. */
  advisory: string;
  /** Resuming would keep more, although the code changed. */
  couldResume: boolean;
  repeat?: number;
  /** The id of the paused run that would go on. */
  continues?: string;
  /** The files that changed since the last run, where that is unfinished. */
  changed: string[];
}

/** What a run would do, and why. Nothing is written. */
export async function previewRun(loaded: Loaded): Promise<Preview> {
  const prepared = await prepare(loaded, new Keys(loaded.agents, Boolean(loaded.request.planOnly), false), true);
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
    return { id, wave: (depth.get(id) ?? 0) + 1, action: decision.action, reason };
  });
  const reused = reusedStages(prepared.decisions);
  const resumes = `would_resume ${reused.length} node(s) from ${prepared.last?.folder.id} (nodes: ${reused.join(', ')})`;
  const advisory = identicalRun(prepared) ? 'would_skip' : reused.length ? resumes : 'would_execute_full_run';
  const continues = prepared.trust === 'continuing' ? prepared.last?.folder.id : undefined;
  return {
    stages,
    advisory,
    continues,
    changed: prepared.changed,
    couldResume: prepared.ifResumed !== undefined,
    repeat: loaded.graph.repeat,
  };
}
