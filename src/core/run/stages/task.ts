import { copyFileSync, readFileSync } from 'node:fs';
import { isCli } from '../../agents/registry';
import type { Session } from '../../agents/types';
import { sum } from '../../agents/usage';
import { describeFailure, type Failure } from '../../failure';
import { writeNew } from '../../files';
import { isCompletePlan, planPrefix } from '../../plan-format/prompt';
import type { EventBody } from '../../records/events';
import type { AgentStage, Task } from '../../workflow/graph';
import { StageFailure, type Work } from '../context';
import { callExecutor } from './agent-call';
import { type CallFiles, callFiles, type Round } from './call-files';
import { type Prompt, savedText, sentText } from './prompt';
import type { Replay, Replayed } from './replay';
import { canFollowUp, type FollowUp, followUpOnFeedback, mayBeTheSession } from './sessions';

export interface TaskAnswer {
  task: Task;
  /** Holds the answer, or after a failure as much as had come. */
  file: string;
  failure?: Failure;
  /** The worktree's commit or the project's tree after it, where that can be known. */
  stateAfter?: string;
  session?: Session;
}

export interface TaskCall extends Round {
  task: Task;
  prompt(): Promise<Prompt>;
  replay: Replay;
  /** Tried in place of `prompt`, where the agent keeps sessions. */
  followUp?: FollowUp;
}

type CallStart = Omit<Extract<EventBody, { event_type: 'invocation_started' }>, 'event_type'>;

const INCOMPLETE_PLAN: Failure = {
  code: 'malformed_provider_output',
  message: 'The plan is incomplete: it does not end with PLAN READY.',
  remedy: 'It may be asking a question. Read it, and retry the stage with a note.',
};

export function textOf({ file }: Pick<TaskAnswer, 'file'>): string {
  return readFileSync(file, 'utf8');
}

export function describeTaskFailure({ task, failure }: TaskAnswer): string {
  return `${task.agent}: ${failure ? describeFailure(failure) : ''}`;
}

export function stageFailureOf(failed: readonly TaskAnswer[]): StageFailure {
  return new StageFailure(failed.map(describeTaskFailure).join('\n'), failed[0]?.failure?.code);
}

function startOf({ run, stage }: Work<AgentStage>, { task, round, audit }: TaskCall, files: CallFiles): CallStart {
  const { agents, config } = run.project;
  const { adapter, fields, mock } = agents.get(task.agent);
  return {
    node_id: stage.id,
    task_id: task.id,
    provider: task.agent,
    role: task.role,
    model: task.model ?? fields.default_model ?? undefined,
    requested_reasoning: task.effort,
    round_num: round,
    audit_round_num: audit,
    output_file: files.answer,
    log_file: config.keepLogs ? files.log : undefined,
    log_presentation_format: isCli(adapter) && adapter.decode ? 'json_lines' : 'plain',
    log_presentation_profile: mock && 'mock',
    prompt_file: files.prompt,
    activity_file: files.activity,
  };
}

function replay({ run, commits }: Work, task: Task, earlier: Replayed, files: CallFiles, start: CallStart): TaskAnswer {
  const { stateAfter, answerSha256, session } = earlier.call;
  writeNew(files.prompt, earlier.prompt);
  copyFileSync(earlier.answerFile, files.answer);
  earlier.copyGeneratedTo(files.answer);
  const fields = { ...start, log_file: undefined, replayed: true };
  run.journal.add({ event_type: 'invocation_started', ...fields });
  run.journal.add({
    event_type: 'invocation_finished',
    ...fields,
    answer_sha256: answerSha256,
    state_after: stateAfter,
    session,
  });
  if (commits && stateAfter && task.role === 'executor') commits.after = stateAfter;
  return { task, file: files.answer, stateAfter, session };
}

/** One call in a stage, with its files and its lines in the journal. */
export async function callTask(work: Work<AgentStage>, call: TaskCall): Promise<TaskAnswer> {
  const { task } = call;
  const files = callFiles(work.folder, task, call);
  const earlier = call.replay.find(task, call);
  if (earlier) return replay(work, task, earlier, files, startOf(work, call, files));
  const followUp = canFollowUp(work, task) ? (call.followUp ?? followUpOnFeedback(work, task)) : undefined;
  if (followUp && [undefined, work.run.projectFolder.root].includes(followUp.session.folder)) {
    const answer = await makeCall(work, { ...call, prompt: async () => followUp.prompt }, files, followUp.session);
    if (!answer.failure || !mayBeTheSession(answer.failure)) return answer;
    const message = `The session could not be continued, so the whole prompt is sent again. ${describeTaskFailure(answer)}`;
    work.run.journal.note('warning', 'session_lost', message, work.stage.id);
  }
  return makeCall(work, call, files);
}

async function makeCall(
  work: Work<AgentStage>,
  call: TaskCall,
  files: CallFiles,
  inSession?: Session,
): Promise<TaskAnswer> {
  const { run, stage, signal } = work;
  const { task } = call;
  const start = startOf(work, call, files);
  signal.throwIfAborted();
  run.spending.check();
  const plans = stage.access === 'plan' && task.role === 'executor';
  const prompt = [...(plans ? [planPrefix(true)] : []), ...(await call.prompt())];
  writeNew(files.prompt, run.project.masker.mask(savedText(prompt)));
  const startedAt = Date.now();
  run.journal.add({ event_type: 'invocation_started', ...start });
  const outcome = await callExecutor(work, { ...call, prompt: sentText(prompt), files, session: inSession });
  call.replay.diverge();

  const { usage, session } = outcome;
  const failure =
    outcome.failure ?? (plans && !isCompletePlan(textOf({ file: files.answer })) ? INCOMPLETE_PLAN : undefined);
  const stateAfter = work.commits?.after ?? run.projectFolder.latest?.tree;
  const total = sum(usage?.input, usage?.output);
  run.spending.add(total ?? outcome.estimatedTokens, outcome.cost.usd);
  const end = {
    ...start,
    duration_ms: Date.now() - startedAt,
    attempt_count: outcome.attempts,
    provider_tokens: {
      input: usage?.input ?? null,
      cached_input: usage?.cached ?? null,
      cache_write: usage?.cacheWrite ?? null,
      output: usage?.output ?? null,
      reasoning: usage?.reasoning ?? null,
      total: total ?? null,
    },
    provider_usage_status: usage ? 'full' : 'none',
    visible_estimate_tokens: outcome.estimatedTokens,
    configured_cost_usd: outcome.cost.usd,
    invocation_cost_confidence: outcome.cost.confidence,
    session,
  };
  if (failure)
    run.journal.add({
      event_type: 'invocation_failed',
      ...end,
      error: failure.message,
      failure_kind: failure.code,
      failure_advice: failure.remedy,
    });
  else
    run.journal.add({
      event_type: 'invocation_finished',
      ...end,
      output_extraction_status: 'success',
      answer_sha256: outcome.answerSha256,
      state_after: stateAfter,
    });
  signal.throwIfAborted();
  return { task, file: files.answer, failure, stateAfter, session };
}
