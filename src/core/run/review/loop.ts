import * as path from 'node:path';
import { writeJson } from '../../atomic';
import { posixRelative, writeNew } from '../../files';
import type { Steering } from '../../records/request';
import { plural } from '../../text';
import type { AgentStage } from '../../workflow/graph';
import { StageFailure, type Work } from '../context';
import { callFiles, type Round } from '../stages/call-files';
import { feedbackSection, paragraphs, renderPrompt, withinBudget } from '../stages/prompt';
import { Replay } from '../stages/replay';
import { callTask, stageFailureOf, type TaskAnswer, textOf } from '../stages/task';
import { DriftGuard } from './drift';
import { type ExecutorBrief, executorPrompt, fixInSession, type Proposal } from './prompts';
import { type ReviewRound, reviewRound } from './round';

type Conclusion = 'approved' | 'exhausted' | 'no_progress';

const STATUS_WORDS =
  /\b(see|updated?|fixed|done|applied|complete[d]?|changes?|candidate|output|file|in|at|the|is|as|and|to|has|been|no|same|unchanged|refer|previous|above|please)\b/gi;

/** Such an answer says "see my earlier file" and nothing else, which leaves reviewers nothing to judge. */
function isRedirection(text: string): boolean {
  if (text.length > 600 || !/_round\d+\.md/.test(text) || /^\s*(#|```|~~~)/m.test(text)) return false;
  const rest = text
    .split(/\s+/)
    .filter((word) => !/_round\d+\.md/.test(word))
    .join(' ')
    .replace(STATUS_WORDS, '');
  return (rest.match(/\p{L}+/gu)?.length ?? 0) < 6 && (rest.match(/\p{L}/gu)?.length ?? 0) < 40;
}

function fingerprint(candidate: readonly Proposal[]): string | undefined {
  const state = candidate.at(-1)?.stateAfter;
  return state && JSON.stringify([state, candidate.map(({ text }) => text.trim().split(/\s+/).join(' '))]);
}

/** Executors propose, reviewers judge, until they approve or the rounds run out. */
export class ReviewLoop {
  private readonly replay: Replay;
  private readonly drift: DriftGuard;
  private readonly steering: Steering['action'] | undefined;
  private candidate: Proposal[] = [];
  private reviews: TaskAnswer[] = [];
  /** That of the latest executor's call. */
  private session: TaskAnswer['session'];
  private unchanged: { feedback: string } | undefined;
  private readonly counts = { audits: 0, round: 0, reviews: 0, invalid: 0, unchanged: 0 };

  constructor(private readonly work: Work<AgentStage>) {
    this.replay = new Replay(work);
    this.drift = new DriftGuard(work);
    this.steering = work.decision?.steering?.action;
  }

  async run(): Promise<{ answers: TaskAnswer[]; approved: boolean }> {
    const { run, stage } = this.work;
    let conclusion: Conclusion = 'exhausted';
    for (let audit = 1; audit <= stage.auditRounds && conclusion === 'exhausted'; audit++)
      conclusion = await this.audit(audit);

    const approved = conclusion === 'approved';
    const tolerated =
      stage.continueOnFailure ||
      this.steering === 'accept' ||
      (conclusion === 'exhausted' && run.project.config.settings.sequential_consensus_on_exhaustion === 'continue');
    this.saveStatus(conclusion, !approved && tolerated);
    if (!this.candidate.length) throw new StageFailure('No executor gave an answer that could be reviewed.');
    if (!approved) {
      const message =
        conclusion === 'no_progress'
          ? 'Not approved: the executor changed nothing twice in a row (no_progress).'
          : `Not approved: the reviewers failed to reach consensus in ${plural(this.counts.reviews, 'round')}.`;
      if (!tolerated)
        throw new StageFailure(
          `${message} Give it one more round, accept it anyway, or raise 'depth'.`,
          'not_approved',
        );
      const operation = conclusion === 'no_progress' ? 'review_loop_no_progress' : 'review_loop_consensus_exhausted';
      run.journal.note('warning', operation, message, stage.id);
    }
    return { answers: [...this.candidate, ...this.reviews], approved };
  }

  private async audit(number: number): Promise<Conclusion> {
    const { work, replay } = this;
    const { stage } = work;
    const isLast = number === stage.auditRounds;
    const audit = stage.auditRounds > 1 ? number : undefined;
    const extra = this.steering === 'one-more-round' && isLast ? 1 : 0;
    const lastRound = Math.max(stage.depth + 1, replay.lastRoundOf(audit) + extra);
    this.counts.audits = number;
    const opening =
      number === 1 && stage.reviewersFirst ? (await this.review({ round: 0, audit }, '')).feedback : undefined;

    let feedback = '';
    for (let round = 1; round <= lastRound; round++) {
      const at = { round, audit };
      // Accepting takes the work as it stands, so no agent is called.
      if (this.steering === 'accept' && replay.compare(at) > 0) return 'exhausted';
      this.counts.round = round;
      if (round === 1 && this.candidate.length) this.carryOver(at);
      else {
        const outcome = await this.propose(
          at,
          round === 1
            ? { opening }
            : { fix: { previous: this.previousText(), feedback, unchangedBefore: this.unchanged !== undefined } },
        );
        if (outcome === 'out of context' || (outcome === 'invalid' && round === 1)) return 'exhausted';
        if (outcome === 'unchanged') {
          const wasOverruled = replay.compare(at) < (this.steering === 'one-more-round' ? 1 : 0);
          if (this.unchanged?.feedback === feedback && !wasOverruled) return 'no_progress';
          this.unchanged = { feedback };
        }
        if (outcome !== 'new') continue;
        this.unchanged = undefined;
      }
      const review = await this.review(at, feedback);
      this.counts.reviews++;
      [this.reviews, feedback] = [review.answers, review.feedback];
      // Work that needed fixing gets a fresh look, by reviewers who have not seen the earlier rounds.
      if (review.approved) return round === 1 || isLast ? 'approved' : 'exhausted';
    }
    return 'exhausted';
  }

  private review(at: Round, feedback: string): Promise<ReviewRound> {
    const reviewers = this.work.stage.tasks.filter(({ role }) => role === 'reviewer');
    return this.drift.around(at, reviewers, () => reviewRound(this.work, this.replay, at, this.candidate, feedback));
  }

  private async propose(
    at: Round,
    brief: Omit<ExecutorBrief, 'own'>,
  ): Promise<'new' | 'invalid' | 'unchanged' | 'out of context'> {
    const { work } = this;
    const { run, stage, commits } = work;
    const commitBefore = commits?.after;
    const discard = (operation: string, message: string): void => {
      if (commits && commitBefore) commits.after = commitBefore;
      run.journal.note('warning', operation, message, stage.id);
    };
    const answers: Proposal[] = [];
    for (const task of stage.tasks.filter(({ role }) => role === 'executor')) {
      const prompt = async (): Promise<ReturnType<typeof executorPrompt>> => {
        if (brief.fix) withinBudget(work, 'The previous candidate', brief.fix.previous);
        return executorPrompt({
          ...brief,
          own: paragraphs(await renderPrompt(work, stage.prompt, 'executor'), feedbackSection(work)),
        });
      };
      if (this.steering === 'accept' && !this.replay.find(task, at)) return 'out of context';
      // Several executors must be shown each other's candidates.
      const session = this.candidate.length === 1 ? this.session : undefined;
      const followUp = brief.fix && session && { session, prompt: fixInSession(brief.fix) };
      const answer = await this.drift.around(at, [task], () =>
        callTask(work, { ...at, task, prompt, followUp, replay: this.replay }),
      );
      this.session = answer.session;
      if (answer.failure?.code === 'provider_session_context_exhausted' && brief.fix) {
        discard(
          'review_loop_context_exhausted',
          `${task.agent} ran out of context in round ${at.round}, so the candidate before it stands.`,
        );
        return 'out of context';
      }
      const blankMock = answer.failure?.code === 'blank_answer' && run.project.agents.get(task.agent).mock;
      if (answer.failure && !blankMock) throw stageFailureOf([answer]);
      answers.push({ ...answer, text: textOf(answer) });
    }
    const invalid = answers.find(({ text }) => !text.trim() || isRedirection(text));
    if (invalid) {
      this.counts.invalid++;
      discard(
        'review_loop_invalid_candidate',
        `In round ${at.round}, ${invalid.task.agent} ${invalid.text.trim() ? 'only pointed to an earlier answer' : 'gave a blank answer'}, so there was nothing to review.`,
      );
      return 'invalid';
    }
    if (
      brief.fix?.feedback &&
      fingerprint(answers) !== undefined &&
      fingerprint(answers) === fingerprint(this.candidate)
    ) {
      this.counts.unchanged++;
      run.journal.note(
        'warning',
        'review_loop_no_progress',
        `Round ${at.round} changed neither the answer nor a file, so it was not reviewed again.`,
        stage.id,
      );
      return 'unchanged';
    }
    this.candidate = answers;
    return 'new';
  }

  private previousText(): string {
    const { candidate } = this;
    return candidate
      .map(({ task, text }) => (candidate.length > 1 ? `From ${task.agent}:\n${text}` : text))
      .join('\n\n');
  }

  private carryOver(at: Round): void {
    for (const { task, text } of this.candidate) writeNew(callFiles(this.work.folder, task, at).answer, text);
  }

  private saveStatus(conclusion: Conclusion, continued: boolean): void {
    const { stage, folder } = this.work;
    const outputs = (answers: TaskAnswer[]): object[] =>
      answers.map(({ task, file }) => ({
        task_id: task.id,
        provider: task.agent,
        role: task.role,
        path: posixRelative(folder, file),
      }));
    const status = {
      node_id: stage.id,
      consensus_reached: conclusion === 'approved',
      continued_after_consensus_exhaustion: continued && conclusion === 'exhausted',
      stop_reason: conclusion === 'no_progress' ? conclusion : undefined,
      continued_after_stop: conclusion === 'no_progress' ? continued : undefined,
      executed_audit_rounds: this.counts.audits,
      final_local_round_num: this.counts.round,
      invalid_candidate_round_count: this.counts.invalid,
      no_progress_round_count: this.counts.unchanged,
      artifact_drift_warning_count: this.drift.warnings,
      canonical_executor_outputs: outputs(this.candidate),
      reviewer_outputs: outputs(this.reviews),
    };
    writeJson(path.join(folder, 'review-state', 'review-loop-status.json'), status, false);
  }
}
