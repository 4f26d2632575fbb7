import { signal } from '@preact/signals';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { changeSetIdsOf } from '../../core/records/change-sets';
import { describeCall, describeStage } from '../../core/records/describe';
import {
  areInRounds,
  type CallState,
  canResume,
  type RunState,
  reopenableCall,
  type StageState,
} from '../../core/records/state';
import { iconOfStage } from '../../protocol/icons';
import type { RecordFile } from '../../protocol/panel';
import { Button, Empty, Icon, Tabs } from '../controls';
import { act, now, trusted } from '../host';
import { Activity } from './activity';
import { Attention } from './attention';
import { Changes } from './changes';
import { Log } from './log';
import { callFile, FileText, Output } from './output';
import { Usage } from './usage';

const TABS = ['Output', 'Findings', 'Changes', 'Prompt', 'Command', 'Activity', 'Log', 'Files', 'Usage'] as const;
type Tab = (typeof TABS)[number];

/** The tab stays the same from stage to stage, wherever a stage has it. */
const wantedTab = signal<Tab>('Output');

function tabsOf(run: RunState, stage: StageState): Tab[] {
  const has = (kind: string): boolean => stage.result?.artifacts.some((artifact) => artifact.kind === kind) ?? false;
  const [called, byAgent] = [stage.calls.length > 0, stage.calls.some(({ role }) => role !== 'command')];
  const offered = {
    Output: true,
    Findings: has('findings') || (run.foreign && byAgent),
    Changes: !run.foreign && (called || changeSetIdsOf(run, stage).length > 0 || stage.result?.commits),
    Prompt: byAgent,
    Command: called && !byAgent,
    Activity: byAgent && !run.foreign,
    Log: called,
    Files: has('generated_file'),
    Usage: byAgent,
  };
  return TABS.filter((tab) => offered[tab]);
}

function fileOf(tab: Tab, stage: StageState, call: CallState | undefined): RecordFile | undefined {
  if (tab === 'Findings' || (tab === 'Output' && stage.status === 'succeeded'))
    return { kind: tab === 'Output' ? 'output' : 'findings', stage: stage.id };
  const path = {
    Output: call?.files.output,
    Prompt: call?.files.prompt,
    Command: call?.files.prompt,
    Log: call?.files.log,
  }[tab as string];
  return path ? callFile(path) : undefined;
}

function Content({
  tab,
  run,
  stage,
  call,
}: {
  tab: Tab;
  run: RunState;
  stage: StageState;
  call: CallState | undefined;
}): JSX.Element | null {
  const file = fileOf(tab, stage, call);
  switch (tab) {
    case 'Output':
      return <Output stage={stage} />;
    case 'Findings':
      return file ? <FileText file={file} revision={stage.result} empty="This stage kept no findings." /> : null;
    case 'Changes':
      return <Changes run={run} stage={stage} />;
    case 'Prompt':
    case 'Command':
      return file ? (
        <FileText plain file={file} empty="The prompt was not kept." />
      ) : (
        <Empty>Crewplane does not keep prompts.</Empty>
      );
    case 'Activity':
      return call ? <Activity call={call} /> : null;
    case 'Log':
      return file ? (
        <Log key={JSON.stringify(file)} file={file} live={call?.status === 'running'} />
      ) : (
        <Empty>This call has no log.</Empty>
      );
    case 'Usage':
      return <Usage stage={stage} />;
    case 'Files':
      return (
        <ul class="files">
          {stage.result?.artifacts
            .filter(({ kind }) => kind === 'generated_file')
            .map(({ relative_path: path }) => (
              <li key={path}>
                <button type="button" onClick={() => act({ do: 'open', file: { kind: 'generated', path } })}>
                  <Icon id="file" />
                  <span>{path.split('/').slice(3).join('/')}</span>
                </button>
              </li>
            ))}
        </ul>
      );
  }
}

