import * as fs from 'node:fs';
import * as path from 'node:path';
import { writeJson } from '../../atomic';
import { writeNew } from '../../files';
import { slug } from '../../text';
import type { AgentStage, Task } from '../../workflow/graph';
import { commitPatch } from '../../workspace/git';
import type { Work } from '../context';
import { auditFolder, type Round } from '../stages/call-files';
import { renderPrompt } from '../stages/prompt';
import type { Replay } from '../stages/replay';
import { callTask, stageFailureOf, type TaskAnswer, textOf } from '../stages/task';
import { callAll } from '../stages/together';
import { type Proposal, reviewerPrompt } from './prompts';
import { normalisedReview, type Review, readReview } from './verdict';

export interface ReviewRound {
  approved: boolean;
  feedback: string;
  /** Their files hold the normalised texts. */
  answers: TaskAnswer[];
}

const MOST_DIFF_CHARS = 200_000;

/** A built-in reviewer cannot run `git diff`, so it is shown what the stage has changed. */
async function stageDiff({ run, stage, tree, commits }: Work<AgentStage>): Promise<string> {
  const { checkpoints, latest } = run.projectFolder;
  const store = stage.access === 'edit' ? checkpoints?.store : undefined;
  const diff = commits
    ? await commitPatch(run.project.root, commits)
    : store && latest && tree && (await store.patch(await store.changes(tree, latest.tree)));
  const masked = run.project.masker.mask(diff || '');
  if (masked.length <= MOST_DIFF_CHARS) return masked;
  return `The diff is too long to show. Read these files instead:\n${Array.from(masked.matchAll(/^diff --git a\/.* b\/(.*)$/gm), (match) => match[1]).join('\n')}`;
}

function saveState({ folder }: Work, task: Task, { round, audit }: Round, fields: object): void {
  const state = { reviewer: task.agent, task_id: task.id, audit_round_num: audit ?? null, round_num: round, ...fields };
  writeJson(
    path.join(auditFolder(folder, audit), 'review-state', `${slug(task.id)}-round-${round}.state.json`),
    state,
    false,
  );
}

function saveReview(work: Work, { task, file }: TaskAnswer, review: Review, at: Round): void {
  const common = {
    approved: review.approved,
    original_verdict: review.statedVerdict ?? null,
    evaluation_kind: review.kind,
    unstructured_feedback: review.unstructured ?? null,
    unresolved_issue_count: [review.major, review.minor]
      .filter(Boolean)
      .reduce((count, issues) => count + (issues.match(/^([-*]|\d+\.) /gm)?.length ?? 1), 0),
    warnings: review.warnings,
  };
  const sections = {
    major_issues: review.major || 'None',
    minor_issues: review.minor || 'None',
    nitpicks: review.nitpicks || 'None',
  };
  fs.copyFileSync(file, file.replace(/\.md$/, '.raw.txt'));
  fs.writeFileSync(file, normalisedReview(review));
  writeJson(file.replace(/\.md$/, '.review.json'), { ...common, normalized_verdict: review.verdict ?? null }, false);
  saveState(work, task, at, { verdict: review.verdict ?? null, ...common, ...sections });
}

/** All reviewers look at one candidate at once, and all must approve. */
export async function reviewRound(
  work: Work<AgentStage>,
  replay: Replay,
  at: Round,
  candidate: readonly Proposal[],
  earlierFeedback: string,
): Promise<ReviewRound> {
  const { run, stage } = work;
  const reviewers = stage.tasks.filter((task) => task.role === 'reviewer');
  const answers = await callAll(work, reviewers, (task) =>
    callTask(work, {
      ...at,
      task,
      replay,
      prompt: async () =>
        reviewerPrompt(
          await renderPrompt(work, stage.prompt, 'reviewer'),
          candidate,
          earlierFeedback,
          run.project.agents.get(task.agent).builtIn ? await stageDiff(work) : '',
        ),
    }),
  );

  const round: ReviewRound = { approved: true, feedback: '', answers: [] };
  for (const answer of answers) {
    if (answer.failure) {
      round.approved = false;
      saveState(work, answer.task, at, { approved: false, verdict: null, evaluation_kind: 'reviewer_failure' });
      run.journal.note(
        'warning',
        'reviewer_invocation_failure',
        `The reviewer ${answer.task.agent} failed, which counts as no approval.`,
        stage.id,
      );
      continue;
    }
    const review = readReview(textOf(answer));
    saveReview(work, answer, review, at);
    run.journal.add({
      event_type: 'review_evaluated',
      node_id: stage.id,
      task_id: answer.task.id,
      round_num: at.round,
      audit_round_num: at.audit,
      approved: review.approved,
      verdict: review.verdict,
    });
    for (const warning of review.warnings)
      run.journal.note('warning', 'review_output_normalization', `${answer.task.agent}: ${warning}`, stage.id);
    const { feedback } = review;
    round.approved &&= review.approved;
    round.feedback += feedback && `${round.feedback && '\n\n'}From ${answer.task.agent}:\n${feedback}`;
    round.answers.push(answer);
  }
  const failed = answers.find((answer) => answer.failure);
  if (failed && !stage.continueOnFailure) throw stageFailureOf([failed]);
  if (round.feedback)
    writeNew(
      path.join(auditFolder(work.folder, at.audit), 'review-state', `review-inbox-round-${at.round}.md`),
      `${round.feedback}\n`,
    );
  if (round.feedback && round.feedback === earlierFeedback)
    run.journal.note(
      'warning',
      'review_stall_detection',
      'The reviewers raise the same issues as in the round before.',
      stage.id,
    );
  return round;
}
