import { answersIn } from '../../records/results';
import type { Stage } from '../../workflow/graph';
import type { Run } from '../context';
import { FAILURE_TITLE } from './agent';
import { readResult } from './prompt';

/** A condition tests what was answered, and none of the words that Crewdeck puts around it. */
export function conditionHolds(run: Run, { stage, text, expected }: NonNullable<Stage['when']>): boolean {
  const answers = answersIn(stage, readResult(run, stage, 'output'));
  return answers.some((answer) => !answer.startsWith(FAILURE_TITLE) && answer.includes(text)) === expected;
}
