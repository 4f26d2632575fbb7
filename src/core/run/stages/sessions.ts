import { keepsSessions } from '../../agents/call';
import type { Session } from '../../agents/types';
import type { Failure } from '../../failure';
import type { EventOf } from '../../records/events';
import { RunRecord } from '../../records/record';
import { latestCalls, type RunState, type StageState } from '../../records/state';
import type { AgentStage, Task } from '../../workflow/graph';
import type { Work } from '../context';
import { accessOf } from './agent-call';
import { followUp, type Prompt } from './prompt';

/** A call that goes on in the agent's own session, and all that it must be told there. */
export interface FollowUp {
  session: Session;
  prompt: Prompt;
}

/** A new session would meet these just the same. */
const NOT_THE_SESSIONS: readonly Failure['code'][] = [
  'cancelled',
  'timeout',
  'quota_or_rate_limit',
  'auth_or_permission',
  'not_installed',
];

export function mayBeTheSession({ code }: Failure): boolean {
  return !NOT_THE_SESSIONS.includes(code);
}

/** A session belongs to the folder that it ran in, and a checkout is made anew for each call. */
export function canFollowUp(work: Work<AgentStage>, task: Task): boolean {
  return !work.stage.worktree && keepsSessions(work.run.project.agents.get(task.agent), accessOf(work, task));
}

/** The sessions that gave a stage's result. They no longer tell the truth once the user has edited or undone it. */
export function sessionsBehind(
  root: string,
  run: Pick<RunState, 'changeSets'>,
  stage: StageState,
): EventOf<'feedback_given'>['answered_in'] {
  const { result, reusedFrom, id, changeSets } = stage;
  if (!result || result.edited_by_user || changeSets.some((set) => run.changeSets.get(set)?.undone?.length))
    return undefined;
  const origin = reusedFrom ? RunRecord.open(root, reusedFrom)?.state.stages.get(id) : stage;
  const calls = origin?.result?.key === result.key ? latestCalls(origin) : [];
  const sessions = calls.flatMap(({ task, role, session, status }) =>
    session && role === 'executor' && status === 'succeeded' ? [[task, session] as const] : [],
  );
  return sessions.length ? { key: result.key, sessions: Object.fromEntries(sessions) } : undefined;
}

/** For an executor's first call after its stage was sent back or given a note, while its prompt is what it was. */
export function followUpOnFeedback({ run, stage, key }: Work<AgentStage>, task: Task): FollowUp | undefined {
  const { sessions, feedback = [], changeSets = [] } = run.journal.stage(stage.id) ?? {};
  const session = sessions?.key === key && !stage.reviewersFirst ? sessions.byTask[task.id] : undefined;
  const isUndone = changeSets.some((set) => run.journal.run.changeSets.get(set)?.undone?.length);
  return session && !isUndone ? { session, prompt: followUp(feedback.slice(sessions?.heard)) } : undefined;
}
