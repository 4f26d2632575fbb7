import type { JSX } from 'preact';
import { describeCall, elapsed, formatDollars } from '../../core/records/describe';
import type { StageState } from '../../core/records/state';

const UNKNOWN = 'unknown';
const count = (tokens: number | undefined): string => tokens?.toLocaleString('en') ?? UNKNOWN;

export function Usage({ stage }: { stage: StageState }): JSX.Element {
  return (
    <table class="usage">
      <thead>
        <tr>
          {['Call', 'Time', 'Input', 'Cached', 'Output', 'Cost'].map((heading) => (
            <th key={heading} scope="col">
              {heading}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {stage.calls
          .filter(({ replayed }) => !replayed)
          .map((call, index) => (
            <tr key={index}>
              <th scope="row">
                {[describeCall(call), call.model, stage.attempt > 1 && `attempt ${call.attempt}`, `round ${call.round}`]
                  .filter(Boolean)
                  .join(', ')}
              </th>
              <td data-label="Time">{elapsed(call)}</td>
              <td data-label="Input">{count(call.tokens?.input)}</td>
              <td data-label="Cached">{call.mock ? 0 : count(call.tokens?.cached)}</td>
              <td data-label="Output">{count(call.tokens?.output)}</td>
              <td data-label="Cost">
                {call.costUsd === undefined ? UNKNOWN : formatDollars(call.costUsd, call.estimated)}
              </td>
            </tr>
          ))}
      </tbody>
    </table>
  );
}
