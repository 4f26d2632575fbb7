import type { JSX } from 'preact';
import { describeSpent, elapsed, stageWord } from '../core/records/describe';
import { type CallState, type RunState, spentBy } from '../core/records/state';
import { iconOfStage } from '../protocol/icons';
import { Empty, Icon } from './controls';
import { choose, now } from './host';

const MOST_ROWS = 500;

/** Where each call begins on a clock that stands still while none is under way, as in a pause, and that clock's end. */
function onWorkingClock(
  calls: readonly CallState[],
  endOf: (call: CallState) => number,
): { starts: Map<CallState, number>; length: number } {
  const starts = new Map<CallState, number>();
  let [idle, busyUntil] = [0, 0];
  for (const call of calls.toSorted((a, b) => a.startedAt - b.startedAt)) {
    idle += Math.max(0, call.startedAt - busyUntil);
    busyUntil = Math.max(busyUntil, endOf(call));
    starts.set(call, call.startedAt - idle);
  }
  return { starts, length: Math.max(1, busyUntil - idle) };
}

/** Where the time and the money went: a row for each stage, a bar for each call. */
export function Timeline({ run, current }: { run: RunState; current: string | undefined }): JSX.Element {
  const stages = [...run.stages.values()].filter(({ calls }) => calls.length).slice(0, MOST_ROWS);
  const endOf = ({ status, startedAt, endedAt }: CallState): number =>
    endedAt ?? (status === 'running' ? now.value : startedAt);
  const { starts, length } = onWorkingClock(
    stages.flatMap(({ calls }) => calls),
    endOf,
  );
  const percent = (milliseconds: number): string => `${Math.min(100, Math.max(0, (100 * milliseconds) / length))}%`;
  return (
    <section class="timeline" aria-label="Timeline">
      {!stages.length && <Empty>No agent has been called in this run.</Empty>}
      {stages.map((stage) => (
        <button
          key={stage.id}
          type="button"
          class="timeline-row"
          aria-current={stage.id === current}
          title={`${stage.id}: ${stageWord(stage)}`}
          onClick={() => choose(stage.id)}
        >
          <Icon {...iconOfStage(stage)} />
          <span class="timeline-name">{stage.id}</span>
          <span class="timeline-track">
            {stage.calls.map((call, index) => (
              <span
                key={index}
                class={`bar ${call.role} ${call.status}`}
                title={`${call.agent}, round ${call.round}: ${elapsed(call, now.value)}`}
                style={{
                  left: percent(starts.get(call) ?? 0),
                  width: percent(endOf(call) - call.startedAt),
                }}
              />
            ))}
          </span>
          <span class="timeline-figures">
            {[elapsed(stage, stage.status === 'running' ? now.value : undefined), describeSpent(spentBy([stage]))]
              .filter(Boolean)
              .join(' · ')}
          </span>
        </button>
      ))}
    </section>
  );
}
