import type { StageResult } from '../../records/events';
import { verifies } from '../../records/results';
import { listSome } from '../../text';
import type { Stage } from '../../workflow/graph';
import { hasCommit } from '../../workspace/commits';
import type { CodeComparer } from './code-comparer';
import type { PastStage } from './decision';

/** How far an earlier result is trusted. docs/runs.md has this file's rules as a table, which a test compares. */
export type ReusePolicy = 'Strict' | 'AfterCrash' | 'OnUsersWord' | 'Continue' | 'Steered';

/** A finished stage's result, offered for the stage as it is declared now. */
export interface Candidate extends PastStage {
  declared: Stage;
  result: StageResult;
  /** Why the stage's key is no longer that of the result. */
  keyChange: string | undefined;
  /** The digest of its agents as they are now. */
  agents(): string | undefined;
  isSameRequest: boolean;
  /** Its run is the last one, and did not finish. */
  isFromUnfinishedRun: boolean;
  code: CodeComparer;
}

export interface Rule {
  name: string;
  waivedBy: readonly ReusePolicy[];
  /** A result that is kept in breach of this rule is marked, so that no later run takes it for current. */
  marks?: true;
  /** How the candidate breaks the rule, as the reason why the stage runs. */
  breach(candidate: Candidate): string | false | undefined | Promise<string | false>;
}

/** A result is reused when it breaks none of these but those that the policy waives. The first breach is the reason. */
export const RULES: readonly Rule[] = [
  {
    name: 'Same question',
    waivedBy: [],
    breach: ({ declared: { mode }, keyChange, isSameRequest }) =>
      (mode === 'gate' || mode === 'input') &&
      (keyChange ?? (mode === 'gate' && !isSameRequest && 'it was answered for another request')),
  },
  {
    name: 'Same key',
    waivedBy: ['Steered'],
    marks: true,
    breach: ({ keyChange }) => keyChange,
  },
  {
    name: 'Fresh commands',
    waivedBy: ['Continue', 'Steered'],
    breach: ({ declared, result, isFromUnfinishedRun }) =>
      declared.mode === 'command' && !result.skipped && !isFromUnfinishedRun && 'commands run every time',
  },
  {
    name: 'Whole result',
    waivedBy: [],
    async breach({ source: { folder }, result: { artifacts, commits } }) {
      if (!artifacts.every((artifact) => verifies(folder, artifact))) return 'its saved result was changed or removed';
      return commits !== undefined && !(await hasCommit(folder.root, commits.after)) && 'its commit is gone';
    },
  },
  {
    name: 'Not undone',
    waivedBy: [],
    breach: async (candidate) => (await candidate.code.wasUndone(candidate)) && 'its changes were undone',
  },
  {
    name: 'Same agents',
    waivedBy: ['AfterCrash', 'OnUsersWord', 'Continue', 'Steered'],
    breach: ({ result, agents }) =>
      result.agents !== undefined && result.agents !== agents() && "an agent's program, instructions or model changed",
  },
  {
    name: 'Same code',
    waivedBy: ['AfterCrash', 'OnUsersWord', 'Continue', 'Steered'],
    marks: true,
    async breach(candidate) {
      const { code, result } = candidate;
      const changed = result.unverified ? ['the code that it saw'] : await code.changedSinceStage(candidate);
      if (!changed.length) return false;
      return typeof code.now === 'string'
        ? `the code cannot be compared: ${code.now}`
        : `the code changed: ${listSome(changed, 3)}`;
    },
  },
];

/** The result as it may be reused, or why it may not. */
export async function applyRules(candidate: Candidate, policy: ReusePolicy): Promise<StageResult | string> {
  let { unverified } = candidate.result;
  for (const { waivedBy, marks, breach } of RULES) {
    const isWaived = waivedBy.includes(policy);
    // A run that goes on notes what changed meanwhile in its own checkpoints, so it needs no mark.
    if (isWaived && (!marks || unverified || policy === 'Continue')) continue;
    const reason = await breach(candidate);
    if (reason && !isWaived) return reason;
    if (reason) unverified = true;
  }
  return { ...candidate.result, unverified };
}
