import * as path from 'node:path';
import * as z from 'zod/mini';
import { writeJson } from '../atomic';
import { listFolder } from '../files';
import { readJson } from '../schema';

const text = z.string();

const noteSchema = z.object({
  /** The top of the user's repository. */
  top: text,
  root: text,
  run: text,
  stage: text,
  base: text.check(z.regex(/^[0-9a-f]+$/)),
  status: z.enum(['running', 'successful', 'failed', 'cancelled']),
  /** Ignored files from before then are not the call's. */
  setUpAt: z.optional(z.number()),
  /** A digest of the commands that have set it up. */
  setUpBy: z.optional(text),
  /** What they left that Git does not ignore, by paths from the checkout's top. */
  madeBySetup: z.optional(z.array(text)),
  /** It is idle, and the next call in the worktree of this name may take it. */
  freeFor: z.optional(text),
  /** A stage of a branch run began here on this tree and commit, and its work is not merged yet. */
  unmerged: z.optional(z.object({ tree: text, head: text })),
});

/** Lies beside each checkout, for the next call and for `cleanup`. */
export type CheckoutNote = z.infer<typeof noteSchema>;

export interface Checkout {
  top: string;
  note: CheckoutNote;
}

export function readNote(top: string): CheckoutNote | undefined {
  return readJson(`${top}.json`, noteSchema);
}

export function updateNote(checkout: Checkout, change: Partial<CheckoutNote> = {}): void {
  writeJson(`${checkout.top}.json`, Object.assign(checkout.note, change), false);
}

/** Also those whose folders are gone. */
export function checkoutsIn(folder: string): Checkout[] {
  return listFolder(folder).flatMap((name) => {
    const top = path.join(folder, name.replace(/\.json$/, ''));
    const note = name.endsWith('.json') ? readNote(top) : undefined;
    return note ? { top, note } : [];
  });
}
