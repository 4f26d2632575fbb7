import type { RunFolder } from '../core/records/layout';
import { type RunHeader, type RunState, spentBy } from '../core/records/state';

const iso = (time: number | undefined): string | null => (time === undefined ? null : new Date(time).toISOString());

export function headerAsJson(run: RunHeader): object {
  return {
    run_id: run.id,
    run_key: run.key,
    workflow: run.name,
    file: run.identity,
    status: run.status,
    mock: run.mock,
    started_at: iso(run.startedAt),
    ended_at: iso(run.endedAt),
  };
}

/** For scripts. What is unknown is null, never 0. */
export function runAsJson(run: RunState, folder: RunFolder): object {
  const { tokens = null, usd = null } = spentBy(run.stages.values());
  const stages = [...run.stages.values()].map((stage) => {
    const spent = spentBy([stage]);
    return {
      id: stage.id,
      status: stage.status,
      reused: stage.reusedFrom !== undefined,
      not_approved: Boolean(stage.result?.not_approved) || stage.cause === 'review',
      result: stage.status === 'succeeded' ? folder.result(stage.id, 'output') : null,
      error: stage.error ?? null,
      tokens: spent.tokens ?? null,
      usd: spent.usd ?? null,
      notices: stage.notices.map(({ message }) => message),
    };
  });
  return {
    ...headerAsJson(run),
    error: run.error ?? null,
    paused_for: run.pause?.reason ?? null,
    tokens,
    usd,
    results: folder.results,
    stages,
  };
}
