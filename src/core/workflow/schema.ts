import * as z from 'zod';
import { flag, integer, mapping, name, namedMap, nonBlank, positive } from './fields';

const STAGE_MODES = ['input', 'parallel', 'sequential', 'foreach', 'gate', 'command'] as const;
export const ID_PATTERN = /^[a-z0-9._-]+$/;

const role = z.enum(['executor', 'reviewer']);
const id = name.regex(ID_PATTERN, 'may hold only lower-case letters, digits, dots, dashes and underscores');
/** `1` and `1.0` are the same version to anyone who types them. */
export const formatVersion = z.string().regex(/^\s*1(\.0)?\s*$/, 'must be "1.0"');
/** One name where a list is meant reads as a list of one. */
const listOf = <T>(item: z.ZodType<T>): z.ZodType<T[]> =>
  z.preprocess((value) => (typeof value === 'string' ? [value] : value), z.array(item));

export const tokenBudgetSchema = mapping({
  warn_threshold_chars: integer(1).nullish().describe('Warn when one injected item has more characters than this.'),
  fail_threshold_chars: integer(1)
    .nullish()
    .describe('Fail the stage when one injected item has more characters than this.'),
});

const providerSchema = mapping({
  provider: name.describe('An agent from config.yml, or a built-in one.'),
  role: role.default('executor').describe('Executors do the work; reviewers must approve it.'),
  model: z.string().nullish().describe("Replaces the agent's default model."),
  reasoning: z
    .string()
    .regex(/^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$/, 'must be one word, such as high')
    .nullish()
    .describe('The reasoning effort, passed to the agent as it is.'),
});

export const stageSchema = mapping({
  id: z.string().describe("The stage's name. Its prompt stands under the heading '## <id>'."),
  mode: z.enum(STAGE_MODES).describe('What kind of stage this is.'),
  needs: listOf(name).default([]).describe('Stages that must succeed before this one starts.'),
  providers: listOf(z.preprocess((value) => (typeof value === 'string' ? { provider: value } : value), providerSchema))
    .default([])
    .describe('The agents to call. In a sequential stage, executors followed by reviewers make a review loop.'),
  source: z.string().nullish().describe("An input stage's file, as one {{file:…}} token."),
  findings: flag
    .default(false)
    .describe('Each executor must answer with one findings block, kept as {{<id>.findings}}.'),
  depth: integer(1).nullish().describe('Calls of a single agent, or fix attempts in each audit of a review loop.'),
  audit_rounds: integer(1).nullish().describe('How often a review loop may start a fresh review.'),
  review_starts_with: role.optional().describe('Who goes first in a review loop.'),
  failure_threshold: integer(0).nullish().describe('How many agents of a parallel stage may fail.'),
  continue_on_failure: flag.default(false).describe('Let the stage succeed although agents failed or did not approve.'),
  token_budget: tokenBudgetSchema.nullish().describe('Size limits for what is injected into the prompt.'),
  worktree: name.nullish().describe("The worktree to work in, or 'none' for the project itself."),
  workflow: name.optional().describe('The workflow that a foreach stage runs for each item.'),
  item_input: name.optional().describe('The public input of that workflow which receives the item.'),
  items: z.unknown().optional().describe('A list of objects, or "{{<id>.output}}" or "{{<id>.findings}}".'),
  max_items: integer(1).optional().describe('The most items to accept. More fail the stage.'),
  inputs: namedMap(name).optional().describe('Binds other public inputs of that workflow to stages here.'),
  with: namedMap(z.string()).optional().describe('Values for the {{param:…}} tokens of that workflow.'),
  plan: flag.default(false).describe('Ask for a plan, with no file touched.'),
  read_only: flag.default(false).describe('Keep the agents from changing files.'),
  run: z
    .union([nonBlank, z.array(z.string()).min(1)], 'must be a command line, or a list of arguments')
    .optional()
    .describe('The command. Text runs in the shell, a list without one. Templates are not expanded here.'),
  env: namedMap(z.string())
    .optional()
    .describe('Variables for the command. Templates work here, and are never read as shell.'),
  timeout_seconds: positive.optional().describe('Stop the command after this long.'),
  send_back: mapping({
    to: name.describe('The earlier stage to go back to.'),
    max: integer(1).default(3).describe('How many times at most.'),
  })
    .optional()
    .describe('On a rejection or a failed command, run again from an earlier stage.'),
  when: mapping({
    output_of: name.describe('The earlier stage whose output decides.'),
    contains: nonBlank.optional().describe('Run only if the output has this text.'),
    not_contains: nonBlank.optional().describe('Run only if the output lacks this text.'),
  })
    .refine(
      (when) => (when.contains === undefined) !== (when.not_contains === undefined),
      "takes one of 'contains' and 'not_contains'",
    )
    .optional()
    .describe('Skip the stage unless this holds.'),
});
export type StageFields = z.infer<typeof stageSchema>;

/** In the plain-YAML form each stage carries its prompt. */
export const plainStageSchema = mapping({
  ...stageSchema.shape,
  prompt_segments: z
    .array(mapping({ role: z.enum(['shared', 'executor', 'reviewer']), content: z.string() }))
    .default([]),
});

export const importSchema = mapping({
  path: name.describe('A workflow file, relative to this one.'),
  as: id.describe('The prefix that its stages get.'),
  with: namedMap(z.string()).default({}).describe('Values for its {{param:…}} tokens.'),
  inputs: namedMap(name).default({}).describe('Binds its public inputs to stages here.'),
  needs: listOf(name).default([]).describe('Stages that must succeed before any of its stages start.'),
});
export type ImportFields = z.infer<typeof importSchema>;

export const worktreeSchema = mapping({
  kind: z
    .enum(['worktree', 'snapshot'])
    .describe("In a worktree, edits carry on from stage to stage. A snapshot's are thrown away."),
  setup_profile: name.nullish().describe('Commands from config.yml to run in each checkout first.'),
  create_branch: flag.default(false).describe('Point a local branch at the result.'),
  branch_name: z.string().nullish().describe("That branch's name."),
});
export type WorktreeFields = z.infer<typeof worktreeSchema>;

export const budgetSchema = mapping({
  usd: positive.optional().describe('Dollars, as agents report them or by the configured prices.'),
  tokens: positive.optional().describe('Input and output tokens together.'),
  minutes: positive.optional().describe('Running time. Waiting for a person does not count.'),
});
export type Budget = z.infer<typeof budgetSchema>;

export const workflowSchema = mapping({
  schema_version: formatVersion.optional().describe('Always "1.0".'),
  name: z.string().describe('Names the workflow and its run folders.'),
  description: z.string().nullish().describe('What the workflow is for.'),
  nodes: z.array(z.unknown()).describe('The stages.'),
  inputs: namedMap(name).default({}).describe('Public names for input stages, which an importer or --input can bind.'),
  imports: z.array(z.unknown()).default([]).describe('Other workflows whose stages join this one.'),
  worktrees: namedMap(worktreeSchema).default({}).describe('Separate Git checkouts for stages to work in.'),
  repeat_force_run_count: integer(1).optional().describe('Run the whole workflow this many times, reusing nothing.'),
  budget: budgetSchema.default({}).describe('Pause before the next call once this much is spent.'),
});
export type WorkflowFields = z.infer<typeof workflowSchema>;
