import * as z from 'zod/mini';
import { dictionary, type Schema } from '../schema';
import {
  amount,
  byDefault,
  flag,
  integer,
  mapping,
  name,
  namedMap,
  nonBlank,
  nullish,
  optional,
  positive,
  required,
  respelt,
  someOf,
  text,
  where,
} from '../syntax/values';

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

const keyword = <const T extends readonly [string, ...string[]]>(words: T): Schema<T[number]> =>
  respelt((word) => word.trim().toLowerCase(), z.enum(words));
const phrases = z.array(text);
const allowedPaths = byDefault(
  [],
  z.array(nonBlank),
  'Files and folders outside the project that {{file:…}} may read.',
);

/** `1` and `1.0` are the same version to anyone who types them. */
export const formatVersion = z.string('must be "1.0"').check(z.regex(/^\s*1(\.0)?\s*$/));

export const tokenBudgetSchema = mapping({
  warn_threshold_chars: nullish(integer(1), 'Warn when one injected item has more characters than this.'),
  fail_threshold_chars: nullish(integer(1), 'Fail the stage when one injected item has more characters than this.'),
});

const pricingSchema = where(
  mapping({
    input: nullish(amount, 'Input tokens.'),
    cached_input: nullish(amount, 'Input tokens read from a cache.'),
    cache_write: nullish(amount, 'Input tokens written to a cache.'),
    output: nullish(amount, 'Output tokens.'),
    reasoning: nullish(amount, 'Reasoning tokens.'),
    total: nullish(amount, 'One price for all tokens, in place of the others.'),
  }),
  ({ total, ...parts }) => total == null || Object.values(parts).every((part) => part == null),
  "cannot combine 'total' with other prices",
);
export type Pricing = z.infer<typeof pricingSchema>;

export const agentSchema = where(
  mapping({
    cli_cmd: required(someOf(nonBlank), 'The program and its first arguments. It runs without a shell.'),
    provider_kind: byDefault(
      'generic',
      keyword(PROVIDER_KINDS),
      'Which CLI this is, so that its output can be understood.',
    ),
    default_model: nullish(text, 'The model, where a stage names none.'),
    model_arg: nullish(nonBlank, "A generic agent's model flag: --model unless set, none if null."),
    prompt_transport: byDefault('stdin', keyword(['stdin', 'argv']), 'How the prompt reaches the program.'),
    prompt_transport_arg: nullish(nonBlank, 'The last flag; with argv, the prompt follows it.'),
    extra_args: byDefault([], z.array(nonBlank), 'More arguments.'),
    environment: byDefault(
      {},
      where(
        dictionary(text.check(z.regex(/^[^\0]*$/, 'must not contain NUL'))),
        (map) => Object.keys(map).every((key) => key.trim() && !/[=\0]/.test(key)),
        "has a name that is blank or contains '='",
      ),
      'Variables laid over the inherited environment.',
    ),
    max_retries: byDefault(0, integer(0), 'Retries after a listed exit code or phrase.'),
    retry_delay_seconds: byDefault(300, amount, 'The wait before each retry.'),
    retry_on_exit_codes: byDefault([], z.array(integer(0, 255)), 'Exit codes to retry.'),
    retry_on_stderr_contains: byDefault([], phrases, 'Phrases in stderr to retry.'),
    retry_on_output_contains: byDefault([], phrases, 'Phrases in stdout or stderr to retry.'),
    quota_reached_on_contains: byDefault([], phrases, 'More phrases which mean that the quota is spent.'),
    quota_reached_retry_delay_seconds: byDefault(300, amount, 'The shortest wait for a spent quota.'),
    quota_reset_sleep_floor_seconds: byDefault(5, amount, 'Added to a reset time that the agent states.'),
    quota_retry_max_wait_seconds: nullish(positive, 'Fail rather than wait this long in all.'),
    quota_retry_max_attempts: nullish(integer(1), 'Fail after this many quota waits.'),
    invocation_timeout_seconds: nullish(positive, 'Stop an attempt after this long.'),
    invocation_idle_timeout_seconds: byDefault(
      1800,
      z.nullable(positive),
      'Stop an attempt that prints nothing for this long.',
    ),
    pricing: byDefault({}, pricingSchema, 'Dollars per million tokens.'),
  }),
  (agent) => agent.prompt_transport !== 'argv' || Boolean(agent.prompt_transport_arg),
  "is 'argv', which needs a 'prompt_transport_arg'",
  'prompt_transport',
);
export type AgentFields = z.infer<typeof agentSchema>;

const selectorSchema = where(
  mapping({
    node_id: nullish(name, 'The stage.'),
    task_id: nullish(name, 'The seat in the stage, such as writer_executor_0.'),
    provider: nullish(name, 'The agent.'),
    role: nullish(name, 'executor or reviewer.'),
    audit_round_num: nullish(integer(), 'The audit, where a stage has several.'),
    round_num: nullish(integer(), 'The round.'),
  }),
  (selector) => Object.values(selector).some((value) => value != null),
  'needs at least one key',
);

