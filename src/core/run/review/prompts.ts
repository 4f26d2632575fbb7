import { fenced } from '../../text';
import { type Prompt, paragraphs } from '../stages/prompt';
import type { TaskAnswer } from '../stages/task';

const WHOLE_ANSWER =
  'Your answer goes to reviewers. Make it the complete piece of work, standing by itself: no pointers to earlier rounds, and no notes on your progress.';
const VERDICT_FORMAT = `End your answer with this block, outside any code fence and with nothing after it. Put every fault in it, and write None under a heading that has no entries.

## Major Issues
Faults that must be fixed, each with its file and line.

## Minor Issues
Smaller faults that must also be fixed.

## Nitpicks
Optional remarks.

---
VERDICT: one of CHANGES_REQUESTED, NITS_ONLY, NO_FINDINGS`;

/** An executor's answer, read as it came, so that no later change to its file counts. */
export type Proposal = TaskAnswer & { text: string };

export interface ExecutorBrief {
  own: Prompt;
  /** From reviewers who went first; empty if they had no objection. */
  opening?: string;
  fix?: { previous: string; feedback: string; unchangedBefore: boolean };
}

function whatToFix({ feedback, unchangedBefore }: NonNullable<ExecutorBrief['fix']>): Prompt {
  return paragraphs(
    feedback && fenced('What the reviewers found', feedback),
    unchangedBefore &&
      'Your last attempt changed nothing. If this one does not either, the review ends without approval.',
    'Fix every major and minor issue.',
  );
}

/** For an executor whose session holds the task and its candidate already. */
export function fixInSession(fix: NonNullable<ExecutorBrief['fix']>): Prompt {
  return paragraphs(whatToFix(fix), WHOLE_ANSWER);
}

export function executorPrompt({ own, opening, fix }: ExecutorBrief): Prompt {
  if (fix) {
    return paragraphs(own, WHOLE_ANSWER, fenced('The previous candidate', fix.previous), whatToFix(fix));
  }
  const afterOpening = opening
    ? `${fenced('What the reviewers found', opening)}\n\nFix every major and minor issue.`
    : 'The reviewers looked first and had no objection, so change as little as possible.';
  return paragraphs(own, WHOLE_ANSWER, opening !== undefined && afterOpening);
}

export function reviewerPrompt(own: Prompt, candidate: readonly Proposal[], feedback: string, diff: string): Prompt {
  return paragraphs(
    'You are a reviewer. Review only: change no file, and do not do the task yourself.',
    own,
    feedback &&
      `${fenced('Feedback on the previous candidate', feedback)}\n\nCheck that each point was dealt with. Beyond that, raise only what is new in this candidate.`,
    ...candidate.map(
      ({ task, file, text }) => `The answer of ${task.agent}, saved at ${file}:\n\n${fenced('Candidate', text)}`,
    ),
    diff && fenced('The changes to the files', diff),
    VERDICT_FORMAT,
  );
}
