import { type CallResult, callAgent } from '../../agents/call';
import { describeFailure } from '../../agents/failure';
import { isCli } from '../../agents/registry';
import type { Access, AgentEvent, Failure, Session } from '../../agents/types';
import { sum } from '../../agents/usage';
import { isCompletePlan, planPrefix } from '../../plan-format/prompt';
import type { EventBody } from '../../records/events';
import { sha256OfAnswer } from '../../records/results';
import { listSome } from '../../text';
import type { AgentStage, Task } from '../../workflow/graph';
import type { Work } from '../context';
import { CallFiles, type Round } from './call-files';
import { captureGenerated, generatedFolder } from './generated-files';
import { guardReadOnly } from './guard';
import { type Prompt, savedText, sentText } from './prompt';
import type { Replay } from './replay';
import { enterWorkplace } from './workplace';

export interface TaskAnswer {
  task: Task;
  text: string;
  file: string;
  failure?: Failure;
  /** The worktree's commit or the project's tree after it, where that was asked for and can be known. */
  stateAfter?: string;
  replayed: boolean;
}

export interface TaskCall extends Round {
  task: Task;
  prompt(): Promise<Prompt>;
  replay: Replay;
  /** A review loop compares and restores states, so it needs one after each executor. */
  inLoop?: boolean;
  /** The agent's own session to go on in. */
  session?: Session;
}

type CallStart = Omit<Extract<EventBody, { event_type: 'invocation_started' }>, 'event_type'>;

/** A reviewer from config.yml keeps the arguments that it was given; a built-in one can only read. */
export function accessOf({ run, stage }: Pick<Work<AgentStage>, 'run' | 'stage'>, task: Task): Access {
  return stage.access !== 'edit' || (task.role === 'reviewer' && run.agents.get(task.agent).builtIn)
    ? 'read-only'
    : 'edit';
}

export function describeTaskFailure({ task, failure }: TaskAnswer): string {
  return `${task.agent}: ${failure ? describeFailure(failure) : ''}`;
}

/** One call in a stage, with its files and its lines in the journal. */
export async function callTask(work: Work<AgentStage>, call: TaskCall): Promise<TaskAnswer> {
  const { run, stage, signal } = work;
  const { task, round, audit } = call;
  const agent = run.agents.get(task.agent);
  const files = new CallFiles(work.folder, task, call);
  const start: CallStart = {
    node_id: stage.id,
    task_id: task.id,
    provider: task.agent,
    role: task.role,
    model: task.model ?? agent.fields.default_model ?? undefined,
    requested_reasoning: task.effort,
    round_num: round,
    audit_round_num: audit,
    output_file: files.output,
    log_file: run.agents.config.keepLogs ? files.log : undefined,
    log_presentation_format: isCli(agent.adapter) && agent.adapter.decode ? 'json_lines' : 'plain',
    log_presentation_profile: agent.mock && 'mock',
    prompt_file: files.prompt,
    activity_file: files.activity,
  };

  const earlier = call.replay.find(task, call);
  if (earlier) {
    const { stateAfter, answerSha256, session } = earlier.call;
    files.start(earlier.prompt);
    files.finish(earlier.answer, false);
    earlier.copyGeneratedTo(files.output);
    const fields = { ...start, log_file: undefined, replayed: true };
    run.journal.add({ event_type: 'invocation_started', ...fields });
    run.journal.add({
      event_type: 'invocation_finished',
      ...fields,
      answer_sha256: answerSha256,
      state_after: stateAfter,
      session,
    });
    if (work.commits && stateAfter && task.role === 'executor') work.commits.after = stateAfter;
    return { task, text: earlier.answer, file: files.output, stateAfter, replayed: true };
  }

  signal.throwIfAborted();
  run.spending.check();
  const plans = stage.access === 'plan' && task.role === 'executor';
  const prompt = [...(plans ? [planPrefix(true)] : []), ...(await call.prompt())];
  files.start(run.agents.masker.mask(savedText(prompt)));
  const startedAt = Date.now();
  run.journal.add({ event_type: 'invocation_started', ...start });
  const { result, stateAfter } = await callInWorkplace(work, call, files, start, sentText(prompt)).finally(() =>
    files.close(),
  );
  call.replay.diverge();
  if (plans && !result.failure && !isCompletePlan(result.answer)) {
    result.failure = {
      kind: 'malformed_provider_output',
      message: 'The plan is incomplete: it does not end with PLAN READY.',
      advice: 'It may be asking a question. Read it, and retry the stage with a note.',
    };
  }

  const { usage, failure, answer, session } = result;
  const total = sum(usage?.input, usage?.output);
  run.spending.add(total ?? result.estimatedTokens, result.cost.usd);
  const end = {
    ...start,
    duration_ms: Date.now() - startedAt,
    attempt_count: result.attempts,
    provider_tokens: {
      input: usage?.input ?? null,
      cached_input: usage?.cached ?? null,
      cache_write: usage?.cacheWrite ?? null,
      output: usage?.output ?? null,
      reasoning: usage?.reasoning ?? null,
      total: total ?? null,
    },
    provider_usage_status: usage ? 'full' : 'none',
    visible_estimate_tokens: result.estimatedTokens,
    configured_cost_usd: result.cost.usd,
    invocation_cost_confidence: result.cost.confidence,
    session,
  };
  if (failure)
    run.journal.add({
      event_type: 'invocation_failed',
      ...end,
      error: failure.message,
      failure_kind: failure.kind,
      failure_advice: failure.advice,
    });
  else
    run.journal.add({
      event_type: 'invocation_finished',
      ...end,
      output_extraction_status: 'success',
      answer_sha256: sha256OfAnswer(answer),
      state_after: stateAfter,
    });
  signal.throwIfAborted();
  return { task, text: answer, file: files.output, failure, stateAfter, replayed: false };
}

