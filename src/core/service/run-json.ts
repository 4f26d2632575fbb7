import type { RunFolder } from '../records/layout';
import { isUnapproved, openPermissions, type RunHeader, type RunState, spentBy, waitingGates } from '../records/state';
import { placeOf } from '../run/branch/place';

const iso = (time: number | undefined): string | null => (time === undefined ? null : new Date(time).toISOString());

export function headerAsJson(run: RunHeader): object {
  return {
    run_id: run.id,
    run_key: run.key,
    name: run.name ?? null,
    branch: run.branch ?? null,
    workflow: run.workflow,
    file: run.identity,
    status: run.status,
    mock: run.mock,
    background: run.background,
    started_at: iso(run.startedAt),
    ended_at: iso(run.endedAt),
  };
}

/** For scripts. What is unknown is null, never 0. */
export function runAsJson(run: RunState, folder: RunFolder): object {
  const checkout = placeOf({ folder, state: run });
  const { tokens = null, usd = null } = spentBy(run.stages.values());
  const stages = [...run.stages.values()].map((stage) => {
    const spent = spentBy([stage]);
    return {
      id: stage.id,
      status: stage.status,
      reused: stage.reusedFrom !== undefined,
      not_approved: isUnapproved(stage),
      only_asks: Boolean(stage.result?.only_asks),
      result: stage.status === 'succeeded' ? folder.result(stage.id, 'output') : null,
      answered_by: stage.gate?.answer?.by ?? null,
      error: stage.error ?? null,
      error_code: stage.failureCode ?? null,
      tokens: spent.tokens ?? null,
      usd: spent.usd ?? null,
      notices: stage.notices.map(({ message }) => message),
    };
  });
  return {
    ...headerAsJson(run),
    error: run.error ?? null,
    paused_for: run.pause?.reason ?? null,
    waiting_at: waitingGates(run).map(({ id }) => id),
    permissions: openPermissions(run).map(({ id, stage, agent, tool, detail }) => ({ id, stage, agent, tool, detail })),
    notices: run.notices.map(({ message }) => message),
    tokens,
    usd,
    results: folder.results,
    checkout: checkout?.exists ? checkout.root : null,
    stages,
  };
}
