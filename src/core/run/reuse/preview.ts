import { Topology } from '../../workflow/order';
import { HeldCommands } from '../approvals/held-commands';
import type { Loaded } from '../load';
import { type Basis, surelyReused } from './decision';
import { identicalRun, type Prepared, prepare } from './prepare';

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

function outlook(
  id: string,
  { decisions, basis }: Prepared,
  held: HeldCommands,
): Pick<StagePreview, 'action' | 'reason'> {
  const decision = decisions.get(id);
  if (decision?.action === 'run') return { action: 'run', reason: decision.reason };
  if (decision?.action !== 'reuse') return { action: 'leave out', reason: '' };
  const isForEarlierRun = !basis.inPlace || decision.stage.reusedFrom !== undefined;
  const command = held
    .behind(id)
    .find((each) => (decisions.get(each.id)?.action ?? 'run') === 'run' && !held.needsNoNewApproval(each.id, basis));
  if (command && isForEarlierRun) return { action: 'run', reason: `it asks again before '${command.id}'` };
  const condition = decision.provisional ? ', if the commands before it change no file and answer the same' : '';
  return { action: 'reuse', reason: `from run ${decision.source.folder.id}${condition}` };
}

/** What a run would do, and why. Nothing is written. */
export async function previewRun(loaded: Loaded, basis: Basis): Promise<Preview> {
  const prepared = await prepare(loaded, basis, true);
  await prepared.checkpoints?.close();
  const { depth } = new Topology(loaded.graph.stages);
  const held = new HeldCommands(loaded.graph.stages);
  const stages = loaded.graph.stages.map(({ id }) => ({
    id,
    wave: (depth.get(id) ?? 0) + 1,
    ...outlook(id, prepared, held),
  }));
  const reused = surelyReused(prepared.decisions);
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
