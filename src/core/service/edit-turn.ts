import type { Project } from '../agents/open-project';
import type { Failure } from '../failure';
import { readIfPresent } from '../files';
import type { Earlier } from '../plan/conversation';
import { extrasOf, withContext } from '../plan-format/prompt';
import { latestCalls, type RunState } from '../records/state';
import { TURN_STAGE, turnAsRun } from '../run/turn';
import { checkBranchRequest } from './choose-run';
import { beginNew } from './owner';
import type { TurnClient, TurnOutcome, TurnRequest } from './turns';

function failureOf({ status, stages, error }: RunState): Failure | undefined {
  if (status === 'succeeded') return undefined;
  if (status === 'cancelled') return { code: 'cancelled', message: 'Cancelled' };
  const stage = stages.get(TURN_STAGE);
  return { code: stage?.failureCode ?? 'other', message: stage?.error ?? error ?? '' };
}

/** A question that may edit is a run of one stage, so it has a record, a diff and an undo like any other. */
export async function editTurn(
  project: Project,
  turn: TurnRequest,
  client: TurnClient,
  { session, history }: Earlier,
): Promise<TurnOutcome> {
  checkBranchRequest(turn);
  const prompt = [!session && history, withContext(turn.request, turn.context)].filter(Boolean).join('\n\n');
  const order = {
    loaded: turnAsRun(project, { ...turn, ...extrasOf(turn.context), prompt }),
    basis: { history: [], sameRequest: [], force: true },
    warnings: [],
  };
  const { owner, prepared } = await beginNew(project, order, client);
  const { folder } = owner;
  const state = await owner
    .execute(order, prepared, { turn: { session, maxTurns: turn.maxTurns, onEvent: client.onEvent } })
    .finally(() => owner.release());
  const stage = state.stages.get(TURN_STAGE);
  const call = stage && latestCalls(stage).at(-1);
  return {
    answer: (call && readIfPresent(folder.within('stages', call.files.output))) ?? '',
    failure: failureOf(state),
    log: call?.files.log && folder.within('stages', call.files.log),
    session: call?.session,
    run: { ref: { root: folder.root, key: folder.key }, state },
    deniedCommands: call?.denied.flatMap(({ command }) => command ?? []),
  };
}
