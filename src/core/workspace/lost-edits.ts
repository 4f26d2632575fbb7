import { type Hunk, hunksFrom } from './lines';
import type { Change, Entry, Store } from './store';

/** One call or command that may edit the project. */
export interface Editor {
  stage: string;
  /** Its start and its end, on a clock that ticks at each of them. */
  from: number;
  until?: number;
  /** Once it has ended: the files that it says it edited, if it says. */
  reported?: ReadonlySet<string>;
}

export interface LostEdit {
  path: string;
  /** The stages that may have made the edit. */
  stages: string[];
  /** Otherwise it may as well have been the editor's own draft or scratch file. */
  isSure: boolean;
}

interface Edit extends Change {
  editors: readonly Editor[];
}

/** `reverted`: a part is back as it was, as in a stale copy. The others: every part gave way to something else. */
type Fate = 'reverted' | 'addition overwritten' | 'overwritten';

interface Suspicion {
  fate: Fate;
  edit: Edit;
  later: Edit;
}

function wordsIn(lines: readonly string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const line of lines)
    for (const word of line.match(/\w+|[^\w\s]/g) ?? []) counts.set(word, (counts.get(word) ?? 0) + 1);
  return counts;
}

function wordsGained(hunks: readonly Hunk[]): string[] {
  const had = wordsIn(hunks.flatMap(({ removed }) => removed));
  const has = wordsIn(hunks.flatMap(({ added }) => added));
  return [...has].flatMap(([word, count]) => (count > (had.get(word) ?? 0) ? word : []));
}

const turned = ({ start, removed, added }: Hunk): Hunk => ({ start, removed: added, added: removed });

/** Undefined where the edit lives on in `later`, even if its lines were added to or partly revised. */
async function fateOf(store: Store, { before, after }: Change, later: Entry | undefined): Promise<Fate | undefined> {
  if (before?.blob === after?.blob || later?.blob === after?.blob) return undefined;
  if (!later || !after || later.blob === before?.blob) return 'reverted';
  const compared = await hunksFrom(store, after, [before, later]);
  if (!compared) return 'overwritten';
  const [back = [], since = []] = compared.hunks;
  const touched = new Set(since.flatMap(({ start, removed }) => removed.map((_, at) => start + at)));
  const starting = new Map(since.map((hunk) => [hunk.start, hunk]));
  const lostWords = new Set(wordsGained(since.map(turned)));
  const isReverted = ({ start, removed, added }: Hunk): boolean => {
    const same = starting.get(start);
    return same?.removed.length === removed.length && same.added.join('') === added.join('');
  };
  const isOverwritten = (hunk: Hunk): boolean =>
    hunk.removed.filter((_, at) => touched.has(hunk.start + at)).length * 2 >= hunk.removed.length &&
    wordsGained([turned(hunk)]).some((word) => lostWords.has(word));
  if (back.some(isReverted)) return 'reverted';
  if (!back.every(isOverwritten)) return undefined;
  return back.every(({ added }) => !added.length) ? 'addition overwritten' : 'overwritten';
}

/** Finds the edits of finished calls that a call which overlapped them has wiped out. */
export class LostEdits {
  private readonly edits = new Map<string, Edit[]>();
  private readonly suspicions = new Set<Suspicion>();

  constructor(
    private readonly store: Store,
    /** Whether a stage is meant to go on from another's work. */
    private readonly follows: (stage: string, earlier: string) => boolean,
  ) {}

  /** Takes in what changed while just these editors were at work. */
  async add(changes: readonly Change[], editors: readonly Editor[]): Promise<void> {
    const atWork = new Set(editors);
    for (const change of changes) {
      const later = { ...change, editors };
      const earlier = this.edits.get(change.path) ?? [];
      const edit = earlier.findLast((each) => each.editors.some((editor) => !atWork.has(editor)));
      const fate = edit && (await fateOf(this.store, edit, change.after));
      // What was gone in `before` already, the user took out.
      if (fate && !(await fateOf(this.store, edit, change.before))) this.suspicions.add({ fate, edit, later });
      this.edits.set(change.path, fate ? [later] : [...earlier, later]);
    }
  }

  /** What `editor`, which has just ended, wiped out. Each loss is laid on one editor. */
  blame(editor: Editor): LostEdit[] {
    return [...this.suspicions].flatMap((suspicion) => {
      if (!suspicion.later.editors.includes(editor)) return [];
      const lost = this.judge(suspicion, editor);
      if (lost) this.suspicions.delete(suspicion);
      return lost ?? [];
    });
  }

  private judge({ fate, edit, later }: Suspicion, editor: Editor): LostEdit | undefined {
    const { path } = edit;
    const claims = ({ reported }: Editor): boolean | undefined => reported?.has(path);
    const isCertain = (author: Editor): boolean => claims(author) ?? edit.editors.length === 1;
    const mayBeOwn = edit.editors.includes(editor) && claims(editor);
    const authors = edit.editors.filter(
      (author) =>
        !later.editors.includes(author) &&
        author.stage !== editor.stage &&
        editor.from < (author.until ?? Infinity) &&
        (isCertain(author) || (claims(author) === undefined && !mayBeOwn)),
    );
    const others = later.editors.filter((other) => other !== editor && claims(other) !== false);
    if (!authors.length || (claims(editor) === false && others.length)) return undefined;
    // A stage that began after the edit was finished saw it, and has the right to rewrite it.
    const mayRewrite = (other: Editor): boolean =>
      authors.every(
        ({ stage, until = Infinity }) =>
          until < other.from && (other.until !== undefined || this.follows(other.stage, stage)),
      );
    if (!claims(editor) && others.some(mayRewrite)) return undefined;
    const stages = [...new Set(authors.map(({ stage }) => stage))];
    if (authors.some(isCertain) || (edit.before && fate !== 'overwritten')) return { path, stages, isSure: true };
    // Nobody says whose edit it was. Where the others have work to show elsewhere, it is more likely the editor's own.
    const hasOtherWork = (author: Editor): boolean =>
      [...this.edits].some(([file, edits]) => file !== path && edits.some(({ editors }) => editors.includes(author)));
    const mayBeDraft = authors.every(hasOtherWork);
    return mayBeDraft && !later.after ? undefined : { path, stages, isSure: !mayBeDraft && later.after !== undefined };
  }
}
