import type { LiveRun } from '../core/service/client';
import {
  describeProgress,
  describeRetry,
  describeStage,
  type RunEvent,
  type RunState,
  type StageState,
  type StageStatus,
} from '../core/service/model';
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
      const style =
        stage.status === 'failed'
          ? 'red'
          : stage.result?.not_approved || stage.result?.only_asks
            ? 'yellow'
            : undefined;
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

function liveLines(state: RunState): string {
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
export class Progress {
  private pending: string[] = [];
  private suspended = false;
  private run: LiveRun | undefined;
  private draw: (((text: string) => void) & { clear(): void }) | undefined;
  private readonly timer = setInterval(() => this.flush(), REDRAW_MILLISECONDS);

  constructor(private readonly live: boolean) {
    if (!live) return;
    void import('log-update').then(({ createLogUpdate }) => {
      this.draw = createLogUpdate(process.stderr, { showCursor: true });
    });
  }

  follow(run: LiveRun): void {
    this.run = run;
    run.listen((event) => this.add(...(lineFor(event, (id) => run.stage(id), this.live) ?? [''])));
  }

  /** Prints a line now, or as soon as the terminal is free. */
  say(text: string): void {
    this.add(text);
    this.flush();
  }

  /** Clears the live part of the display while something else uses the terminal. */
  suspend(suspended: boolean): void {
    if (suspended) this.flush();
    this.draw?.clear();
    this.suspended = suspended;
  }

  stop(): void {
    clearInterval(this.timer);
    this.suspended = false;
    this.flush();
    this.draw?.clear();
  }

  private add(...[text, style]: Parameters<typeof say>): void {
    if (text) this.pending.push(`${style ? paint(style, printable(text)) : printable(text)}\n`);
  }

  private flush(): void {
    if (this.suspended) return;
    if (this.pending.length) {
      this.draw?.clear();
      process.stderr.write(this.pending.join(''));
      this.pending = [];
    }
    if (this.run) this.draw?.(liveLines(this.run.state));
  }
}
