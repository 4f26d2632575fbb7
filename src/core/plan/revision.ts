import { UserError } from '../errors';
import { readIfPresent } from '../files';
import { LABELS } from '../plan-format/prompt';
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
  return parts.join('\n\n');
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

/** The agent did not see what was edited while it worked, and its answer replaces the file. This says what that was. */
export function describeLateEdits(sent: string, now: string): string | undefined {
  const linesOf = (text: string): string[] => text.split(/\r?\n/).filter((line) => line.trim());
  const onlyIn = (text: string, other: string): string[] => {
    const others = new Set(linesOf(other));
    return linesOf(text).filter((line) => !others.has(line));
  };
  if (linesOf(sent).join('\n') === linesOf(now).join('\n')) return undefined;
  const [removed, added] = [onlyIn(sent, now), onlyIn(now, sent)];
  const edits = [
    removed.length && fenced('Removed', removed.join('\n')),
    added.length && fenced('Added', added.join('\n')),
    !removed.length && !added.length && fenced('Rearranged', bodyOf(now)),
  ];
  return ['I made these edits while the plan was being revised. Keep them.', ...edits].filter(Boolean).join('\n\n');
}
