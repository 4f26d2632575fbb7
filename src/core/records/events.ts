import * as z from 'zod/mini';
import { dictionary, ifValid, parseJson, type Schema } from '../schema';
import type { ChangeSet } from '../workspace/change-set';
import type { UserEdit } from '../workspace/user-edits';
import { amendmentSchema, budgetSchema, requestSchema } from './request';

const text = z.string();
const maybeText = z.nullish(text);
const maybeCount = z.nullish(z.number());

export const time = text.check(z.refine((given) => !Number.isNaN(Date.parse(given))));

const checkpoint = z.object({ tree: text, head: text, staged: text });

/** `base` is the commit that it began at, `top` its checkout, and `prefix` the project's place in that. */
const branchSchema = z.object({ name: text, base: text, top: text, prefix: text });
export type BranchFacts = z.infer<typeof branchSchema>;

/** What the engine knew of the workflow when it started. `run.json` has the same fields. */
export const factsSchema = z.object({
  /** Absent where Crewplane made the run. */
  crewdeck_format: z.optional(z.number()),
  workflow_name: text,
  workflow_identity: text,
  workflow_signature: text,
  referenced_workflows: z.optional(z.array(z.object({ path: text, sha256: text }))),
  /** The shape of its stages' keys. */
  key_version: z._default(z.number(), 1),
  mock: z._default(z.boolean(), false),
  /** `mock` as it was before any agent was replaced. */
  declared_mock: z.optional(z.boolean()),
  /** As in the workflow, which tells a later edit there from an amount given with --budget. */
  declared_budget: z.optional(budgetSchema),
  /** How many runs the workflow asks for, where that is more than one. */
  passes: z.optional(z.number()),
  background: z.optional(z.boolean()),
  branch: z.optional(branchSchema),
  /** The commit that its worktrees start from. */
  base_commit: z.optional(text),
  /** The key of the unfinished run that a plain `run` made this one to go on from. */
  retry_of: z.optional(text),
  /** The keys of the runs whose results it will reuse if its gates and commands do as they did there. */
  reusable_from: z.optional(z.array(text)),
  resumed_nodes: z.optional(z.array(text)),
  resume_source_run_key_name: maybeText,
});
export type RunFacts = z.infer<typeof factsSchema>;

export const outlineSchema = z.object({
  id: text,
  mode: text,
  dependencies: z._default(z.array(text), []),
  providers: z._default(
    z.array(
      z.union([
        text,
        z.pipe(
          z.object({ provider: text }),
          z.transform(({ provider }) => provider),
        ),
      ]),
    ),
    [],
  ),
  mock: z.optional(z.boolean()),
  worktree: z.optional(text),
  sends_back_to: z.optional(text),
});
export type Outline = z.infer<typeof outlineSchema>;

const artifactSchema = z.object({
  kind: z.enum(['output', 'findings', 'generated_file']),
  relative_path: text,
  sha256: text,
  size_bytes: z.number(),
  /** It has the text of a mask, which stands for no secret. */
  literal_mask: z.optional(z.boolean()),
});
export type Artifact = z.infer<typeof artifactSchema>;

const commits = z.object({ before: text, after: text });
export type Commits = z.infer<typeof commits>;

const resultSchema = z.object({
  key: text,
  artifacts: z.array(artifactSchema),
  skipped: z.optional(z.boolean()),
  /** It succeeded although its reviewers did not approve. */
  not_approved: z.optional(z.boolean()),
  /** Its agent was free to edit, changed nothing and asked a question. */
  only_asks: z.optional(z.boolean()),
  /** It was kept on the user's word, so it proves nothing about the code of its run. */
  unverified: z.optional(z.boolean()),
  /** The key that the stage had when the user chose to keep this result although `key` differs. */
  kept_for: z.optional(text),
  /** A digest of its agents' programs, instructions and models, which a key leaves out since a resumed run may outlast them. */
  agents: z.optional(text),
  /** Of a gate or command: the part of its key that its needs make up. */
  needs_key: z.optional(text),
  /** What the keys of later stages take in place of this result's key and hashes. */
  same_as: z.optional(z.tuple([text, z.array(text)])),
  edited_by_user: z.optional(z.boolean()),
  /** The commits before and after, for a stage in a worktree. */
  commits: z.optional(commits),
});
export type StageResult = z.infer<typeof resultSchema>;