async function callInWorkplace(
  work: Work<AgentStage>,
  { task, round, audit, inLoop, session }: TaskCall,
  files: CallFiles,
  start: CallStart,
  prompt: string,
): Promise<{ result: CallResult; stateAfter?: string }> {
  const { run, stage, signal } = work;
  const { journal } = run;
  const agent = run.agents.get(task.agent);
  const access = accessOf(work, task);
  const executes = task.role === 'executor';
  const place = await enterWorkplace(work, stage.worktree, executes && access === 'edit');
  const guard = access === 'read-only' && !place.disposable ? await guardReadOnly(work, agent) : undefined;
  const onEvent = (event: AgentEvent): void => {
    files.write(event);
    run.turn?.onEvent(event);
    if (event.type === 'denied')
      journal.add({
        event_type: 'tool_denied',
        node_id: stage.id,
        task_id: task.id,
        tool: event.name,
        detail: event.detail,
        command: access === 'edit' ? event.command : undefined,
      });
    if (event.type === 'notice')
      journal.note('warning', event.operation ?? 'agent_notice', `${task.agent}: ${event.text}`, stage.id);
  };

  const result = await callAgent(run.agents, {
    agent,
    prompt,
    access,
    cwd: place.cwd,
    model: task.model,
    effort: task.effort,
    maxTurns: run.turn?.maxTurns,
    session: session ?? run.turn?.session,
    seat: run.turn
      ? undefined
      : {
          stage: stage.id,
          task: task.id,
          role: task.role,
          round,
          audit,
          findings: stage.findings && executes,
          outputFile: files.output,
          inWorkspace: place.inCheckout,
        },
    logFile: start.log_file ?? undefined,
    signal,
    makeCopy: guard?.makeCopy,
    onEvent,
    beforeRetry: run.turn
      ? undefined
      : async ({ reason, seconds }, failure) => {
          files.close();
          const retryAt = new Date(Date.now() + seconds * 1000).toISOString();
          const message =
            reason === 'configured'
              ? `${task.agent}: ${(failure?.message ?? 'The output matches a retry rule').replace(/\.$/, '')}.`
              : `${task.agent} is at its ${reason === 'quota' ? 'usage limit' : 'capacity'}.`;
          journal.add({
            event_type: 'runtime_log',
            level: 'warning',
            operation: reason === 'quota' ? 'quota_retry_scheduled' : 'retry_scheduled',
            message,
            node_id: stage.id,
            task_id: task.id,
            retry_at: retryAt,
          });
          await place.reset();
        },
  });
  files.finish(result.answer, !isCli(agent.adapter) || !agent.adapter.decode);
  if (access === 'edit' && !agent.mock) work.editing?.report(result.edited);
  if (result.discarded.length)
    journal.note(
      'warning',
      'writes_discarded',
      `${task.agent} wrote in its throwaway copy. Discarded: ${listSome(result.discarded)}.`,
      stage.id,
    );
  const violation = await guard?.violation();
  result.failure ??= violation;
  if (result.failure?.kind === 'timeout')
    journal.note(
      'warning',
      result.failure.idle ? 'invocation_idle_timeout' : 'invocation_timeout',
      `${task.agent}: ${result.failure.message}.`,
      stage.id,
    );

  if (!result.failure && executes && access === 'edit')
    await captureGenerated(work, place, result.answer, generatedFolder(files.output));
  const commit = await place.leave(signal.aborted ? 'cancelled' : result.failure ? 'failed' : 'successful');
  if (commit && work.commits) work.commits.after = commit;
  if (work.commits || !inLoop || !executes) return { result, stateAfter: work.commits?.after };
  return { result, stateAfter: work.editing ? (await run.tracker.take())?.tree : run.tracker.last?.tree };
}
