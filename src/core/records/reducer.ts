import { asFailureCode } from '../failure';
import type { EventOf, Outline, RunEvent, RunFacts } from './events';
import type { RunRequest } from './request';
import type { CallState, RunHeader, RunState, RunStatus, StageState } from './state';

const MOST_NOTICES = 50;
const MOST_SAVED_NAMED = 5;

/** What is done to a run's records afterwards does not make it the run that was active last. */
const AFTERTHOUGHTS: readonly RunEvent['event_type'][] = [
  'changes_recorded',
  'changes_undone',
  'output_edited',
  'work_applied',
  'branch_saved',
  'branch_extended',
  'run_discarded',
  'files_saved',
  'runtime_log',
];

/** The part of a run's header that follows from what was asked for, and of which workflow. */
export function describedBy(
  facts: RunFacts,
  request: Pick<RunRequest, 'name' | 'plan' | 'branch'>,
): Omit<RunHeader, 'key' | 'id' | 'status' | 'startedAt' | 'activeAt' | 'milliseconds'> {
  return {
    name: request.name,
    branch: request.branch,
    workflow: facts.workflow_name,
    identity: facts.workflow_identity,
    mock: facts.mock,
    background: Boolean(facts.background),
    retryOf: facts.retry_of,
    planOnly: Boolean(request.plan),
    foreign: facts.crewdeck_format === undefined,
  };
}

/** A run before its first event. */
export function initialState(
  { key, id, startedAt }: Pick<RunHeader, 'key' | 'id' | 'startedAt'>,
  facts: RunFacts,
  request: RunRequest,
  outlines: readonly Outline[] = [],
): RunState {
  return {
    ...describedBy(facts, request),
    key,
    id,
    startedAt,
    facts,
    request,
    status: 'running',
    budget: {},
    activeAt: startedAt,
    milliseconds: 0,
    lastStartedAt: startedAt,
    stages: new Map(outlines.map((outline) => [outline.id, newStage(outline)])),
    checkpoints: [],
    recordedUpTo: 0,
    changeSets: new Map(),
    applied: new Map(),
    notices: [],
  };
}

/**
 * The one way from events to state, for every view and for resuming. It changes nothing it is given,
 * and a stage that no event touched keeps its identity, so views can tell what to repaint.
 */
export function reduce(state: RunState, events: readonly RunEvent[]): RunState {
  if (!events.length) return state;
  // Copied once for the whole batch: a copy per event would be quadratic in the size of the graph.
  const run = copyOf(state);
  for (const event of events) apply(run, event);
  const adds = events.some(({ event_type: type }) => type === 'topology_expanded' || type === 'workflow_started');
  return adds ? copyOf(run) : run;
}

/** `apply` adds a foreach's instances at the end. Here they move before their group, for all groups in one pass. */
function inOrder(stages: RunState['stages']): RunState['stages'] {
  const ordered: RunState['stages'] = new Map();
  for (const stage of stages.values()) {
    if (stage.group) continue;
    for (const id of stage.instances ?? []) {
      const instance = stages.get(id);
      if (instance) ordered.set(id, instance);
    }
    ordered.set(stage.id, stage);
  }
  return ordered;
}

/** A copy that `apply` may change. */
export function copyOf(state: RunState): RunState {
  return {
    ...state,
    stages: inOrder(state.stages),
    checkpoints: [...state.checkpoints],
    changeSets: new Map(state.changeSets),
    applied: new Map(state.applied),
  };
}

/** The state of a run that ended without saying so in its journal. */
export function settle(state: RunState, status: RunStatus, time = state.activeAt): RunState {
  const run = { ...state, stages: new Map(state.stages) };
  end(run, status, time);
  return run;
}

function newStage(outline: Outline, group?: string): StageState {
  const { id, mode, dependencies, providers, mock = false, worktree } = outline;
  return {
    id,
    mode,
    needs: dependencies,
    agents: providers,
    mock,
    worktree,
    sendsBackTo: outline.sends_back_to,
    group,
    status: 'pending',
    attempt: 0,
    calls: [],
    notices: [],
    savesAtStart: 0,
    changeSets: [],
    feedback: [],
    timesSentBack: 0,
  };
}

