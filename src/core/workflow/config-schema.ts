import * as z from 'zod';
import { amount, flag, integer, mapping, name, namedMap, nonBlank, positive } from './fields';
import { formatVersion, tokenBudgetSchema } from './schema';

const PROVIDER_KINDS = [
  'generic',
  'claude',
  'codex',
  'copilot',
  'gemini',
  'kilo',
  'opencode',
  'pi',
  'deepseek',
  'ollama',
] as const;

export const IMPLEMENTATIONS = { invoker: ['cli', 'mock'], ui: ['tmux', 'none'], artifacts: ['filesystem'] } as const;

const keyword = <const T extends readonly [string, ...string[]]>(words: T): z.ZodType<T[number]> =>
  z.preprocess((value) => (typeof value === 'string' ? value.trim().toLowerCase() : value), z.enum(words));
const phrases = z.array(z.string()).default([]);
const price = amount.nullish();
const allowedPaths = z
  .array(nonBlank)
  .default([])
  .describe('Files and folders outside the project that {{file:…}} may read.');

const pricingSchema = mapping({
  input: price.describe('Input tokens.'),
  cached_input: price.describe('Input tokens read from a cache.'),
  cache_write: price.describe('Input tokens written to a cache.'),
  output: price.describe('Output tokens.'),
  reasoning: price.describe('Reasoning tokens.'),
  total: price.describe('One price for all tokens, in place of the others.'),
}).refine(
  ({ total, ...parts }) => total == null || Object.values(parts).every((part) => part == null),
  "cannot combine 'total' with other prices",
);
export type Pricing = z.infer<typeof pricingSchema>;

export const agentSchema = mapping({
  cli_cmd: z.array(nonBlank).min(1).describe('The program and its first arguments. It runs without a shell.'),
  provider_kind: keyword(PROVIDER_KINDS)
    .default('generic')
    .describe('Which CLI this is, so that its output can be understood.'),
  default_model: z.string().nullish().describe('The model, where a stage names none.'),
  model_arg: nonBlank.nullish().describe("A generic agent's model flag: --model unless set, none if null."),
  prompt_transport: keyword(['stdin', 'argv']).default('stdin').describe('How the prompt reaches the program.'),
  prompt_transport_arg: nonBlank.nullish().describe('The last flag; with argv, the prompt follows it.'),
  extra_args: z.array(nonBlank).default([]).describe('More arguments.'),
  environment: z
    .record(z.string(), z.string().regex(/^[^\0]*$/, 'must not contain NUL'))
    .refine(
      (map) => Object.keys(map).every((key) => key.trim() && !/[=\0]/.test(key)),
      "has a name that is blank or contains '='",
    )
    .default({})
    .describe('Variables laid over the inherited environment.'),
  max_retries: integer(0).default(0).describe('Retries after a listed exit code or phrase.'),
  retry_delay_seconds: amount.default(300).describe('The wait before each retry.'),
  retry_on_exit_codes: z.array(integer(0, 255)).default([]).describe('Exit codes to retry.'),
  retry_on_stderr_contains: phrases.describe('Phrases in stderr to retry.'),
  retry_on_output_contains: phrases.describe('Phrases in stdout or stderr to retry.'),
  quota_reached_on_contains: phrases.describe('More phrases which mean that the quota is spent.'),
  quota_reached_retry_delay_seconds: amount.default(300).describe('The shortest wait for a spent quota.'),
  quota_reset_sleep_floor_seconds: amount.default(5).describe('Added to a reset time that the agent states.'),
  quota_retry_max_wait_seconds: positive.nullish().describe('Fail rather than wait this long in all.'),
  quota_retry_max_attempts: integer(1).nullish().describe('Fail after this many quota waits.'),
  invocation_timeout_seconds: positive.nullish().describe('Stop an attempt after this long.'),
  invocation_idle_timeout_seconds: positive
    .nullable()
    .default(1800)
    .describe('Stop an attempt that prints nothing for this long.'),
  pricing: pricingSchema.default({}).describe('Dollars per million tokens.'),
}).refine((agent) => agent.prompt_transport !== 'argv' || agent.prompt_transport_arg, {
  path: ['prompt_transport'],
  message: "is 'argv', which needs a 'prompt_transport_arg'",
});
export type AgentFields = z.infer<typeof agentSchema>;

const selectorSchema = mapping({
  node_id: name.nullish().describe('The stage.'),
  task_id: name.nullish().describe('The seat in the stage, such as writer_executor_0.'),
  provider: name.nullish().describe('The agent.'),
  role: name.nullish().describe('executor or reviewer.'),
  audit_round_num: integer().nullish().describe('The audit, where a stage has several.'),
  round_num: integer().nullish().describe('The round.'),
}).refine((selector) => Object.values(selector).some((value) => value != null), 'needs at least one key');

