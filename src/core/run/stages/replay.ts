import * as fs from 'node:fs';
import { readIfPresent } from '../../files';
import type { RunFolder } from '../../records/layout';
import { sha256OfAnswer } from '../../records/results';
import { type CallState, latestCalls } from '../../records/state';
import { type AgentStage, isReviewLoop, type Task } from '../../workflow/graph';
import type { Work } from '../context';
import type { Round } from './call-files';
import { generatedFolder } from './generated-files';

export interface Replayed {
  call: CallState;
  answer: string;
  prompt: string;
  copyGeneratedTo(outputFile: string): void;
}

/**
 * The finished calls of a stage that was cut short. A stage is a function of its agents' answers, so
 * feeding it those again brings it back to where it stopped, with no format for its inner state.
 */
export class Replay {
  private calls: CallState[] = [];
  private readonly folder: RunFolder | undefined;
  /** The last call that was begun. */
  private readonly reached: Round | undefined;

  constructor({ run, stage }: Work<AgentStage>) {
    const decision = run.decisions.get(stage.id);
    const earlier = decision?.action === 'run' ? decision.earlier : undefined;
    if (!earlier) return;
    const steering = run.steering?.stage === stage.id ? run.steering : undefined;
    // A loop that ran out, or answers that were refused, would only end the same way again.
    const wasCutShort = earlier.stage.status !== 'failed' || earlier.stage.cause === 'call';
    const goesOn = steering
      ? steering.review !== undefined
      : wasCutShort && (isReviewLoop(stage) || earlier.source.state.status === 'paused');
    if (!goesOn) return;
    const calls = latestCalls(earlier.stage);
    this.calls = calls.filter((call) => call.status === 'succeeded');
    this.reached = calls.at(-1);
    this.folder = earlier.source.folder;
  }

  /** Above 0 for a round after the last one that the earlier attempt reached, and below 0 for one before it. */
  compare({ audit = 0, round }: Round): number {
    return this.reached ? audit - (this.reached.audit ?? 0) || round - this.reached.round : 1;
  }

  /** The last round that the earlier attempt reached, if it ended in this audit. */
  lastRoundOf(audit: number | undefined): number {
    return this.reached && this.reached.audit === audit ? this.reached.round : 0;
  }

  find(task: Task, { round, audit }: Round): Replayed | undefined {
    const call = this.calls.find((each) => each.task === task.id && each.round === round && each.audit === audit);
    const { folder } = this;
    if (!call || !folder) return undefined;
    const output = folder.within('stages', call.files.output);
    const answer = readIfPresent(output.replace(/\.md$/, '.raw.txt')) ?? readIfPresent(output);
    if (answer === undefined || sha256OfAnswer(answer) !== call.answerSha256) return undefined;
    const copyGeneratedTo = (file: string): void => {
      if (fs.existsSync(generatedFolder(output)))
        fs.cpSync(generatedFolder(output), generatedFolder(file), { recursive: true });
    };
    return {
      call,
      answer,
      prompt: readIfPresent(folder.within('stages', call.files.prompt ?? '-')) ?? '',
      copyGeneratedTo,
    };
  }

  /** After a fresh answer, the old ones that followed no longer follow. */
  diverge(): void {
    this.calls = [];
  }
}
