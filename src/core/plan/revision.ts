import { UserError } from '../errors';
import { readIfPresent } from '../files';
import { isCompletePlan, isEndLine, LABELS } from '../plan-format/prompt';
import { plannedSteps } from '../plan-format/steps';
import { fenced } from '../text';
import { type Comment, describeComments } from './comments';
import { bodyOf, type Plan } from './store';

/** What the person has to say about the agent's last answer. */
export function feedbackOn(plan: Plan, text: string, comments: readonly Comment[], reply: string): string {
  const [body, original] = [text, plan.revision(plan.record.revisions) ?? text].map((each) =>
    bodyOf(each).replaceAll('\r\n', '\n'),
  );
  const parts = [
    body && body !== original && `${fenced(LABELS.edited, body)}\n\nKeep their edits.`,
    comments.length && fenced(LABELS.comments, describeComments(comments)),
    reply.trim() && fenced(LABELS.reply, reply),
  ].filter(Boolean);
  if (!parts.length) throw new UserError('There is nothing to send yet. Comment on a line of the plan, or edit it.');
  return [plan.record.asked?.exchange, ...parts].filter(Boolean).join('\n\n');
}

/** The whole exchange so far, for an agent that holds no session of it. A plan written by hand is its own first answer. */
export function retell(plan: Plan): string {
  const { revisions } = plan.record;
  const parts = [plan.brief];
  for (let number = revisions ? 1 : 0; number <= revisions; number++) {
    const answer = plan.revision(number) ?? (number === revisions ? plan.text : '');
    parts.push(readIfPresent(plan.path(`revision-${number}.feedback.md`)) ?? '');
    parts.push(answer && fenced(LABELS.answer, bodyOf(answer)));
  }
  return parts.filter(Boolean).join('\n\n');
}

/** Whether an answer is a question or a remark, and the file holds something that it must not replace. */
export function isOnlyAQuestion(plan: Plan, text: string, comments: readonly Comment[], answer: string): boolean {
  const lines = answer.split('\n');
  const end = lines.findLastIndex(isEndLine) + 1;
  // A remark below the closing line, such as an offer of more changes, does not make the plan above it a question.
  if (isCompletePlan(lines.slice(0, end).join('\n')) && !lines.slice(end).join('').includes('?'))
    return answer.includes('?') && !/^#/m.test(answer) && !plannedSteps(answer).length;
  const last = plan.revision(plan.record.revisions);
  return last === undefined || isCompletePlan(last) || comments.length > 0 || bodyOf(last) !== bodyOf(text);
}

/** What was said since the last revision, for the next call. Comments and edits stay, and so are sent anew. */
export function exchangeWith(plan: Plan, reply: string, question: string): string {
  const said = [
    plan.record.asked?.exchange,
    reply.trim() && fenced(LABELS.reply, reply),
    fenced(LABELS.question, question),
  ];
  return said.filter(Boolean).join('\n\n');
}