export const mockOptionsSchema = where(
  mapping({
    output_mode: byDefault(
      'lorem',
      keyword(['lorem', 'echo', 'file']),
      'Made-up text, the prompt itself, or fixture files.',
    ),
    output_dir: nullish(nonBlank, 'The folder of fixtures.'),
    strict_file_mode: byDefault(false, flag, 'Fail a call that has no fixture.'),
    seed: nullish(integer(), 'Adds a marker to made-up text.'),
    delay_seconds: byDefault(0, amount, 'The wait before a call may fail.'),
    observation_delay_seconds: byDefault(5, amount, 'The wait before it answers.'),
    fail_when: byDefault([], z.array(selectorSchema), 'Calls that fail on purpose.'),
  }),
  (options) => options.output_mode !== 'file' || Boolean(options.output_dir),
  "is 'file', which needs an 'output_dir'",
  'output_mode',
);
export type MockOptions = z.infer<typeof mockOptionsSchema>;

export const cliOptionsSchema = mapping({
  providers: z._default(namedMap(mapping({ implementation: name, distribution: z.nullish(name) })), {}),
});

export const tmuxOptionsSchema = mapping({
  auto_close_session: z.optional(flag),
  tmux_executable: z.optional(name),
  quiet_after_seconds: z.optional(where(amount, (seconds) => seconds >= 1, 'must be at least 1')),
  log_tail_lines: z.nullish(integer(1, 200)),
});

export const filesystemOptionsSchema = mapping({
  log_cli_output: byDefault(true, flag, "Keep each call's raw output as a log."),
  allowed_template_paths: allowedPaths,
});

const integration = mapping({
  implementation: required(name, 'Which one to use.'),
  options: nullish(dictionary(z.unknown()), 'The options of that implementation.'),
});

const workspaceSchema = mapping({
  enabled: byDefault(false, flag, 'Let workflows declare worktrees.'),
  cache_root: nullish(nonBlank, 'Where checkouts are made. An absolute path outside the project.'),
  cleanup_on_success: byDefault(true, flag, 'Remove the checkouts of calls that succeeded.'),
  worktree_contract: optional(z.enum(['blob_exact']), 'Accepted and ignored.'),
  clean_start: byDefault(
    'strict',
    z.enum(['strict', 'tracked_only']),
    'Whether untracked files may be present at the start.',
  ),
  setup_profiles: byDefault(
    {},
    namedMap(mapping({ run: required(someOf(someOf(nonBlank)), 'Commands, each a list of arguments.') })),
    'Named commands that prepare a checkout.',
  ),
  setup_timeout_seconds: byDefault(600, positive, 'Stop a setup profile after this long.'),
  identity: byDefault({}, mapping({ include_cache_root: z._default(flag, false) }), 'Accepted and ignored.'),
  max_concurrent_materializations: byDefault(1, integer(1), 'Checkouts being prepared at once.'),
  disk: byDefault(
    {},
    where(
      mapping({
        warn_free_bytes: nullish(integer(0), 'Warn below this.'),
        fail_free_bytes: nullish(integer(0), 'Refuse to start below this.'),
      }),
      (disk) => (disk.fail_free_bytes ?? 0) <= (disk.warn_free_bytes ?? Infinity),
      "has 'fail_free_bytes' above 'warn_free_bytes'",
    ),
    'Free space that must remain after a checkout.',
  ),
});
export type WorkspaceSettings = z.infer<typeof workspaceSchema>;

export const settingsSchema = mapping({
  log_level: optional(text, 'Accepted and ignored.'),
  sequential_consensus_on_exhaustion: byDefault(
    'fatal',
    keyword(['continue', 'fatal']),
    'Whether a review that never approves fails its stage.',
  ),
  max_audit_rounds: byDefault(5, integer(1), "The highest 'audit_rounds' that a stage may ask for."),
  max_concurrent_nodes: nullish(integer(1), 'Stages running at once.'),
  max_parallel_invocations: nullish(integer(1), 'Calls running at once in one stage.'),
  max_expanded_nodes: byDefault(10_000, integer(1), 'Stages that foreach may add in all.'),
  token_budget: byDefault({}, tokenBudgetSchema, 'Size limits for what is injected into prompts.'),
  file_access: byDefault({}, mapping({ allowed_template_paths: allowedPaths }), 'What templates may read.'),
  workspace: byDefault({}, workspaceSchema, 'Git worktrees and snapshots.'),
  integrations: byDefault(
    {},
    mapping({
      invoker: optional(integration, "'cli' starts the agents; 'mock' answers in their place."),
      ui: optional(integration, 'Accepted and ignored: Crewdeck needs no tmux.'),
      artifacts: optional(integration, 'How run records are kept.'),
    }),
    "The invoker 'mock' replaces every agent.",
  ),
});
export type Settings = z.infer<typeof settingsSchema>;

export const configSchema = mapping({
  version: required(formatVersion, 'Always "1.0".'),
  agents: required(
    z.nullable(namedMap(z.unknown())),
    'Agents by name. An entry replaces the built-in agent of that name.',
  ),
  settings: optional(z.unknown(), 'Limits and behaviour for every workflow.'),
});
