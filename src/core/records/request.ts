import * as z from 'zod/mini';
import { dictionary } from '../schema';

const text = z.string();
const maybeText = z.optional(text);
const maybeFlag = z.optional(z.boolean());
const amount = z.optional(z.number());

export const budgetSchema = z.object({ usd: amount, tokens: amount, minutes: amount });
export type BudgetName = keyof z.infer<typeof budgetSchema>;

export const requestSchema = z.object({
  /** Its path from the project's root. Empty for a single question. */
  workflow: text,
  name: maybeText,
  /** The run works on a branch of its own, which starts at `base` or else at `HEAD`. */
  branch: maybeText,
  base: maybeText,
  /** The user's uncommitted changes go along to the branch. */
  withChanges: maybeFlag,
  /** A config other than the project's, by its path from the root. */
  config: maybeText,
  /** The texts of the workflow's public inputs. */
  inputs: z.optional(dictionary(text)),
  mock: maybeFlag,
  /** Every agent stage plans, and commands are skipped. */
  plan: maybeFlag,
  budget: z.optional(budgetSchema),
  /** By stage, the agent that takes the place of its executors. */
  agents: z.optional(dictionary(text)),
  /** By agent, the models of the editor's settings. Absent for a run that a terminal started. */
  models: z.optional(dictionary(text)),
  /** No stage but this one and its inputs starts until it has finished. */
  only: maybeText,
  /** Which pass of a repeated workflow this is, from the second on. */
  pass: amount,
});

/** What a run is. Its journal begins with this, and each later start says what became of it. */
export type RunRequest = z.infer<typeof requestSchema>;

export type BranchRequest = Pick<RunRequest, 'branch' | 'base' | 'withChanges'>;

const steeringSchema = z.object({
  stage: text,
  /**
   * `from` starts the stage afresh, and `retry` after its last finished call. Its dependents follow either,
   * but not `only`. The last two are for a review that ran out.
   */
  action: z.enum(['retry', 'from', 'only', 'one-more-round', 'accept']),
  /** Added to its prompt, with its previous answer. */
  note: maybeText,
  /** Takes the place of its executors. */
  agent: maybeText,
});

/** A change of course for one stage. */
export type Steering = z.infer<typeof steeringSchema>;

export const amendmentSchema = z.object({ steering: z.optional(steeringSchema), budget: z.optional(budgetSchema) });

/** What a person changes about a run as it goes on. */
export type Amendment = z.infer<typeof amendmentSchema>;

export function reopensReview(steering: Steering | undefined): boolean {
  return steering?.action === 'one-more-round' || steering?.action === 'accept';
}

export function amended(request: RunRequest, { steering, budget }: Amendment): RunRequest {
  const next = { ...request, budget: { ...request.budget, ...budget } };
  if (!steering) return next;
  const { stage, action, note, agent } = steering;
  // Asking for a stage afresh, with no note and no agent, asks for it as the workflow has it.
  const asDeclared = (action === 'from' || action === 'only') && !note;
  const others = Object.entries(request.agents ?? {}).filter(([id]) => id !== stage || !asDeclared);
  return {
    ...next,
    agents: Object.fromEntries(agent ? [...others, [stage, agent]] : others),
    only: action === 'only' ? stage : undefined,
  };
}
