import { randomUUID } from 'node:crypto';
import { appendFileSync, mkdirSync } from 'node:fs';
import * as z from 'zod/mini';
import { readIfPresent } from '../files';
import { lineFinder } from '../plan-format/edits';
import { parseJson } from '../schema';
import type { Plan } from './store';

const commentSchema = z.object({
  id: z.string(),
  /** Counted from 0. */
  line: z.number(),
  /** The line as it was when the comment was made. It is what the agent is told, whatever becomes of the line. */
  quote: z.string(),
  /** The text of the line where the comment stood last, by which it is found again. */
  standsAt: z.optional(z.string()),
  text: z.string(),
  author: z.string(),
  /** An agent has answered it with a revision. Delivered comments are kept, but not shown or sent again. */
  delivered: z._default(z.boolean(), false),
});
export type Comment = z.infer<typeof commentSchema>;

const entrySchema = z.object({ ...commentSchema.shape, removed: z.optional(z.boolean()) });
type Entry = z.infer<typeof entrySchema>;

/** Each change appends the whole comment as a line, so damage costs that line and no write replaces another's. */
export const COMMENTS_FILE = 'comments.ndjson';

function readAll(plan: Plan): Map<string, Comment> {
  const comments = new Map<string, Comment>();
  for (const line of readIfPresent(plan.path(COMMENTS_FILE))?.split('\n') ?? []) {
    const entry = parseJson(line, entrySchema);
    if (entry?.removed) comments.delete(entry.id);
    else if (entry) comments.set(entry.id, entry);
  }
  return comments;
}

function write(plan: Plan, entries: readonly Entry[]): void {
  if (!entries.length) return;
  mkdirSync(plan.records, { recursive: true });
  // The line break comes first, in case the last write was cut short.
  const lines = entries.map((entry) => `\n${JSON.stringify(entry)}`);
  appendFileSync(plan.path(COMMENTS_FILE), lines.join(''), { flush: true });
}

/** The comments that are still to be sent, placed in `text`. */
export function openComments(plan: Plan, text = plan.text): Comment[] {
  const open = [...readAll(plan).values()].filter(({ delivered }) => !delivered);
  const lines = open.length ? text.split(/\r?\n/) : [];
  const find = lineFinder(lines);
  const placeOf = ({ line, quote, standsAt = quote }: Comment): number =>
    find(quote.trim() && lines.includes(quote) ? quote : standsAt, line) ??
    Math.max(0, Math.min(line, lines.length - 1));
  return open.map((comment) => ({ ...comment, line: placeOf(comment) })).sort((a, b) => a.line - b.line);
}

/** Gives them back with their ids. */
export function addComments(plan: Plan, added: readonly Omit<Comment, 'id' | 'delivered'>[]): Comment[] {
  const comments = added.map((comment) => ({ ...comment, id: randomUUID(), delivered: false }));
  write(plan, comments);
  return comments;
}

export function updateComments(plan: Plan, updates: readonly (Pick<Comment, 'id'> & Partial<Comment>)[]): void {
  const comments = readAll(plan);
  const changed = updates.flatMap((update) => {
    const old = comments.get(update.id);
    const given = Object.entries(update).filter(([, value]) => value !== undefined);
    const comment = old && { ...old, ...Object.fromEntries(given) };
    return comment && JSON.stringify(comment) !== JSON.stringify(old) ? [comment] : [];
  });
  write(plan, changed);
}

/** A comment that was reworded after it was sent stays open: the agent has not seen those words. */
export function markDelivered(plan: Plan, sent: readonly Comment[]): void {
  const comments = readAll(plan);
  updateComments(
    plan,
    sent.filter(({ id, text }) => comments.get(id)?.text === text).map(({ id }) => ({ id, delivered: true })),
  );
}

export function removeComment(plan: Plan, id: string): void {
  const comment = readAll(plan).get(id);
  if (comment) write(plan, [{ ...comment, removed: true }]);
}

export function describeComments(comments: readonly Comment[]): string {
  return comments
    .map(
      ({ quote, text, author }) => `${quote.trim() ? `On "${quote.trim()}"` : 'On the plan'}, from ${author}:\n${text}`,
    )
    .join('\n\n');
}