/** The digest of each file that a stage includes, and the key that the stage would have without their texts. */
const includedSchema = z.object({ files: dictionary(text), key: text });
export type Included = z.infer<typeof includedSchema>;

const entry = z.optional(z.object({ mode: text, blob: text }));
const changeSetSchema: Schema<ChangeSet> = z.object({
  id: text,
  before: text,
  after: text,
  saved: z.array(text),
  reported: z.optional(z.array(text)),
  reportedBy: z.optional(dictionary(z.array(text))),
  staged: z.optional(z.array(z.object({ path: text, before: entry, after: entry }))),
  movedFrom: z.optional(text),
  lostIgnored: z.optional(z.array(text)),
  undone: z.optional(z.array(text)),
  upTo: z.optional(text),
});

const userEditSchema: Schema<UserEdit> = z.object({
  path: text,
  saved: z.optional(z.object({ from: z.optional(text), to: text })),
  movedTo: z.optional(text),
  deleted: z.optional(z.boolean()),
});

const usage = z.object({
  input: maybeCount,
  cached_input: maybeCount,
  cache_write: maybeCount,
  output: maybeCount,
  reasoning: maybeCount,
  total: maybeCount,
});
export const sessionSchema = z.object({
  id: text,
  folder: z.optional(text),
  reported: z.optional(dictionary(z.optional(z.number()))),
});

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
  prompt_file: z.optional(text),
  activity_file: z.optional(text),
  replayed: z.optional(z.boolean()),
};
const callEnd = {
  ...callStart,
  duration_ms: maybeCount,
  attempt_count: maybeCount,
  output_extraction_status: maybeText,
  provider_tokens: z.nullish(usage),
  provider_usage_status: maybeText,
  visible_estimate_tokens: maybeCount,
  configured_cost_usd: maybeCount,
  invocation_cost_confidence: maybeText,
  answer_sha256: z.optional(text),
  /** The project's tree, or the worktree's commit, after the call. */
  state_after: z.optional(text),
  session: z.optional(sessionSchema),
};

function event<const Type extends string, Fields extends z.core.$ZodShape>(
  type: Type,
  shape: Fields,
): z.ZodMiniObject<{ event_type: z.ZodMiniLiteral<Type> } & Fields> {
  return z.object({ event_type: z.literal(type), ...shape });
}