function redeclared(stage: StageState, fresh: StageState): StageState {
  const { mode, needs, agents, mock, worktree, sendsBackTo, group } = fresh;
  return { ...stage, mode, needs, agents, mock, worktree, sendsBackTo, group };
}

const RESET = {
  status: 'pending',
  error: undefined,
  failureCode: undefined,
  result: undefined,
  reusedFrom: undefined,
  outdated: undefined,
  repeated: undefined,
  gate: undefined,
  startedAt: undefined,
  endedAt: undefined,
} as const;

function update(run: RunState, id: string, change: (stage: StageState) => Partial<StageState>): void {
  const stage = run.stages.get(id) ?? newStage({ id, mode: 'sequential', dependencies: [], providers: [] });
  run.stages.set(id, { ...stage, ...change(stage) });
}

function updateCall(
  run: RunState,
  event: { node_id: string; task_id: string },
  change: (call: CallState) => Partial<CallState>,
): void {
  update(run, event.node_id, ({ calls }) => {
    const index = calls.findLastIndex((call) => call.task === event.task_id);
    const call = calls[index];
    return call ? { calls: calls.with(index, { ...call, ...change(call) }) } : {};
  });
}

function withinRun(run: RunState, file: string): string {
  const posix = file.replaceAll('\\', '/');
  const start = posix.indexOf(`/${run.key}/`);
  return start === -1 ? posix : posix.slice(start + run.key.length + 2);
}

/** A stage that is over has no call under way, although one that could not even start never said so. */
function ended({ calls }: StageState): CallState[] {
  return calls.map((call) => (call.status === 'running' ? { ...call, status: 'cancelled', retry: undefined } : call));
}

function end(run: RunState, status: RunStatus, time: number): void {
  if (run.status === 'running') run.milliseconds += time - run.lastStartedAt;
  Object.assign(run, { status, endedAt: time });
  if (status !== 'paused') Object.assign(run, { pause: undefined, stopRequested: undefined, resumeRequest: undefined });
  const gatesStayOpen = status === 'paused' || status === 'interrupted';
  for (const stage of run.stages.values()) {
    const cutOff = stage.status === 'running' || (stage.status === 'waiting' && !gatesStayOpen);
    if (cutOff)
      run.stages.set(stage.id, {
        ...stage,
        calls: ended(stage),
        status: status === 'paused' ? 'pending' : 'cancelled',
      });
  }
}

function start(run: RunState, event: EventOf<'workflow_started'>, time: number): void {
  if (!event.kept) run.startedAt = time;
  else if (run.status === 'running') end(run, 'interrupted', run.activeAt);
  const isRetry = run.status !== 'paused' || event.amendment?.steering !== undefined;
  const { facts = run.facts, request = run.request } = event;
  Object.assign(run, describedBy(facts, request), {
    facts,
    request: { ...request, inputs: request.inputs ?? run.request.inputs },
    status: 'running',
    lastStartedAt: time,
    endedAt: undefined,
    error: undefined,
    cancelReason: undefined,
    pause: undefined,
    stopRequested: undefined,
    resumeRequest: undefined,
    ticket: event.ticket,
    steering: event.amendment?.steering,
    budget: event.budget ?? {},
  });
  if (!event.stages) return;
  const [earlier, kept, outdated] = [run.stages, new Set(event.kept), new Set(event.outdated)];
  const resumed = (stage: StageState): StageState => {
    if (kept.has(stage.id)) return outdated.has(stage.id) ? { ...stage, outdated: true } : stage;
    // A stage that had used up its `send_back` would otherwise fail again at once.
    const timesSentBack = isRetry && stage.status === 'failed' ? 0 : stage.timesSentBack;
    return { ...stage, ...RESET, ...(stage.repeated && { repeated: true, result: stage.result }), timesSentBack };
  };
  run.stages = new Map();
  for (const outline of event.stages) {
    const [stage, fresh] = [earlier.get(outline.id), newStage(outline)];
    run.stages.set(outline.id, stage ? resumed(redeclared(stage, fresh)) : fresh);
  }
  // The instances of a foreach keep their past until the expansion is announced again.
  for (const stage of earlier.values())
    if (stage.group && run.stages.has(stage.group)) run.stages.set(stage.id, resumed(stage));
}

