import { fileSize, readRange } from '../../files';
import { clip } from '../../text';
import type { AgentStage } from '../../workflow/graph';
import type { Work } from '../context';
import type { TaskAnswer } from './task';

/** A longer answer is a piece of work in itself, and may well end with an offer to do more. */
const SHORT_CHARS = 1500;
const QUESTION = /[?？؟][*_)"”\s]*($|\p{Lu})/u;
const REQUEST =
  /\b(please (confirm|clarify|specify|approve|tell me|let me know (which|whether|how|what))|(let me know|tell me) (which|whether|how you|if (I should|you(['’]d| would)? (like|want) me to))|(awaiting|waiting for|I need) your|once you (confirm|approve))\b/i;
const GO_AHEAD = /\b(proceed|go ahead|approv(e|al)|confirm|permission|(apply|make|implement) (this|these|it|the))\b/i;
const LIST_ITEM = /^\s*([-*+]|\w[.)])\s/;

/** The question that an answer closes with. Options to choose from, or a last remark, may follow it. */
function closingQuestion(answer: string): string | undefined {
  const lines = answer.split('\n').filter((line) => line.trim());
  const closing = [...lines.filter((line) => !LIST_ITEM.test(line)).slice(-2), ...lines.slice(-1)];
  const asks = (line: string): boolean => !line.startsWith('#') && (QUESTION.test(line) || REQUEST.test(line));
  return closing.findLast((line) => asks(line) && (answer.length <= SHORT_CHARS || GO_AHEAD.test(line)))?.trim();
}

function endOf(file: string): string {
  const size = fileSize(file) ?? 0;
  return readRange(file, Math.max(0, size - 8 * SHORT_CHARS), size).toString('utf8');
}

/** Warns of each agent that was free to edit, changed nothing and asks instead. Nobody is there to answer it. */
export function noteQuestions(
  { run, stage, tree, commits }: Work<AgentStage>,
  answers: readonly TaskAnswer[],
): boolean {
  const before = commits?.before ?? tree;
  if (!before || run.turn || stage.access !== 'edit' || stage.worktree?.kind === 'snapshot') return false;
  let asked = false;
  for (const { task, file, failure, stateAfter } of answers) {
    const question = !failure && stateAfter === before && closingQuestion(endOf(file));
    if (!question) continue;
    asked = true;
    const message = `${task.agent} changed no file, and asks: "${clip(question, 200)}" To answer, run: crewdeck resume ${run.journal.folder.id} --from ${stage.id} --note '…'`;
    run.journal.note('warning', 'only_a_question', message, stage.id);
  }
  return asked;
}
