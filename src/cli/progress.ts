import { describeProgress, describeRetry, describeStage } from '../core/records/describe';
import type { RunEvent } from '../core/records/events';
import type { Journal } from '../core/records/journal';
import type { StageState, StageStatus } from '../core/records/state';
import { clip, formatDuration } from '../core/text';
import { howToAllow, paint, printable, type say } from './terminal';

export const STATUS_MARKS: Record<StageStatus, string> = {
  pending: '·',
  running: '▶',
  waiting: '?',
  succeeded: '✓',
  skipped: '–',
  failed: '✗',
  blocked: '⊘',
  cancelled: '■',
};
const REDRAW_MILLISECONDS = 100;

export interface Progress {
  /** Clears the live part of the display while something else uses the terminal. */
  suspend(suspended: boolean): void;
  stop(): void;
}

/** The lasting line for an event, if it deserves one. */
function lineFor(
  event: RunEvent,
  stageOf: (id: string) => StageState | undefined,
  live: boolean,
): Parameters<typeof say> | undefined {
  switch (event.event_type) {
    case 'node_finished':
    case 'node_failed':
    case 'node_blocked': {
      const stage = stageOf(event.node_id);
      if (!stage) return undefined;
      const style = stage.status === 'failed' ? 'red' : stage.result?.not_approved ? 'yellow' : undefined;
      return [`${STATUS_MARKS[stage.status]} ${stage.id}: ${describeStage(stage)}`, style];
    }
    case 'invocation_started':
      return live || event.replayed
        ? undefined
        : [
            `▶ ${event.node_id}: ${event.provider}${event.role === 'reviewer' ? ' reviews' : ''}${event.round_num === 1 ? '' : `, round ${event.round_num}`}`,
          ];
    case 'review_evaluated':
      return [
        `  ${event.node_id}: ${stageOf(event.node_id)?.calls.findLast(({ task }) => task === event.task_id)?.agent} ${event.approved ? 'approves' : event.verdict ? 'requests changes' : 'gave no clear verdict'}`,
      ];
    case 'tool_denied':
      return [
        `! ${event.node_id}: ${event.tool} was denied: ${event.detail}${event.command ? `\n  ${howToAllow(event.command)}` : ''}`,
        'yellow',
      ];
    case 'runtime_log': {
      if (event.operation === 'node_resumed') return undefined;
      const wait = event.retry_at
        ? ` Trying again in ${formatDuration(Date.parse(event.retry_at) - Date.parse(event.timestamp))}.`
        : '';
      return [
        `${event.level === 'warning' ? '! ' : ''}${event.node_id ? `${event.node_id}: ` : ''}${event.message}${wait}`,
        event.level === 'warning' ? 'yellow' : undefined,
      ];
    }
    default:
      return undefined;
  }
}

function liveLines(journal: Journal): string {
  const { state } = journal;
  const now = Date.now();
  const width = (process.stderr.columns || 80) - 1;
  const active = [...state.stages.values()].filter(({ status }) => status === 'running' || status === 'waiting');
  const lines = active.slice(0, 12).map((stage) => {
    const calls = stage.calls.filter(({ status }) => status === 'running');
    const doing = calls
      .map(
        (call) =>
          describeRetry(call, now) ??
          `${call.agent}${call.role === 'reviewer' ? ' reviews' : ''}${call.round === 1 ? '' : ` (round ${call.round})`}`,
      )
      .join(', ');
    return paint(
      'cyan',
      clip(printable(`${STATUS_MARKS[stage.status]} ${stage.id}: ${describeStage(stage, now)}  ${doing}`), width),
    );
  });
  return [
    ...lines,
    paint('dim', `${describeProgress(state)}${active.length > 12 ? `, ${active.length} running` : ''} · Ctrl-C stops`),
  ].join('\n');
}

/** Lines that stay, and on a terminal a live list of what is running below them. */
export function showProgress(journal: Journal, live: boolean): Progress {
  let pending: string[] = [];
  let suspended = false;
  let draw: (((text: string) => void) & { clear(): void; done(): void }) | undefined;
  const flush = (): void => {
    if (suspended) return;
    if (pending.length) {
      draw?.clear();
      process.stderr.write(pending.join(''));
      pending = [];
    }
    draw?.(liveLines(journal));
  };
  journal.listen((event) => {
    const [text, style] = lineFor(event, (id) => journal.stage(id), live) ?? [];
    if (text) pending.push(`${style ? paint(style, printable(text)) : printable(text)}\n`);
  });
  const timer = setInterval(flush, REDRAW_MILLISECONDS);
  if (live) {
    void import('log-update').then(({ createLogUpdate }) => {
      draw = createLogUpdate(process.stderr, { showCursor: true });
    });
  }
  return {
    suspend(wanted) {
      if (wanted) flush();
      draw?.clear();
      suspended = wanted;
    },
    stop() {
      clearInterval(timer);
      suspended = false;
      flush();
      draw?.clear();
    },
  };
}
