import type { StageState } from '../../records/state';
import type { Stage } from '../../workflow/graph';
import type { Run } from '../context';

/** In the order in which they ran. */
function ancestorsOf({ journal }: Run, gate: Stage): StageState[] {
  const found = new Set(journal.stage(gate.id)?.needs);
  for (const id of found) for (const need of journal.stage(id)?.needs ?? []) found.add(need);
  return [...found].flatMap((id) => journal.stage(id) ?? []).sort((a, b) => (a.endedAt ?? 0) - (b.endedAt ?? 0));
}

async function ranOnOtherCode(run: Run, command: StageState): Promise<boolean> {
  const { worktree, result, checkpointAtEnd = -1, savesAtStart } = command;
  if (worktree !== undefined) return result?.commits !== undefined && result.commits.after !== tipOf(run, worktree);
  const then = run.journal.run.checkpoints[checkpointAtEnd];
  if (!then) return false;
  return (
    Boolean(result?.unverified) ||
    then.saves !== savesAtStart ||
    (await run.codeChangedSince(then.checkpoint)).length > 0
  );
}

/** The latest result on a worktree. */
export function tipOf({ journal }: Run, worktree: string): string | undefined {
  return [...journal.state.stages.values()].findLast((stage) => stage.worktree === worktree && stage.result?.commits)
    ?.result?.commits?.after;
}

/** The commands before a gate that passed on other code than there is now. */
export async function commandsOnOtherCode(run: Run, gate: Stage): Promise<string[]> {
  const found: string[] = [];
  for (const stage of ancestorsOf(run, gate))
    if (stage.mode === 'command' && stage.status === 'succeeded' && (await ranOnOtherCode(run, stage)))
      found.push(stage.id);
  return found;
}
