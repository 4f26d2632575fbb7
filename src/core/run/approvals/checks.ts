import type { StageState } from '../../records/state';
import type { Stage } from '../../workflow/graph';
import type { Run } from '../context';
import type { HeldCommands } from './held-commands';

/** In the order in which they ran. */
export function ancestorsOf({ journal }: Run, gate: { id: string }): StageState[] {
  const found = new Set(journal.stage(gate.id)?.needs);
  for (const id of found) for (const need of journal.stage(id)?.needs ?? []) found.add(need);
  return [...found].flatMap((id) => journal.stage(id) ?? []).sort((a, b) => (a.endedAt ?? 0) - (b.endedAt ?? 0));
}

/** Nobody knows who rewrote a file while a check ran, or whether it saw that. A file that came is taken for its report. */
async function wasRewrittenDuring(
  run: Run,
  { checkpointAtStart = -1, checkpointAtEnd = -1, changeSets }: StageState,
): Promise<boolean> {
  // On a branch, what came while a check made nothing was merged from another checkout.
  const isOthers = run.journal.run.branch !== undefined && !changeSets.length;
  const [start, end] = [checkpointAtStart, checkpointAtEnd].map((at) => run.journal.run.checkpoints[at]?.checkpoint);
  if (!start || !end) return false;
  const changes = await run.projectFolder.checkpoints?.store.changes(start.tree, end.tree).catch(() => []);
  const code = new Set(changes?.length ? await run.codeChangedSince(start) : []);
  return Boolean(changes?.some(({ before, path }) => (before || isOthers) && code.has(path)));
}

async function ranOnOtherCode(run: Run, command: StageState, isCheck: boolean): Promise<boolean> {
  const { worktree, result, checkpointAtEnd = -1, savesAtStart } = command;
  if (worktree !== undefined) return result?.commits !== undefined && result.commits.after !== tipOf(run, worktree);
  const then = run.journal.run.checkpoints[checkpointAtEnd];
  if (!then) return false;
  return (
    Boolean(result?.unverified) ||
    then.saves !== savesAtStart ||
    (await run.codeChangedSince(then.checkpoint)).length > 0 ||
    (isCheck && (await wasRewrittenDuring(run, command)))
  );
}

/** The latest result on a worktree. */
export function tipOf({ journal }: Run, worktree: string): string | undefined {
  return [...journal.state.stages.values()].findLast((stage) => stage.worktree === worktree && stage.result?.commits)
    ?.result?.commits?.after;
}

/** Those of the commands before a gate that passed on other code than there is now: its checks, or else the others. */
export async function commandsOnOtherCode(
  run: Run,
  gate: Stage,
  held: HeldCommands,
  checks: boolean,
): Promise<string[]> {
  const found: string[] = [];
  for (const stage of ancestorsOf(run, gate))
    if (
      stage.mode === 'command' &&
      stage.status === 'succeeded' &&
      held.isCheck(stage.id) === checks &&
      (await ranOnOtherCode(run, stage, checks))
    )
      found.push(stage.id);
  return found;
}