function expand(run: RunState, event: EventOf<'topology_expanded'>): void {
  const { group_id: group, additions } = event;
  const owner = run.stages.get(group);
  if (!owner) return;
  const added = new Set(additions.map(({ id }) => id));
  const needed = new Set(additions.flatMap(({ dependencies }) => dependencies));
  const groupNeeds = event.group_dependencies ?? owner.needs;
  for (const id of owner.instances ?? []) if (!added.has(id)) run.stages.delete(id);
  for (const outline of additions) {
    // An instance's item comes from what the group needs.
    const dependencies = outline.dependencies.length ? outline.dependencies : groupNeeds;
    const fresh = newStage({ ...outline, dependencies }, group);
    run.stages.set(outline.id, redeclared(run.stages.get(outline.id) ?? fresh, fresh));
  }
  const ends = [...added].filter((id) => !needed.has(id));
  run.stages.set(group, { ...owner, instances: [...added], needs: ends.length ? ends : groupNeeds });
}

function without<T>({ ...entries }: Record<string, T>, key: string): Record<string, T> {
  delete entries[key];
  return entries;
}

function startCall(run: RunState, event: EventOf<'invocation_started'>, time: number): void {
  const file = (name: string | null | undefined): string | undefined => (name ? withinRun(run, name) : undefined);
  const mock = event.log_presentation_profile === 'mock';
  run.mock ||= mock && run.foreign;
  update(run, event.node_id, (stage) => ({
    mock: stage.mock || (mock && run.foreign),
    // Whatever becomes of this call, the session is no longer where the feedback found it.
    sessions: stage.sessions && { ...stage.sessions, byTask: without(stage.sessions.byTask, event.task_id) },
    calls: [
      ...stage.calls,
      {
        task: event.task_id,
        agent: event.provider,
        role: event.role,
        model: event.model ?? undefined,
        attempt: stage.attempt,
        audit: event.audit_round_num ?? undefined,
        round: event.round_num ?? 1,
        status: 'running',
        mock,
        replayed: event.replayed ?? false,
        startedAt: time,
        files: {
          output: withinRun(run, event.output_file),
          log: file(event.log_file),
          prompt: file(event.prompt_file),
          activity: file(event.activity_file),
        },
        denied: [],
      },
    ],
  }));
}

function endCall(run: RunState, event: EventOf<'invocation_finished' | 'invocation_failed'>, time: number): void {
  const failed = event.event_type === 'invocation_failed' ? event : undefined;
  const { input, output, cached_input: cached } = event.provider_tokens ?? {};
  updateCall(run, event, () => ({
    status: !failed ? 'succeeded' : failed.failure_kind === 'cancelled' ? 'cancelled' : 'failed',
    endedAt: time,
    retry: undefined,
    error: failed?.error ?? undefined,
    tokens:
      input == null && output == null
        ? undefined
        : { input: input ?? 0, cached: cached ?? undefined, output: output ?? 0 },
    estimatedTokens: event.visible_estimate_tokens ?? undefined,
    costUsd: event.configured_cost_usd ?? undefined,
    estimated: event.invocation_cost_confidence === 'partial',
    answerSha256: event.answer_sha256,
    stateAfter: event.state_after,
    session: event.session,
  }));
}

