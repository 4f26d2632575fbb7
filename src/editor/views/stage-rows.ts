import { changeSetIdsOf } from '../../core/records/change-sets';
import { describeCall, describeStage, elapsed } from '../../core/records/describe';
import { areInRounds, awaitsAnswer, type CallState, latestCalls, type StageState } from '../../core/records/state';
import { iconOfStage, STAGE_ICONS } from '../../protocol/icons';
import { type FollowedRun, refOf } from '../run/store';
import type { Row } from './tree';

export function describeNeeds(needs: readonly string[]): string {
  return needs.length ? `after ${needs.slice(0, 3).join(', ')}${needs.length > 3 ? ', …' : ''}` : '';
}

function callRow(parent: Row, call: CallState, index: number, inRounds: boolean): Row {
  const verdict = call.verdict && (call.verdict.approved ? 'approves' : 'requests changes');
  const round = inRounds && `${call.audit ? `audit ${call.audit}, ` : ''}round ${call.round}`;
  return {
    id: `${parent.id}/${index}`,
    label: describeCall(call),
    description: [round, verdict ?? (call.role === 'reviewer' && 'reviews'), elapsed(call)].filter(Boolean).join(' · '),
    tooltip: call.error,
    icon: call.verdict?.approved === false ? { id: 'request-changes' } : STAGE_ICONS[call.status],
    command: 'crewdeck.showRun',
    run: parent.run,
    stage: parent.stage,
  };
}

export function stageRow(parent: Pick<Row, 'id' | 'workflow'>, run: FollowedRun, stage: StageState): Row {
  const calls = latestCalls(stage);
  const changed =
    changeSetIdsOf(run.state, stage).length > 0 ||
    (stage.result?.commits !== undefined && stage.result.commits.before !== stage.result.commits.after);
  const row: Row = {
    id: `${parent.id}/${stage.id}`,
    label: stage.id,
    description: [describeStage(stage), describeNeeds(stage.needs)].filter(Boolean).join(' · '),
    tooltip: stage.error,
    icon: iconOfStage(stage),
    traits: [
      'stage',
      parent.workflow && run.state.status !== 'running' && 'runnable',
      awaitsAnswer(stage) && 'gate',
      stage.status === 'succeeded' && 'output',
      changed && 'changes',
    ],
    command: 'crewdeck.showRun',
    workflow: parent.workflow,
    run: refOf(run),
    stage: stage.id,
  };
  const changes: Row = {
    id: `${row.id}/changes`,
    label: 'Changes',
    icon: { id: 'diff-multiple' },
    traits: ['changes'],
    command: 'crewdeck.openChanges',
    run: row.run,
    stage: stage.id,
  };
  const inRounds = areInRounds(calls);
  const children = (): Row[] => [
    ...calls.map((call, index) => callRow(row, call, index, inRounds)),
    ...(changed ? [changes] : []),
  ];
  return calls.length > 1 || changed ? { ...row, children } : row;
}
