import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { PermissionAnswer } from '../core/agents/types';
import { type OpenPermission, openPermissions, type RunState } from '../core/records/state';
import { Button, Callout } from './controls';
import { act, trusted } from './host';

/** The next request takes the place of the last, where a double click would otherwise allow it unread. */
const READING_MILLISECONDS = 600;

function Request({ request, others }: { request: OpenPermission; others: number }): JSX.Element {
  const { id, stage, agent, tool, detail, command } = request;
  const [isReady, setReady] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setReady(true), READING_MILLISECONDS);
    return () => clearTimeout(timer);
  }, [isReady]);
  const button = (label: string, answer: PermissionAnswer): JSX.Element => (
    <Button
      label={label}
      primary={answer === 'once'}
      disabled={!isReady}
      does={() => {
        setReady(false);
        act({ do: 'answerPermission', id, answer });
      }}
    />
  );
  return (
    <Callout level="warning">
      <p>
        In {stage}, <strong>{agent}</strong> asks to use <strong>{tool}</strong>.
        {others > 0 && ` Waiting after this: ${others}.`}
      </p>
      <pre class="permission">{detail}</pre>
      <div class="row">
        {button('Allow Once', 'once')}
        {command && button('Always in This Project', 'always')}
        {button('Deny', 'deny')}
      </div>
    </Callout>
  );
}

/** Above the graph, since an agent waits for it whichever stage is shown. */
export function Permissions({ run }: { run: RunState }): JSX.Element | null {
  const [first, ...others] = trusted.value ? openPermissions(run) : [];
  return first ? <Request key={first.id} request={first} others={others.length} /> : null;
}