function log(run: RunState, { level, message, operation, node_id, task_id, retry_at }: EventOf<'runtime_log'>): void {
  if (node_id && task_id && retry_at)
    updateCall(run, { node_id, task_id }, () => ({ retry: { at: Date.parse(retry_at), reason: message } }));
  else if (operation === 'node_resumed' && node_id && run.foreign) update(run, node_id, () => ({ reusedFrom: '' }));
  else if (
    ['debug', 'error'].includes(level) ||
    (level === 'info' && run.foreign) ||
    operation === 'blocked_dependencies' ||
    operation === 'branch' ||
    operation === 'node_resumed'
  )
    return;
  else if (!node_id) run.notices = [...run.notices, { level, message }].slice(-MOST_NOTICES);
  else update(run, node_id, ({ notices }) => ({ notices: [...notices, { level, message }].slice(-MOST_NOTICES) }));
}

/** One step of `reduce`, in place. Stages are replaced and never changed, so earlier copies stay as they were. */
export function apply(run: RunState, event: RunEvent): void {
  const time = Date.parse(event.timestamp);
  const saves = run.checkpoints.at(-1)?.saves ?? 0;
  switch (event.event_type) {
    case 'workflow_started':
      start(run, event, time);
      break;
    case 'workflow_finished':
      end(run, 'succeeded', time);
      break;
    case 'workflow_failed':
      run.error = event.error ?? undefined;
      end(run, 'failed', time);
      break;
    case 'workflow_cancelled':
      run.cancelReason = event.reason;
      end(run, 'cancelled', time);
      break;
    case 'workflow_paused':
      run.pause = { reason: event.reason, message: event.message, budget: event.budget };
      end(run, 'paused', time);
      break;
    case 'node_started':
      update(run, event.node_id, ({ attempt, result }) => ({
        ...RESET,
        ...(event.repeated && { repeated: true, result }),
        status: 'running',
        key: event.key,
        included: event.included,
        attempt: attempt + 1,
        startedAt: time,
        savesAtStart: saves,
        checkpointAtStart: run.checkpoints.length - 1,
        notices: [],
        isSetAside: undefined,
      }));
      break;
    case 'node_finished':
      update(run, event.node_id, (stage) => ({
        status: event.result?.skipped ? 'skipped' : 'succeeded',
        endedAt: time,
        result: event.result,
        reusedFrom: event.reused_from ?? stage.reusedFrom,
        checkpointAtEnd: run.checkpoints.length - 1,
        keptWork: undefined,
        sessions: undefined,
        repeated: undefined,
      }));
      break;
    case 'node_failed':
      update(run, event.node_id, (stage) => ({
        calls: ended(stage),
        status: 'failed',
        endedAt: time,
        error: event.error ?? undefined,
        failureCode: asFailureCode(event.code),
      }));
      break;
    case 'node_blocked':
      update(run, event.node_id, () => ({ status: 'blocked', error: event.error ?? undefined }));
      break;
    case 'node_stopped':
      update(run, event.node_id, (stage) => ({ calls: ended(stage), status: event.status, endedAt: time }));
      break;
    case 'invocation_started':
      startCall(run, event, time);
      break;
    case 'invocation_finished':
    case 'invocation_failed':
      endCall(run, event, time);
      break;
    case 'review_evaluated':
      updateCall(run, event, () => ({ verdict: { approved: event.approved, word: event.verdict } }));
      break;
    case 'tool_denied':
      updateCall(run, event, ({ denied }) => ({
        denied: [...denied, { tool: event.tool, detail: event.detail, command: event.command }].slice(-MOST_NOTICES),
      }));
      break;
    case 'permission_requested': {
      const { id, tool, detail, command } = event;
      update(run, event.node_id, ({ permissionsAsked = 0 }) => ({ permissionsAsked: permissionsAsked + 1 }));
      updateCall(run, event, ({ permissions = [] }) => ({
        permissions: [...permissions, { id, tool, detail, command }],
      }));
      break;
    }
    case 'permission_answered':
      updateCall(run, event, ({ permissions }) => ({
        permissions: permissions?.map((each) =>
          each.id === event.id && !each.answer ? { ...each, answer: event.answer, by: event.by } : each,
        ),
      }));
      break;
    case 'topology_expanded':
      expand(run, event);
      break;
    case 'runtime_log':
      log(run, event);
      break;
    case 'checkpoint_taken':
      run.checkpoints.push({
        checkpoint: event.checkpoint,
        saves: saves + event.saved.length,
        saved: event.saved.slice(0, MOST_SAVED_NAMED),
      });
      if (run.branch !== undefined)
        run.branchState = {
          ...run.branchState,
          tree: event.checkpoint.tree,
          head: event.checkpoint.head,
          isCommitted: false,
        };
      break;
    case 'branch_set_up': {
      const { before, after } = event;
      run.branchState = { ...run.branchState, setups: [...(run.branchState?.setups ?? []), { before, after }] };
      break;
    }
    case 'branch_ready':
      run.branchState = { ...run.branchState, startTree: event.tree };
      run.notices = run.notices.filter(({ level }) => level !== 'info');
      break;
    case 'branch_saved':
      run.branchState = { ...run.branchState, tree: event.tree, head: event.head, isCommitted: event.committed };
      break;
    case 'branch_extended':
      run.branchState = { ...run.branchState, foreignCommit: event.commit };
      break;
    case 'run_discarded':
      run.branchState = { ...run.branchState, isDiscarded: true };
      break;
    case 'work_set_aside':
      update(run, event.node_id, () => ({ isSetAside: true }));
      break;
    case 'work_applied':
      run.applied.set(event.changes.id, event.changes);
      break;
    case 'changes_recorded':
      run.changeSets.set(event.changes.id, event.changes);
      run.recordedUpTo = run.checkpoints.length - 1;
      for (const id of [event.node_id, ...(event.shared_with ?? [])])
        update(run, id, ({ changeSets }) => ({ changeSets: [...new Set([...changeSets, event.changes.id])] }));
      break;
    case 'changes_undone': {
      const sets = run.applied.has(event.set) ? run.applied : run.changeSets;
      const set = sets.get(event.set);
      const paths = new Set(event.paths);
      const others = set?.undone?.filter((path) => !paths.has(path)) ?? [];
      if (set) sets.set(set.id, { ...set, undone: event.redo ? others : [...others, ...paths] });
      break;
    }
    case 'gate_opened':
      update(run, event.node_id, () => ({
        status: 'waiting',
        gate: { textFile: withinRun(run, event.text_file), commands: event.commands, code: event.code },
      }));
      break;
    case 'gate_answered':
      // Two people may answer at once. The first counts, and only for the question that it was given on.
      update(run, event.node_id, ({ status, gate, attempt }) =>
        status === 'waiting' && gate && !gate.answer && (event.attempt ?? attempt) === attempt
          ? {
              gate: { ...gate, answer: { approved: event.approved, note: event.note, by: event.by, code: event.code } },
            }
          : {},
      );
      break;
    case 'feedback_given':
      update(run, event.node_id, ({ feedback, sessions }) => ({
        feedback: [...feedback, event.text],
        sessions: event.answered_in
          ? { key: event.answered_in.key, byTask: event.answered_in.sessions, heard: feedback.length }
          : sessions,
      }));
      break;
    case 'work_kept':
      update(run, event.node_id, () => ({ keptWork: event.commits }));
      break;
    case 'result_kept':
      update(run, event.node_id, () => ({ result: event.result }));
      break;
    case 'node_sent_back':
      update(run, event.node_id, ({ timesSentBack }) => ({ timesSentBack: timesSentBack + 1 }));
      for (const id of [...event.reset, ...event.removed]) update(run, id, () => ({ ...RESET, key: undefined }));
      break;
    case 'output_edited':
      update(run, event.node_id, () => ({ result: event.result }));
      for (const id of event.outdated) update(run, id, () => ({ outdated: true }));
      break;
    case 'stop_requested':
      run.stopRequested = run.status === 'running' || run.status === 'paused';
      break;
    case 'resume_requested':
      if (run.status === 'paused') run.resumeRequest ??= { ticket: event.ticket, amendment: event.amendment };
      break;
    case 'files_saved':
      break;
    default:
      event satisfies never;
  }
  if (!AFTERTHOUGHTS.includes(event.event_type)) run.activeAt = time;
}
