import { formatDuration, listSome, plural } from '../text';
import {
  type CallState,
  isApplied,
  isFinished,
  isUnapproved,
  type OpenPermission,
  permissionsOpenIn,
  type RunHeader,
  type RunState,
  type Spent,
  type StageState,
  spentBy,
  waitingGates,
} from './state';

/** The same words in the terminal, the tree, the lenses and the panel. */
export function stageWord(stage: StageState): string {
  if (stage.status === 'waiting' && !stage.outdated)
    return stage.gate?.answer ? (stage.gate.answer.approved ? 'approved' : 'rejected') : 'waiting for you';
  if (permissionsOpenIn(stage).length) return 'asks for permission';
  if (isUnapproved(stage)) return stage.status === 'failed' ? 'failed, not approved' : 'not approved';
  if (stage.outdated) return 'outdated';
  if (stage.status === 'succeeded' && stage.result?.only_asks) return 'asks a question';
  if (stage.status === 'succeeded') return stage.reusedFrom === undefined ? 'done' : 'reused';
  return stage.status === 'cancelled' ? 'stopped' : stage.status;
}

export function runWord({ status, stopRequested }: RunHeader & { stopRequested?: boolean }): string {
  if (stopRequested) return 'stopping';
  return status === 'succeeded' ? 'done' : status === 'cancelled' ? 'stopped' : status;
}

/** What lists and panels call a run. */
export function runTitle({ name, branch, workflow }: RunHeader): string {
  return name ?? branch ?? workflow;
}

/** Its running time, without pauses. With `now`, a running run shows its time so far. */
export function runTime(run: RunHeader & { lastStartedAt?: number }, now?: number): string {
  if (run.status === 'interrupted') return '';
  if (run.status !== 'running') return formatDuration(run.milliseconds);
  return now && run.lastStartedAt ? formatDuration(run.milliseconds + now - run.lastStartedAt) : '';
}

export function formatDollars(usd: number, estimated = false): string {
  return `${estimated ? 'about ' : ''}$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`;
}

/** Empty where nothing is known or nothing was spent. */
export function describeSpent({ tokens, usd, incomplete, estimated }: Spent): string {
  const cost = usd ? `${incomplete && !estimated ? 'at least ' : ''}${formatDollars(usd, estimated)}` : '';
  return [tokens ? plural(tokens, 'token') : '', cost].filter(Boolean).join(' · ');
}

export function describeRetry(call: CallState, now: number): string | undefined {
  if (!call.retry || call.retry.at <= now) return undefined;
  return `${call.retry.reason} Trying again in ${formatDuration(Math.ceil((call.retry.at - now) / 1000) * 1000).replace('.0', '')}.`;
}

export function elapsed({ startedAt, endedAt }: { startedAt?: number; endedAt?: number }, now?: number): string {
  const until = endedAt ?? now;
  return startedAt === undefined || until === undefined ? '' : formatDuration(until - startedAt);
}

/** Such as "done · 4.2 s · $0.12 · mock". With `now`, a running stage shows its time so far. */
export function describeStage(stage: StageState, now?: number): string {
  const timed = stage.reusedFrom === undefined && stage.calls.length > 0;
  const { usd, estimated } = spentBy([stage]);
  const denied = stage.calls.reduce(
    (count, call) => count + (call.attempt === stage.attempt ? call.denied.length : 0),
    0,
  );
  return [
    stageWord(stage),
    stage.gate?.answer?.by && `by ${stage.gate.answer.by.replace(/ <.*/, '')}`,
    timed && elapsed(stage, stage.status === 'running' ? now : undefined),
    usd && formatDollars(usd, estimated),
    denied && `${plural(denied, 'tool')} denied`,
    stage.mock && 'mock',
  ]
    .filter(Boolean)
    .join(' · ');
}

export function describeProgress(run: RunState): string {
  const stages = [...run.stages.values()];
  const unapproved = stages.filter((stage) => stage.result?.not_approved).length;
  const asking = stages.filter((stage) => stage.result?.only_asks).length;
  return `${stages.filter(isFinished).length} of ${plural(stages.length, 'stage')}${unapproved ? `, ${unapproved} not approved` : ''}${asking ? `, ${asking} with a question` : ''}`;
}

/** For a run that paused at gates, some of which may have been answered since. */
export function describeWaiting(run: RunState): string {
  const names = waitingGates(run).map(({ id }) => `'${id}'`);
  return names.length ? `Waiting for you at ${listSome(names, 10)}.` : 'It has been answered, and waits to be resumed.';
}

export function describePermission({ stage, agent, tool, detail }: OpenPermission): string {
  return `${stage}: ${agent} asks to use ${tool}:\n${detail.replace(/^/gm, '    ')}`;
}

export function describeCall(call: CallState): string {
  return `${call.agent}${call.mock && call.agent !== 'mock' ? ' (mock)' : ''}`;
}

export function whyNothingToApply(run: RunState): string {
  return isApplied(run)
    ? 'There is nothing to apply that is new since the last time. To apply it all again, undo that first.'
    : 'There is nothing to apply: it changed nothing, or the project has its work already.';
}
