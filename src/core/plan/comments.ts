import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { writeJson } from '../atomic';
import { readJson } from '../files';
import type { Plan } from './store';

const commentSchema = z.object({
  id: z.string(),
  /** Counted from 0. */
  line: z.number(),
  /** The text of that line, by which the comment is found again after an edit. */
  quote: z.string(),
  text: z.string(),
  author: z.string(),
  /** An agent has answered it with a revision. Delivered comments are kept, but not shown or sent again. */
  delivered: z.boolean().default(false),
});
export type Comment = z.infer<typeof commentSchema>;

function readAll(plan: Plan): Comment[] {
  return readJson(plan.path('comments.json'), z.array(commentSchema)) ?? [];
}

function change(plan: Plan, edit: (comments: Comment[]) => Comment[]): void {
  writeJson(plan.path('comments.json'), edit(readAll(plan)));
}

/** The line that still has the quoted text, nearest to where it was. */
function anchor({ line, quote }: Comment, lines: readonly string[]): number {
  const matches = quote.trim() ? lines.flatMap((text, index) => (text.trim() === quote.trim() ? [index] : [])) : [];
  return matches.sort((a, b) => Math.abs(a - line) - Math.abs(b - line))[0] ?? Math.min(line, lines.length - 1);
}

/** The comments that are still to be sent, placed in `text`. */
export function openComments(plan: Plan, text = plan.text): Comment[] {
  const lines = text.split(/\r?\n/);
  return readAll(plan)
    .filter(({ delivered }) => !delivered)
    .map((comment) => ({ ...comment, line: anchor(comment, lines) }))
    .sort((a, b) => a.line - b.line);
}

export function addComments(plan: Plan, added: readonly Omit<Comment, 'id' | 'delivered'>[]): void {
  change(plan, (comments) => [
    ...comments,
    ...added.map((comment) => ({ ...comment, id: randomUUID(), delivered: false })),
  ]);
}

export function updateComments(plan: Plan, updates: readonly (Pick<Comment, 'id'> & Partial<Comment>)[]): void {
  change(plan, (comments) =>
    comments.map((comment) => ({ ...comment, ...updates.find(({ id }) => id === comment.id) })),
  );
}

export function removeComment(plan: Plan, id: string): void {
  change(plan, (comments) => comments.filter((comment) => comment.id !== id));
}

export function describeComments(comments: readonly Comment[]): string {
  return comments
    .map(
      ({ quote, text, author }) => `${quote.trim() ? `On "${quote.trim()}"` : 'On the plan'}, from ${author}:\n${text}`,
    )
    .join('\n\n');
}
