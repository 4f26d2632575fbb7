import * as z from 'zod/mini';
import { formatVersion, tokenBudgetSchema } from '../config/schema';
import type { Schema } from '../schema';
import {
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

const STAGE_MODES = ['input', 'parallel', 'sequential', 'foreach', 'gate', 'command'] as const;
export const ID_PATTERN = /^[a-z0-9._-]+$/;

const role = z.enum(['executor', 'reviewer']);
const id = name.check(z.regex(ID_PATTERN, 'may hold only lower-case letters, digits, dots, dashes and underscores'));
/** One name where a list is meant reads as a list of one. */
const listOf = <T>(item: Schema<T>): Schema<T[]> => respelt((one) => [one], z.array(item));

const command = z.union([nonBlank, someOf(text)], 'must be a command line, or a list of arguments');

const providerSchema = mapping({
  provider: required(name, 'An agent from config.yml, or a built-in one.'),
  role: byDefault('executor', role, 'Executors do the work; reviewers must approve it.'),
  model: nullish(text, "Replaces the agent's default model."),
  reasoning: nullish(
    text.check(z.regex(/^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$/, 'must be one word, such as high')),
    'The reasoning effort, passed to the agent as it is.',
  ),
});

const stageKeys = {
  id: required(text, "The stage's name. Its prompt stands under the heading '## <id>'."),
  mode: required(z.enum(STAGE_MODES), 'What kind of stage this is.'),
  needs: byDefault([], listOf(name), 'Stages that must succeed before this one starts.'),
  providers: byDefault(
    [],
    listOf(respelt((provider) => ({ provider }), providerSchema)),
    'The agents to call. In a sequential stage, executors followed by reviewers make a review loop.',
  ),
  source: nullish(text, "An input stage's file, as one {{file:…}} token."),
  findings: byDefault(false, flag, 'Each executor must answer with one findings block, kept as {{<id>.findings}}.'),
  depth: nullish(integer(1), 'Calls of a single agent, or fix attempts in each audit of a review loop.'),
  audit_rounds: nullish(integer(1), 'How often a review loop may start a fresh review.'),
  review_starts_with: optional(role, 'Who goes first in a review loop.'),
  failure_threshold: nullish(integer(0), 'How many agents of a parallel stage may fail.'),
  continue_on_failure: byDefault(false, flag, 'Let the stage succeed although agents failed or did not approve.'),
  token_budget: nullish(tokenBudgetSchema, 'Size limits for what is injected into the prompt.'),
  worktree: nullish(name, "The worktree to work in, or 'none' for the project itself."),
  workflow: optional(name, 'The workflow that a foreach stage runs for each item.'),
  item_input: optional(name, 'The public input of that workflow which receives the item.'),
  items: optional(z.unknown(), 'A list of objects, or "{{<id>.output}}" or "{{<id>.findings}}".'),
  max_items: optional(integer(1), 'The most items to accept. More fail the stage.'),
  inputs: optional(namedMap(name), 'Binds other public inputs of that workflow to stages here.'),
  with: optional(namedMap(text), 'Values for the {{param:…}} tokens of that workflow.'),
  plan: byDefault(false, flag, 'Ask for a plan, with no file touched.'),
  read_only: byDefault(false, flag, 'Keep the agents from changing files.'),
  run: optional(command, 'The command. Text runs in the shell, a list without one. Templates are not expanded here.'),
  env: optional(namedMap(text), 'Variables for the command. Templates work here, and are never read as shell.'),
  timeout_seconds: optional(positive, 'Stop the command, or each call of an agent, after this long.'),
  attach: optional(
    listOf(name),
    "Images and other files that go with the prompt, by their paths from the project's root.",
  ),
  mcp: optional(listOf(name), 'Your own MCP servers that the agents may use although they are read-only.'),
  send_back: optional(
    mapping({
      to: required(name, 'The earlier stage to go back to.'),
      max: byDefault(3, integer(1), 'How many times at most.'),
    }),
    'On a rejection or a failed command, run again from an earlier stage.',
  ),
  when: optional(
    where(
      mapping({
        output_of: required(name, 'The earlier stage whose output decides.'),
        contains: optional(nonBlank, 'Run only if the answer has this text.'),
        not_contains: optional(nonBlank, 'Run only if the answer lacks this text.'),
      }),
      (when) => (when.contains === undefined) !== (when.not_contains === undefined),
      "takes one of 'contains' and 'not_contains'",
    ),
    'Skip the stage unless this holds.',
  ),
};
export const stageSchema = mapping(stageKeys);
export type StageFields = z.infer<typeof stageSchema>;

/** In the plain-YAML form each stage carries its prompt. */
export const plainStageSchema = mapping({
  ...stageKeys,
  prompt_segments: z._default(
    z.array(mapping({ role: z.enum(['shared', 'executor', 'reviewer']), content: text })),
    [],
  ),
});

export const importSchema = mapping({
  path: required(name, 'A workflow file, relative to this one.'),
  as: required(id, 'The prefix that its stages get.'),
  with: byDefault({}, namedMap(text), 'Values for its {{param:…}} tokens.'),
  inputs: byDefault({}, namedMap(name), 'Binds its public inputs to stages here.'),
  needs: byDefault([], listOf(name), 'Stages that must succeed before any of its stages start.'),
});
export type ImportFields = z.infer<typeof importSchema>;

const worktreeSchema = mapping({
  kind: required(
    z.enum(['worktree', 'snapshot']),
    "In a worktree, edits carry on from stage to stage. A snapshot's are thrown away.",
  ),
  setup_profile: nullish(name, 'Commands from config.yml to run in each checkout first.'),
  create_branch: byDefault(false, flag, 'Point a local branch at the result.'),
  branch_name: nullish(text, "That branch's name."),
});
export type WorktreeFields = z.infer<typeof worktreeSchema>;

const budgetSchema = mapping({
  usd: optional(positive, 'Dollars, as agents report them or by the configured prices.'),
  tokens: optional(positive, 'Input and output tokens together.'),
  minutes: optional(positive, 'Running time. Waiting for a person does not count.'),
});
export type Budget = z.infer<typeof budgetSchema>;

export const workflowSchema = mapping({
  schema_version: optional(formatVersion, 'Always "1.0".'),
  name: required(text, 'Names the workflow and its run folders.'),
  description: nullish(text, 'What the workflow is for.'),
  nodes: required(z.array(z.unknown()), 'The stages.'),
  inputs: byDefault({}, namedMap(name), 'Public names for input stages, which an importer or --input can bind.'),
  imports: byDefault([], z.array(z.unknown()), 'Other workflows whose stages join this one.'),
  worktrees: byDefault({}, namedMap(worktreeSchema), 'Separate Git checkouts for stages to work in.'),
  setup: optional(command, 'Runs once in each checkout of a branch or worktree, such as npm ci. Written like run.'),
  repeat_force_run_count: optional(integer(1), 'Run the whole workflow this many times, reusing nothing.'),
  budget: byDefault({}, budgetSchema, 'Pause before the next call once this much is spent.'),
});
export type WorkflowFields = z.infer<typeof workflowSchema>;