/** Crewplane's events, with the fields we add to them, and then our own. */
const EVENTS = [
  event('workflow_started', {
    /** On a later start it is amended, and leaves out the inputs, which cannot change. */
    request: z.optional(requestSchema),
    amendment: z.optional(amendmentSchema),
    /** The `resume_requested` that this start answers. */
    ticket: z.optional(text),
    facts: z.optional(factsSchema),
    stages: z.optional(z.array(outlineSchema)),
    /** On a later start: the stages that stay as they are, and those of them whose needs will run again. */
    kept: z.optional(z.array(text)),
    outdated: z.optional(z.array(text)),
    budget: z.optional(budgetSchema),
  }),
  event('workflow_finished', {}),
  event('workflow_failed', { error: maybeText }),
  event('workflow_cancelled', { reason: z.optional(text) }),
  event('node_started', {
    ...node,
    key: z.optional(text),
    included: z.optional(includedSchema),
    /** It had finished, and its result stands meanwhile. */
    repeated: z.optional(z.boolean()),
  }),
  event('node_finished', { ...node, result: z.optional(resultSchema), reused_from: z.optional(text) }),
  event('node_failed', { ...node, error: maybeText, code: z.optional(text), cause: z.optional(text) }),
  event('node_blocked', { ...node, error: maybeText }),
  event('invocation_started', callStart),
  event('invocation_finished', callEnd),
  event('invocation_failed', { ...callEnd, error: maybeText, failure_kind: maybeText, failure_advice: maybeText }),
  event('topology_expanded', {
    group_id: text,
    item_count: maybeCount,
    group_dependencies: z.optional(z.array(text)),
    additions: z.array(outlineSchema),
  }),
  event('runtime_log', {
    level: text,
    message: text,
    operation: maybeText,
    node_id: maybeText,
    task_id: maybeText,
    retry_at: z.optional(text),
  }),

  event('workflow_paused', {
    reason: z.enum(['gate', 'budget', 'only']),
    message: text,
    /** The budget that is spent. */
    budget: z.optional(z.keyof(budgetSchema)),
  }),
  event('node_stopped', { ...node, status: z.enum(['pending', 'cancelled']) }),
  event('review_evaluated', { ...call, approved: z.boolean(), verdict: z.optional(text) }),
  event('tool_denied', { ...call, tool: text, detail: text, command: z.optional(text) }),
  event('permission_requested', { ...call, id: text, tool: text, detail: text, command: z.optional(text) }),
  event('checkpoint_taken', { checkpoint, saved: z.array(text) }),
  event('changes_recorded', { ...node, shared_with: z.optional(z.array(text)), changes: changeSetSchema }),
  event('gate_opened', {
    ...node,
    text_file: text,
    /** The digest of each command that it shows. */
    commands: z.optional(dictionary(text)),
    code: z.optional(checkpoint),
  }),
  event('feedback_given', {
    ...node,
    text,
    /** The sessions in which the result with that key was given, by task. */
    answered_in: z.optional(z.object({ key: text, sessions: dictionary(sessionSchema) })),
  }),
  event('work_kept', { ...node, commits }),
  event('branch_set_up', { before: text, after: text }),
  event('branch_ready', { tree: text }),
  event('branch_saved', { tree: text, head: text, committed: z.optional(z.boolean()) }),
  event('branch_extended', { commit: text }),
  event('work_set_aside', { ...node, commit: z.optional(text) }),
  event('result_kept', { ...node, result: resultSchema }),
  event('node_sent_back', { ...node, to: text, reset: z.array(text), removed: z.array(text) }),

  event('gate_answered', {
    ...node,
    approved: z.boolean(),
    note: text,
    attempt: z.optional(z.number()),
    by: z.optional(text),
    code: z.optional(checkpoint),
  }),
  /** Without `by`, the engine has given up on an answer. */
  event('permission_answered', { ...call, id: text, answer: z.enum(['once', 'always', 'deny']), by: z.optional(text) }),
  event('stop_requested', {}),
  event('resume_requested', { ticket: text, amendment: amendmentSchema }),
  event('files_saved', {
    paths: z.array(text),
    begun: z.optional(z.boolean()),
    edits: z.optional(z.array(userEditSchema)),
  }),
  event('changes_undone', { set: text, paths: z.array(text), redo: z.boolean(), backup: text }),
  event('work_applied', { changes: changeSetSchema }),
  event('run_discarded', {}),
  event('output_edited', { ...node, result: resultSchema, outdated: z.array(text) }),
];

export type EventBody = z.infer<(typeof EVENTS)[number]>;
export type RunEvent = EventBody & { timestamp: string };
export type EventOf<Type extends EventBody['event_type']> = Extract<RunEvent, { event_type: Type }>;

/** Any process may append these to a journal; the engine picks them up from there. */
export const OUTSIDE_EVENTS: readonly EventBody['event_type'][] = [
  'gate_answered',
  'permission_answered',
  'stop_requested',
  'files_saved',
];

const SCHEMAS = new Map<unknown, Schema<EventBody>>(
  EVENTS.map((schema) => [schema.shape.event_type.def.values[0], schema]),
);
const envelope = z.looseObject({ event_type: text, timestamp: time });

/** Undefined for a line that is torn, corrupt or from a newer release. */
export function parseEvent(line: string): RunEvent | undefined {
  const raw = parseJson(line, envelope);
  const schema = SCHEMAS.get(raw?.event_type);
  const body = schema && ifValid(raw, schema);
  return raw && body && Object.assign(body, { timestamp: raw.timestamp });
}
