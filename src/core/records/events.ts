import * as z from 'zod';

const text = z.string();
const maybeText = text.nullish();
const maybeCount = z.number().nullish();

const checkpoint = z.object({ tree: text, head: text, staged: text });
const budget = z.object({ usd: z.number().optional(), tokens: z.number().optional(), minutes: z.number().optional() });

export const outlineSchema = z.object({
  id: text,
  mode: text,
  dependencies: z.array(text).default([]),
  providers: z.array(z.union([text, z.object({ provider: text }).transform(({ provider }) => provider)])).default([]),
  mock: z.boolean().optional(),
  worktree: text.optional(),
});
export type Outline = z.infer<typeof outlineSchema>;

const artifactSchema = z.object({
  kind: z.enum(['output', 'findings', 'generated_file']),
  relative_path: text,
  sha256: text,
  size_bytes: z.number(),
});
export type Artifact = z.infer<typeof artifactSchema>;

const commits = z.object({ before: text, after: text });
export type Commits = z.infer<typeof commits>;

const resultSchema = z.object({
  key: text,
  artifacts: z.array(artifactSchema),
  skipped: z.boolean().optional(),
  /** It succeeded although its reviewers did not approve. */
  not_approved: z.boolean().optional(),
  /** It was kept on the user's word, so it proves nothing about the code of its run. */
  unverified: z.boolean().optional(),
  /** The key that the stage had when the user chose to keep this result although `key` differs. */
  kept_for: text.optional(),
  edited_by_user: z.boolean().optional(),
  /** The commits before and after, for a stage in a worktree. */
  commits: commits.optional(),
});
export type StageResult = z.infer<typeof resultSchema>;

/** What changed in the project while one stage, or several that overlapped, could edit it. */
const changeSetSchema = z.object({
  id: text,
  before: text,
  after: text,
  /** Saved in the editor meanwhile, and so the user's. */
  saved: z.array(text),
  /** The files that the agents say they edited. Absent unless all of them say. */
  reported: z.array(text).optional(),
  undone: z.array(text).optional(),
});
export type ChangeSet = z.infer<typeof changeSetSchema>;

const usage = z.object({
  input: maybeCount,
  cached_input: maybeCount,
  cache_write: maybeCount,
  output: maybeCount,
  reasoning: maybeCount,
  total: maybeCount,
});
const session = z.object({ id: text, reported: z.record(text, z.number().optional()).optional() });

const node = { node_id: text };
const call = { ...node, task_id: text, round_num: maybeCount, audit_round_num: maybeCount };
const callStart = {
  ...call,
  provider: text,
  role: text,
  model: maybeText,
  requested_reasoning: maybeText,
  output_file: text,
  log_file: maybeText,
  log_presentation_format: maybeText,
  log_presentation_profile: maybeText,
  prompt_file: text.optional(),
  activity_file: text.optional(),
  replayed: z.boolean().optional(),
};
const callEnd = {
  ...callStart,
  duration_ms: maybeCount,
  attempt_count: maybeCount,
  output_extraction_status: maybeText,
  provider_tokens: usage.nullish(),
  provider_usage_status: maybeText,
  visible_estimate_tokens: maybeCount,
  configured_cost_usd: maybeCount,
  invocation_cost_confidence: maybeText,
  answer_sha256: text.optional(),
  /** The project's tree, or the worktree's commit, after the call. */
  state_after: text.optional(),
  session: session.optional(),
};

function event<const Type extends string, Shape extends z.ZodRawShape>(
  type: Type,
  shape: Shape,
): z.ZodObject<{ event_type: z.ZodLiteral<Type> } & Shape> {
  return z.object({ event_type: z.literal(type), ...shape });
}

/** Crewplane's events, with the fields we add to them, and then our own. */
export const eventSchema = z.discriminatedUnion('event_type', [
  event('workflow_started', {
    stages: z.array(outlineSchema).optional(),
    /** When a paused run goes on: the stages whose results stand. */
    kept: z.array(text).optional(),
    budget: budget.optional(),
  }),
  event('workflow_finished', {}),
  event('workflow_failed', { error: maybeText }),
  event('workflow_cancelled', { error: maybeText }),
  event('node_started', { ...node, key: text.optional() }),
  event('node_finished', { ...node, result: resultSchema.optional(), reused_from: text.optional() }),
  event('node_failed', { ...node, error: maybeText, cause: z.enum(['call', 'review', 'other']).optional() }),
  event('node_blocked', { ...node, error: maybeText }),
  event('invocation_started', callStart),
  event('invocation_finished', callEnd),
  event('invocation_failed', { ...callEnd, error: maybeText, failure_kind: maybeText, failure_advice: maybeText }),
  event('topology_expanded', {
    group_id: text,
    item_count: maybeCount,
    group_dependencies: z.array(text).optional(),
    additions: z.array(outlineSchema),
  }),
  event('runtime_log', {
    level: text,
    message: text,
    operation: maybeText,
    node_id: maybeText,
    task_id: maybeText,
    retry_at: text.optional(),
  }),

  event('workflow_paused', { reason: z.enum(['gate', 'budget']), message: text }),
  event('node_stopped', { ...node, status: z.enum(['pending', 'cancelled']) }),
  event('review_evaluated', { ...call, approved: z.boolean(), verdict: text.optional() }),
  event('tool_denied', { ...call, tool: text, detail: text, command: text.optional() }),
  event('checkpoint_taken', { checkpoint, saved: z.array(text) }),
  event('changes_recorded', { ...node, changes: changeSetSchema }),
  event('gate_opened', { ...node, text_file: text }),
  event('feedback_given', { ...node, text }),
  event('work_kept', { ...node, commits }),
  event('node_sent_back', { ...node, to: text, reset: z.array(text), removed: z.array(text) }),

  event('gate_answered', { ...node, approved: z.boolean(), note: text, attempt: z.number().optional() }),
  event('stop_requested', {}),
  event('files_saved', { paths: z.array(text) }),
  event('changes_undone', { set: text, paths: z.array(text), redo: z.boolean(), backup: text }),
  event('output_edited', { ...node, result: resultSchema, outdated: z.array(text) }),
]);

export type EventBody = z.infer<typeof eventSchema>;
export type RunEvent = EventBody & { timestamp: string };
export type EventOf<Type extends EventBody['event_type']> = Extract<RunEvent, { event_type: Type }>;

/** Any process may append these to a journal; the engine picks them up from there. */
export const OUTSIDE_EVENTS: readonly EventBody['event_type'][] = ['gate_answered', 'stop_requested', 'files_saved'];