function callLabel(call: CallState, { calls, attempt }: StageState): string {
  const inRounds = areInRounds(calls);
  const number = calls.some(
    (other) => other.agent === call.agent && other.role === call.role && other.task !== call.task,
  )
    ? ` ${Number(call.task.split('_').at(-1)) + 1}`
    : '';
  return [
    `${describeCall(call)}${number}${call.role === 'reviewer' ? ', reviewer' : ''}`,
    call.audit && `audit ${call.audit}`,
    inRounds && `round ${call.round}`,
    attempt > 1 && `attempt ${call.attempt}`,
  ]
    .filter(Boolean)
    .join(', ');
}

export function Stage({ run, stage }: { run: RunState; stage: StageState }): JSX.Element {
  const [picked, setPicked] = useState<number>();
  const tabs = tabsOf(run, stage);
  const tab = tabs.includes(wantedTab.value) ? wantedTab.value : 'Output';
  const latest =
    stage.calls.findLast(({ status }) => status === 'running') ??
    stage.calls.findLast(({ status, attempt }) => status === 'failed' && attempt === stage.attempt) ??
    stage.calls.findLast(({ role }) => role !== 'reviewer');
  const call = stage.calls[picked ?? -1] ?? latest ?? stage.calls[0];
  const file = fileOf(tab, stage, call);
  const { id } = stage;
  const canSteer = trusted.value && run.status !== 'running' && canResume(run);
  const isOurs = stage.status === 'succeeded' && !run.foreign;

  return (
    <section class="stage" aria-label={`Stage ${id}`}>
      <header class="row">
        <Icon {...iconOfStage(stage)} />
        <h2>{id}</h2>
        <span class="muted grow">
          {[describeStage(stage, now.value), stage.result?.edited_by_user && 'edited by you']
            .filter(Boolean)
            .join(' · ')}
        </span>
        <span class="row tools">
          {stage.reusedFrom && (
            <Button
              icon="history"
              short="Earlier Run"
              label="Show the Run It Came From"
              does={{ do: 'openSource', stage: id }}
            />
          )}
          {canSteer && isOurs && stage.agents.length > 0 && (
            <Button icon="reply" short="Reply" label="Reply…" does={{ do: 'reply', stage: id }} />
          )}
          {trusted.value &&
            stage.status !== 'running' &&
            !run.branchState?.isDiscarded &&
            reopenableCall(run, stage) && (
              <Button
                icon="terminal"
                short="Terminal"
                label="Continue in Terminal"
                does={{ do: 'continueInTerminal', stage: id }}
              />
            )}
          {canSteer && isOurs && (
            <Button icon="edit" short="Edit" label="Edit Output" does={{ do: 'editOutput', stage: id }} />
          )}
          {stage.status === 'succeeded' && (
            <Button
              icon="git-compare"
              short="Compare"
              label="Compare with an Earlier Run…"
              does={{ do: 'compareWithEarlier', stage: id }}
            />
          )}
          {file && (
            <Button icon="go-to-file" short="Open" label={`Open ${tab} in an Editor`} does={{ do: 'open', file }} />
          )}
        </span>
      </header>
      <Attention run={run} stage={stage} canSteer={canSteer} />
      <div class="tab-bar">
        <Tabs label="Details" names={tabs} current={tab} onPick={(next) => Object.assign(wantedTab, { value: next })} />
        {stage.calls.length > 1 && ['Prompt', 'Command', 'Activity', 'Log'].includes(tab) && (
          <select
            aria-label="Call"
            value={call && stage.calls.indexOf(call)}
            onChange={(event) => setPicked(Number(event.currentTarget.value))}
          >
            {stage.calls.map((each, index) => (
              <option key={index} value={index}>
                {callLabel(each, stage)}
              </option>
            ))}
          </select>
        )}
      </div>
      <div class="tab-content" role="tabpanel" aria-label={tab}>
        <Content tab={tab} run={run} stage={stage} call={call} />
      </div>
    </section>
  );
}