export const mockOptionsSchema = mapping({
  output_mode: keyword(['lorem', 'echo', 'file'])
    .default('lorem')
    .describe('Made-up text, the prompt itself, or fixture files.'),
  output_dir: nonBlank.nullish().describe('The folder of fixtures.'),
  strict_file_mode: flag.default(false).describe('Fail a call that has no fixture.'),
  seed: integer().nullish().describe('Adds a marker to made-up text.'),
  delay_seconds: amount.default(0).describe('The wait before a call may fail.'),
  observation_delay_seconds: amount.default(5).describe('The wait before it answers.'),
  fail_when: z.array(selectorSchema).default([]).describe('Calls that fail on purpose.'),
}).refine((options) => options.output_mode !== 'file' || options.output_dir, {
  path: ['output_mode'],
  message: "is 'file', which needs an 'output_dir'",
});
export type MockOptions = z.infer<typeof mockOptionsSchema>;

export const cliOptionsSchema = mapping({
  providers: namedMap(mapping({ implementation: name, distribution: name.nullish() })).default({}),
});

export const tmuxOptionsSchema = mapping({
  auto_close_session: flag.optional(),
  tmux_executable: name.optional(),
  quiet_after_seconds: amount.refine((seconds) => seconds >= 1, 'must be at least 1').optional(),
  log_tail_lines: integer(1, 200).nullish(),
});

export const filesystemOptionsSchema = mapping({
  log_cli_output: flag.default(true).describe("Keep each call's raw output as a log."),
  allowed_template_paths: allowedPaths,
});

const integration = mapping({
  implementation: name.describe('Which one to use.'),
  options: z.record(z.string(), z.unknown()).nullish().describe('The options of that implementation.'),
}).optional();

const workspaceSchema = mapping({
  enabled: flag.default(false).describe('Let workflows declare worktrees.'),
  cache_root: nonBlank.nullish().describe('Where checkouts are made. An absolute path outside the project.'),
  cleanup_on_success: flag.default(true).describe('Remove the checkouts of calls that succeeded.'),
  worktree_contract: z.enum(['blob_exact']).optional().describe('Accepted and ignored.'),
  clean_start: z
    .enum(['strict', 'tracked_only'])
    .default('strict')
    .describe('Whether untracked files may be present at the start.'),
  setup_profiles: namedMap(
    mapping({ run: z.array(z.array(nonBlank).min(1)).min(1).describe('Commands, each a list of arguments.') }),
  )
    .default({})
    .describe('Named commands that prepare a checkout.'),
  setup_timeout_seconds: positive.default(600).describe('Stop a setup profile after this long.'),
  identity: mapping({ include_cache_root: flag.default(false) })
    .prefault({})
    .describe('Accepted and ignored.'),
  max_concurrent_materializations: integer(1).default(1).describe('Checkouts being prepared at once.'),
  disk: mapping({
    warn_free_bytes: integer(0).nullish().describe('Warn below this.'),
    fail_free_bytes: integer(0).nullish().describe('Refuse to start below this.'),
  })
    .refine(
      (disk) => (disk.fail_free_bytes ?? 0) <= (disk.warn_free_bytes ?? Infinity),
      "has 'fail_free_bytes' above 'warn_free_bytes'",
    )
    .prefault({})
    .describe('Free space that must remain after a checkout.'),
});
export type WorkspaceSettings = z.infer<typeof workspaceSchema>;

export const settingsSchema = mapping({
  log_level: z.string().optional().describe('Accepted and ignored.'),
  sequential_consensus_on_exhaustion: keyword(['continue', 'fatal'])
    .default('fatal')
    .describe('Whether a review that never approves fails its stage.'),
  max_audit_rounds: integer(1).default(5).describe("The highest 'audit_rounds' that a stage may ask for."),
  max_concurrent_nodes: integer(1).nullish().describe('Stages running at once.'),
  max_parallel_invocations: integer(1).nullish().describe('Calls running at once in one stage.'),
  max_expanded_nodes: integer(1).default(10_000).describe('Stages that foreach may add in all.'),
  token_budget: tokenBudgetSchema.prefault({}).describe('Size limits for what is injected into prompts.'),
  file_access: mapping({ allowed_template_paths: allowedPaths }).prefault({}).describe('What templates may read.'),
  workspace: workspaceSchema.prefault({}).describe('Git worktrees and snapshots.'),
  integrations: mapping({
    invoker: integration.describe("'cli' starts the agents; 'mock' answers in their place."),
    ui: integration.describe('Accepted and ignored: Crewdeck needs no tmux.'),
    artifacts: integration.describe('How run records are kept.'),
  })
    .prefault({})
    .describe("The invoker 'mock' replaces every agent."),
});
export type Settings = z.infer<typeof settingsSchema>;

export const configSchema = mapping({
  version: formatVersion.describe('Always "1.0".'),
  agents: namedMap(z.unknown())
    .nullable()
    .describe('Agents by name. An entry replaces the built-in agent of that name.'),
  settings: z.unknown().optional().describe('Limits and behaviour for every workflow.'),
});
