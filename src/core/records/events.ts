import * as v from 'valibot';
import { dictionary, ifValid, parseJson, type Schema } from '../schema';

const text = v.string();
const maybeText = v.nullish(text);
const maybeCount = v.nullish(v.number());

export const time = v.pipe(
  text,
  v.check((given) => !Number.isNaN(Date.parse(given))),
);

const checkpoint = v.object({ tree: text, head: text, staged: text });
const budget = v.object({
  usd: v.optional(v.number()),
  tokens: v.optional(v.number()),
  minutes: v.optional(v.number()),
});

export const outlineSchema = v.object({
  id: text,
  mode: text,
  dependencies: v.optional(v.array(text), []),
  providers: v.optional(
    v.array(
      v.union([
        text,
        v.pipe(
          v.object({ provider: text }),
          v.transform(({ provider }) => provider),
        ),
      ]),
    ),
    [],
  ),
  mock: v.optional(v.boolean()),
  worktree: v.optional(text),
});
export type Outline = v.InferOutput<typeof outlineSchema>;

const artifactSchema = v.object({
  kind: v.picklist(['output', 'findings', 'generated_file']),
  relative_path: text,
  sha256: text,
  size_bytes: v.number(),
});
export type Artifact = v.InferOutput<typeof artifactSchema>;

const commits = v.object({ before: text, after: text });
export type Commits = v.InferOutput<typeof commits>;

const resultSchema = v.object({
  key: text,
  artifacts: v.array(artifactSchema),
  skipped: v.optional(v.boolean()),
  /** It succeeded although its reviewers did not approve. */
  not_approved: v.optional(v.boolean()),
  /** It was kept on the user's word, so it proves nothing about the code of its run. */
  unverified: v.optional(v.boolean()),
  /** The key that the stage had when the user chose to keep this result although `key` differs. */
  kept_for: v.optional(text),
  edited_by_user: v.optional(v.boolean()),
  /** The commits before and after, for a stage in a worktree. */
  commits: v.optional(commits),
});
export type StageResult = v.InferOutput<typeof resultSchema>;

/** The digest of each file that a stage includes, and the key that the stage would have without their texts. */
const includedSchema = v.object({ files: dictionary(text), key: text });
export type Included = v.InferOutput<typeof includedSchema>;

/** What changed in the project while one stage, or several that overlapped, could edit it. */
const changeSetSchema = v.object({
  id: text,
  before: text,
  after: text,
  /** Saved in the editor meanwhile, and so the user's. */
  saved: v.array(text),
  /** The files that the agents say they edited. Absent unless all of them say. */
  reported: v.optional(v.array(text)),
  undone: v.optional(v.array(text)),
});
export type ChangeSet = v.InferOutput<typeof changeSetSchema>;

const usage = v.object({
  input: maybeCount,
  cached_input: maybeCount,
  cache_write: maybeCount,
  output: maybeCount,
  reasoning: maybeCount,
  total: maybeCount,
});
export const sessionSchema = v.object({ id: text, reported: v.optional(dictionary(v.optional(v.number()))) });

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
  prompt_file: v.optional(text),
  activity_file: v.optional(text),
  replayed: v.optional(v.boolean()),
};
const callEnd = {
  ...callStart,
  duration_ms: maybeCount,
  attempt_count: maybeCount,
  output_extraction_status: maybeText,
  provider_tokens: v.nullish(usage),
  provider_usage_status: maybeText,
  visible_estimate_tokens: maybeCount,
  configured_cost_usd: maybeCount,
  invocation_cost_confidence: maybeText,
  answer_sha256: v.optional(text),
  /** The project's tree, or the worktree's commit, after the call. */
  state_after: v.optional(text),
  session: v.optional(sessionSchema),
};

function event<const Type extends string, Fields extends v.ObjectEntries>(
  type: Type,
  shape: Fields,
): v.ObjectSchema<{ event_type: v.LiteralSchema<Type, undefined> } & Fields, undefined> {
  return v.object({ event_type: v.literal(type), ...shape });
}

/** Crewplane's events, with the fields we add to them, and then our own. */
const EVENTS = [
  event('workflow_started', {
    stages: v.optional(v.array(outlineSchema)),
    /** When a paused run goes on: the stages whose results stand. */
    kept: v.optional(v.array(text)),
    budget: v.optional(budget),
  }),
  event('workflow_finished', {}),
  event('workflow_failed', { error: maybeText }),
  event('workflow_cancelled', { error: maybeText }),
  event('node_started', { ...node, key: v.optional(text), included: v.optional(includedSchema) }),
  event('node_finished', { ...node, result: v.optional(resultSchema), reused_from: v.optional(text) }),
  event('node_failed', { ...node, error: maybeText, cause: v.optional(v.picklist(['call', 'review', 'other'])) }),
  event('node_blocked', { ...node, error: maybeText }),
  event('invocation_started', callStart),
  event('invocation_finished', callEnd),
  event('invocation_failed', { ...callEnd, error: maybeText, failure_kind: maybeText, failure_advice: maybeText }),
  event('topology_expanded', {
    group_id: text,
    item_count: maybeCount,
    group_dependencies: v.optional(v.array(text)),
    additions: v.array(outlineSchema),
  }),
  event('runtime_log', {
    level: text,
    message: text,
    operation: maybeText,
    node_id: maybeText,
    task_id: maybeText,
    retry_at: v.optional(text),
  }),

  event('workflow_paused', { reason: v.picklist(['gate', 'budget']), message: text }),
  event('node_stopped', { ...node, status: v.picklist(['pending', 'cancelled']) }),
  event('review_evaluated', { ...call, approved: v.boolean(), verdict: v.optional(text) }),
  event('tool_denied', { ...call, tool: text, detail: text, command: v.optional(text) }),
  event('checkpoint_taken', { checkpoint, saved: v.array(text) }),
  event('changes_recorded', { ...node, changes: changeSetSchema }),
  event('gate_opened', { ...node, text_file: text }),
  event('feedback_given', { ...node, text }),
  event('work_kept', { ...node, commits }),
  event('node_sent_back', { ...node, to: text, reset: v.array(text), removed: v.array(text) }),

  event('gate_answered', { ...node, approved: v.boolean(), note: text, attempt: v.optional(v.number()) }),
  event('stop_requested', {}),
  event('files_saved', { paths: v.array(text) }),
  event('changes_undone', { set: text, paths: v.array(text), redo: v.boolean(), backup: text }),
  event('output_edited', { ...node, result: resultSchema, outdated: v.array(text) }),
];

export type EventBody = v.InferOutput<(typeof EVENTS)[number]>;
export type RunEvent = EventBody & { timestamp: string };
export type EventOf<Type extends EventBody['event_type']> = Extract<RunEvent, { event_type: Type }>;

/** Any process may append these to a journal; the engine picks them up from there. */
export const OUTSIDE_EVENTS: readonly EventBody['event_type'][] = ['gate_answered', 'stop_requested', 'files_saved'];

const SCHEMAS = new Map<unknown, Schema<EventBody>>(
  EVENTS.map((schema) => [schema.entries.event_type.literal, schema]),
);
const envelope = v.looseObject({ event_type: text, timestamp: time });

/** Undefined for a line that is torn, corrupt or from a newer release. */
export function parseEvent(line: string): RunEvent | undefined {
  const raw = parseJson(line, envelope);
  const schema = SCHEMAS.get(raw?.event_type);
  const body = schema && ifValid(raw, schema);
  return raw && body && Object.assign(body, { timestamp: raw.timestamp });
}
