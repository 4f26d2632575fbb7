import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { needsAgentSetup } from '../../core/failure';
import { describeRetry } from '../../core/records/describe';
import { awaitsAnswer, latestCalls, type RunState, type StageState } from '../../core/records/state';
import { listSome, plural } from '../../core/text';
import { Button, Callout } from '../controls';
import { host, now, trusted } from '../host';

function Gate({ run, stage }: { run: RunState; stage: StageState }): JSX.Element {
  const [note, setNote] = useState('');
  useEffect(() => void host.note(stage.id).then((kept) => setNote((typed) => typed || kept)), []);
  const commands = run.planOnly ? [] : Object.keys(stage.gate?.commands ?? {}).map((id) => `'${id}'`);
  const type = (text: string): void => {
    setNote(text);
    void host.keepNote(stage.id, text);
  };
  const answer = (approved: boolean): Parameters<typeof Button>[0]['does'] => ({
    do: 'answerGate',
    stage: stage.id,
    approved,
    note: note.trim(),
    attempt: stage.attempt,
  });
  return (
    <Callout level="warning">
      <p>
        <strong>Waiting for you.</strong>{' '}
        {stage.timesSentBack > 0 && `You have sent this back ${plural(stage.timesSentBack, 'time')}.`}
      </p>
      {commands.length > 0 && (
        <p>
          This also approves {commands.length > 1 ? 'the commands' : 'the command'} {listSome(commands)}, shown at the
          end.
        </p>
      )}
      <textarea
        rows={2}
        placeholder="A note. When you reject, say what should change."
        aria-label="Note"
        value={note}
        onInput={(event) => type(event.currentTarget.value)}
      />
      <div class="row">
        <Button primary label="Approve" does={answer(true)} />
        <Button label="Reject" does={answer(false)} />
        {run.changeSets.size > 0 && <Button label="Changes So Far" does={{ do: 'openChanges' }} />}
      </div>
    </Callout>
  );
}

function Failure({ stage, canSteer }: { stage: StageState; canSteer: boolean }): JSX.Element {
  const { id, failureCode, error, agents } = stage;
  const needsSetup = needsAgentSetup(failureCode);
  const isUnapproved = failureCode === 'not_approved';
  return (
    <Callout level="error">
      <p class="cause">{error}</p>
      {canSteer && (
        <div class="row">
          {needsSetup && <Button primary label="Set Up Agents" does={{ do: 'setUpAgents' }} />}
          {isUnapproved && <Button primary label="One More Round" does={{ do: 'oneMoreRound', stage: id }} />}
          {isUnapproved && <Button label="Accept Anyway" does={{ do: 'acceptAnyway', stage: id }} />}
          <Button primary={!isUnapproved && !needsSetup} label="Retry" does={{ do: 'retry', stage: id }} />
          {agents.length > 0 && <Button label="Retry with a Note…" does={{ do: 'retryWithNote', stage: id }} />}
          {agents.length > 0 && <Button label="Another Agent…" does={{ do: 'retryWithAgent', stage: id }} />}
        </div>
      )}
    </Callout>
  );
}

/** What the user must not miss about a stage, each with the button that helps. */
export function Attention({
  run,
  stage,
  canSteer,
}: {
  run: RunState;
  stage: StageState;
  canSteer: boolean;
}): JSX.Element {
  const calls = latestCalls(stage);
  const denied = calls.flatMap((call) => call.denied);
  const waits = calls.flatMap((call) => describeRetry(call, now.value) ?? []);
  // A gate's own text says why it asks again.
  const notices = stage.notices.filter(({ level }) => level !== 'info' || !awaitsAnswer(stage));
  const warnings = [...new Set(notices.map(({ message }) => message))];
  return (
    <div class="attention">
      {stage.status === 'failed' && <Failure stage={stage} canSteer={canSteer} />}
      {stage.status === 'blocked' && <Callout level="info">It did not start, because of {stage.error}.</Callout>}
      {awaitsAnswer(stage) && !stage.outdated && trusted.value && <Gate key={stage.attempt} run={run} stage={stage} />}
      {stage.outdated && (
        <Callout level="warning">
          An output that this stage used has changed since. Resume the run to bring it up to date.
        </Callout>
      )}
      {waits.map((wait) => (
        <Callout key={wait.split('.')[0]} level="info">
          {wait}
        </Callout>
      ))}
      {denied.length > 0 && (
        <Callout level="warning">
          {denied.slice(0, 5).map(({ tool, detail }, index) => (
            <p key={index}>
              Denied: <strong>{tool}</strong> <code>{detail}</code>
            </p>
          ))}
          {canSteer && denied.some(({ command }) => command) && (
            <Button primary label="Allow and Continue" does={{ do: 'allowAndContinue', stage: stage.id }} />
          )}
        </Callout>
      )}
      {warnings.length > 0 && (
        <Callout level="warning">
          {warnings.slice(-5).map((warning) => (
            <p key={warning}>{warning}</p>
          ))}
        </Callout>
      )}
    </div>
  );
}
