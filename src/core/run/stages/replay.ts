import * as fs from 'node:fs';
import { isCallFailure } from '../../failure';
import { readIfPresent } from '../../files';
import { sha256OfFile } from '../../hash';
import type { RunFolder } from '../../records/layout';
import { reopensReview } from '../../records/request';
import { type CallState, latestCalls } from '../../records/state';
import { type AgentStage, isReviewLoop, type Task } from '../../workflow/graph';
import type { Work } from '../context';
import type { Round } from './call-files';
import { generatedFolder } from './generated-files';

export interface Replayed {
  call: CallState;
  answerFile: string;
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

  constructor({ stage, decision }: Work<AgentStage>) {
    const { earlier, steering } = decision ?? {};
    if (!earlier) return;
    // A loop that ran out, or answers that were refused, would only end the same way again.
    const wasCutShort = earlier.stage.status !== 'failed' || isCallFailure(earlier.stage.failureCode);
    const goesOn =
      reopensReview(steering) ||
      (wasCutShort && !steering?.note && (isReviewLoop(stage) || earlier.source.state.status === 'paused'));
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
    const answerFile = [output.replace(/\.md$/, '.raw.txt'), output].find((file) => fs.existsSync(file));
    if (!answerFile || sha256OfFile(answerFile) !== call.answerSha256) return undefined;
    const copyGeneratedTo = (file: string): void => {
      if (fs.existsSync(generatedFolder(output)))
        fs.cpSync(generatedFolder(output), generatedFolder(file), { recursive: true });
    };
    return {
      call,
      answerFile,
      prompt: readIfPresent(folder.within('stages', call.files.prompt ?? '-')) ?? '',
      copyGeneratedTo,
    };
  }

  /** After a fresh answer, the old ones that followed no longer follow. */
  diverge(): void {
    this.calls = [];
  }
}
