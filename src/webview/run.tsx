import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import {
  describeProgress,
  describeSpent,
  describeStage,
  runTime,
  runTitle,
  runWord,
  stageWord,
} from '../core/records/describe';
import { canResume, canStop, type RunState, spentBy, waitingGates } from '../core/records/state';
import { iconOfStage, kindOf, RUN_ICONS } from '../protocol/icons';
import { Branch } from './branch';
import { Badge, Button, Callout, Icon } from './controls';
import { Graph } from './graph/graph';
import { choose, chosen, now, selected, trusted } from './host';
import { Permissions } from './permission';
import { Stage } from './stage/stage';
import { Timeline } from './timeline';

function MainAction({ run }: { run: RunState }): JSX.Element | null {
  const asks = run.status === 'paused' && waitingGates(run).some(({ outdated }) => !outdated);
  if (run.status === 'running' || !run.identity || asks || run.branchState?.isDiscarded) return null;
  if (run.pause?.budget) return <Button primary label="Raise Budget…" does={{ do: 'raiseBudget' }} />;
  const isDone = run.status === 'succeeded' && ![...run.stages.values()].some(({ outdated }) => outdated);
  if (isDone && run.branch !== undefined) return null;
  return isDone || !canResume(run) ? (
    <Button label="Run Again" does={{ do: 'runAgain' }} />
  ) : (
    <Button primary={run.status !== 'failed'} label="Resume" does={{ do: 'resume' }} />
  );
}

export function Run({ run }: { run: RunState }): JSX.Element {
  const [showsTimeline, setShowsTimeline] = useState(false);
  const stage = selected.value;
  const stages = [...run.stages.values()];
  const sets = [...run.changeSets.values()];
  const idle = trusted.value && run.status !== 'running' && (!run.branchState?.isDiscarded || run.applied.size > 0);
  const time = runTime(run, now.value);
  const nodes = stages.map((each) => ({
    id: each.id,
    needs: each.needs,
    group: each.group,
    kind: kindOf(each),
    sendsBackTo: each.sendsBackTo,
    status: each.status,
    icon: iconOfStage(each),
    // A node has room for two facts, and that it is a mock matters more than its time.
    detail: each.mock ? `${stageWord(each)} · mock` : describeStage(each, now.value).split(' · ', 2).join(' · '),
  }));
  const notes = [
    run.pause?.reason !== 'gate' && run.pause?.message,
    ...run.notices.slice(-3).map(({ message }) => message),
  ].filter(Boolean);
  return (
    <main>
      <header class="row run-header">
        <Icon {...RUN_ICONS[run.status]} />
        <h1 title={`${run.workflow} · ${run.id}`}>{runTitle(run)}</h1>
        {run.mock && <Badge title="No agent was called. The answers are made up.">mock</Badge>}
        {run.background && canStop(run) && <Badge title="It goes on when this window closes.">background</Badge>}
        {run.planOnly && <Badge>plan only</Badge>}
        <span class="muted grow">
          <span role="status">{`${runWord(run)} · ${describeProgress(run)}`}</span>
          {['', time, describeSpent(spentBy(stages))].filter((fact, index) => fact || !index).join(' · ')}
        </span>
        <span class="row actions">
          {trusted.value && canStop(run) && (
            <Button
              label={run.stopRequested ? 'Stopping…' : 'Stop'}
              disabled={run.stopRequested}
              does={{ do: 'stop' }}
            />
          )}
          {trusted.value && <MainAction run={run} />}
        </span>
        <span class="row tools">
          {run.status === 'running' && chosen.value && (
            <Button icon="eye" short="Follow" label="Follow the Running Stage" does={() => choose(undefined)} />
          )}
          <Button
            icon="graph-left"
            short="Timeline"
            label="Timeline"
            pressed={showsTimeline}
            does={() => setShowsTimeline(!showsTimeline)}
          />
          {sets.length > 0 && (
            <Button icon="diff-multiple" short="Changes" label="Open the Run's Changes" does={{ do: 'openChanges' }} />
          )}
          {idle && sets.length > 0 && (
            <Button icon="discard" short="Undo" label="Undo the Run…" does={{ do: 'undo' }} />
          )}
          {idle && [...sets, ...run.applied.values()].some(({ undone }) => undone?.length) && (
            <Button icon="redo" short="Redo" label="Redo the Run…" does={{ do: 'redo' }} />
          )}
          {trusted.value && (
            <Button icon="export" short="Report" label="Export a Report" does={{ do: 'exportReport' }} />
          )}
          {run.identity && (
            <Button icon="file-code" short="Workflow" label="Open the Workflow" does={{ do: 'openWorkflow' }} />
          )}
        </span>
      </header>
      <Branch run={run} />
      <Permissions run={run} />
      {run.status === 'failed' && !stages.some(({ status }) => status === 'failed') && (
        <Callout level="error">{run.error}</Callout>
      )}
      {notes.length > 0 && (
        <Callout level="info">
          {notes.map((note, index) => (
            <p key={index}>{note}</p>
          ))}
        </Callout>
      )}
      {showsTimeline ? (
        <Timeline run={run} current={stage?.id} />
      ) : (
        <Graph key={run.key} nodes={nodes} current={stage?.id} onPick={choose} />
      )}
      {stage && <Stage key={`${run.key} ${stage.id}`} run={run} stage={stage} />}
    </main>
  );
}
