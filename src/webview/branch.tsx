import type { JSX } from 'preact';
import { isApplied, type RunState } from '../core/records/state';
import { Button, Icon } from './controls';
import { trusted } from './host';
import { callFile } from './stage/output';

const SETUP_LOG = 'logs/setup.log';

/** Where a run's work is, and once the run is at rest, what can be done with it. */
export function Branch({ run }: { run: RunState }): JSX.Element | null {
  const { branch, branchState, status, changeSets } = run;
  if (branch === undefined) return null;
  const canAct = trusted.value && !branchState?.isDiscarded && status !== 'running';
  const facts = [isApplied(run) && 'applied', branchState?.isDiscarded && 'discarded'].filter(Boolean);
  const hasSetupFailed = status === 'failed' && run.error?.replaceAll('\\', '/').endsWith(`${run.key}/${SETUP_LOG}`);
  return (
    <div class="row branch">
      <span class="grow" title="The run's own branch">
        <Icon id="git-branch" /> {branch}
        <span class="muted">{facts.map((fact) => ` · ${fact}`)}</span>
      </span>
      {canAct && (
        <span class="row">
          {changeSets.size > 0 && (
            <Button primary={status === 'succeeded' && !isApplied(run)} label="Apply…" does={{ do: 'applyBranch' }} />
          )}
          {hasSetupFailed && <Button label="Open Setup Log" does={{ do: 'open', file: callFile(SETUP_LOG) }} />}
          <Button label="Open in New Window" does={{ do: 'openCheckout' }} />
          <Button label="Continue in Terminal" does={{ do: 'terminalInCheckout' }} />
          <Button label="Discard…" does={{ do: 'discardBranch' }} />
        </span>
      )}
    </div>
  );
}
