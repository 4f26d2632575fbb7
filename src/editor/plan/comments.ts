import * as vscode from 'vscode';
import { realPath } from '../../core/files';
import type { Comment } from '../../core/plan/comments';
import { clip } from '../../core/text';
import type { PlanRef, PlanView } from '../../protocol/worker';
import { registerCommands, reportErrors } from '../notify';
import type { Services } from '../services';
import { editorShowing, matches, PLANS, rootOf } from '../workspace';

interface ShownComment extends vscode.Comment {
  id: string;
  thread: vscode.CommentThread;
  /** As stored. While it is being edited, `body` is what has been typed. */
  text: string;
}

export function planRef(uri: vscode.Uri): PlanRef {
  return { root: rootOf(uri), file: realPath(uri.fsPath) };
}

export function viewOf({ engine }: Services, document: vscode.TextDocument): Promise<PlanView> {
  return engine.worker.viewPlan(planRef(document.uri), document.getText(), vscode.workspace.isTrusted);
}

/** The first line of text below the front matter. */
export function bodyLine(document: vscode.TextDocument): number {
  const front = /^---\r?\n[\s\S]*?\n---\s+/.exec(document.getText());
  return front ? document.positionAt(front[0].length).line : Math.min(1, document.lineCount - 1);
}

function setMode(comment: ShownComment, mode: vscode.CommentMode, body: string): void {
  const { thread } = comment;
  Object.assign(comment, { mode, body, contextValue: mode === vscode.CommentMode.Editing ? 'editing' : 'shown' });
  thread.comments = [...thread.comments];
}

function isBeingEdited({ comments }: vscode.CommentThread, id?: string): boolean {
  return (comments as ShownComment[]).some(
    (each) => each.mode === vscode.CommentMode.Editing && (id === undefined || each.id === id),
  );
}

/** Where a line ends up after an edit. */
function moved(line: number, { range, text }: vscode.TextDocumentContentChangeEvent): number {
  const added = text.split('\n').length - 1;
  const pushesDown = range.end.line < line || (range.end.line === line && range.end.character === 0);
  return pushesDown ? line + added - (range.end.line - range.start.line) : Math.min(line, range.start.line + added);
}

/** The editor's comment threads over a plan's comments, which are on disk before they are on screen. */
export class PlanComments implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController('crewdeck.plan', 'Crewdeck');
  private readonly shown = new Map<string, { line: number; comments: Comment[]; thread: vscode.CommentThread }[]>();
  private readonly questions = new Map<string, vscode.CommentThread>();
  private readonly subscriptions: vscode.Disposable;

  constructor(private readonly services: Services) {
    const { engine, runs } = services;
    const adding = new WeakSet<vscode.CommentThread>();
    this.controller.options = { prompt: 'Comment on this line', placeHolder: 'What should be different here?' };
    this.controller.commentingRangeProvider = {
      provideCommentingRanges: (document) =>
        matches(PLANS, document) ? [new vscode.Range(0, 0, document.lineCount - 1, 0)] : [],
    };
    this.subscriptions = vscode.Disposable.from(
      this.controller,
      vscode.workspace.onDidOpenTextDocument((document) => this.load(document)),
      vscode.workspace.onDidChangeTextDocument((event) => this.follow(event)),
      vscode.workspace.onDidSaveTextDocument((document) => this.storePlaces(document)),
      runs.onDidChangeList(() => this.loadAll()),
      registerCommands({
        addComment: async ({ thread, text }: vscode.CommentReply) => {
          if (adding.has(thread) || !text.trim()) return;
          adding.add(thread);
          try {
            const document = await vscode.workspace.openTextDocument(thread.uri);
            const line = thread.range?.end.line ?? 0;
            const quote = document.lineAt(line).text;
            await engine.worker.addComment(planRef(thread.uri), { line, quote, text, author: 'You' });
          } catch (error) {
            adding.delete(thread);
            throw error;
          }
          thread.dispose();
          runs.listChanged();
        },
        commentOnPlan: async (uri: vscode.Uri) => {
          const { document, selection } = await vscode.window.showTextDocument(uri, {
            viewColumn: editorShowing(uri)?.viewColumn,
          });
          const entries = this.shown.get(uri.toString()) ?? [];
          const here = entries.find(({ line }) => line === selection.end.line);
          if (here && isBeingEdited(here.thread)) return;
          // Only the editor's own command puts the cursor in a new box, and it would just fold a thread that is there.
          here?.thread.dispose();
          this.shown.set(
            uri.toString(),
            entries.filter((entry) => entry !== here),
          );
          await vscode.commands.executeCommand('workbench.action.addComment');
          if (here) this.load(document);
        },
        editComment: (comment: ShownComment) => setMode(comment, vscode.CommentMode.Editing, comment.text),
        cancelComment: (comment: ShownComment) => {
          setMode(comment, vscode.CommentMode.Preview, comment.text);
          runs.listChanged();
        },
        saveComment: async (comment: ShownComment) => {
          const { id, thread, body } = comment;
          const text = typeof body === 'string' ? body : body.value;
          // Once reworded, it is no longer in a critic's words, nor what an agent has answered meanwhile.
          const reworded = text !== comment.text && { author: 'You', delivered: false };
          if (!text.trim()) await engine.worker.removeComment(planRef(thread.uri), id);
          else await engine.worker.updateComments(planRef(thread.uri), [{ id, text, ...reworded }]);
          comment.text = text;
          comment.author = reworded ? { name: reworded.author } : comment.author;
          setMode(comment, vscode.CommentMode.Preview, text);
          runs.listChanged();
        },
        deleteComment: async ({ id, thread }: ShownComment) => {
          await engine.worker.removeComment(planRef(thread.uri), id);
          runs.listChanged();
        },
      }),
    );
    this.loadAll();
  }

  /** Writes down where the comments now stand, so that they are found there after a reload. */
  async storePlaces(document: vscode.TextDocument): Promise<void> {
    const updates = (this.shown.get(document.uri.toString()) ?? []).flatMap(({ line, comments }) => {
      const at = Math.min(line, document.lineCount - 1);
      return comments.map(({ id }) => ({ id, line: at, standsAt: document.lineAt(at).text }));
    });
    if (!updates.length) return;
    await this.services.engine.worker.updateComments(planRef(document.uri), updates);
    this.load(document);
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private loadAll(): void {
    for (const document of vscode.workspace.textDocuments) this.load(document);
  }

  private follow({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    // A change that leaves the document clean came from the disk, where lines are found again by their text.
    if (contentChanges.length) setImmediate(() => document.isDirty || this.load(document));
    for (const entry of this.shown.get(document.uri.toString()) ?? [])
      entry.line = contentChanges.reduce(moved, entry.line);
  }

  private load(document: vscode.TextDocument): void {
    if (!matches(PLANS, document)) return;
    const { version } = document;
    void viewOf(this.services, document).then(
      ({ comments, info }) =>
        reportErrors(() => {
          if (document.version !== version) return this.load(document);
          this.show(document, comments);
          this.showQuestion(document, info.asked);
        }),
      () => {
        this.show(document, []);
        this.showQuestion(document, undefined);
      },
    );
  }

  /** A thread's box for replies would take more room than its comments. */
  private newThread(document: vscode.TextDocument, line: number): vscode.CommentThread {
    // At the start of a wrapped line, it would cut that line in two.
    const end = document.validatePosition(new vscode.Position(line, Number.MAX_SAFE_INTEGER));
    const thread = this.controller.createCommentThread(document.uri, new vscode.Range(end, end), []);
    return Object.assign(thread, { collapsibleState: vscode.CommentThreadCollapsibleState.Expanded, canReply: false });
  }

  private showQuestion(document: vscode.TextDocument, asked: PlanView['info']['asked']): void {
    const key = document.uri.toString();
    if (this.questions.get(key)?.comments[0]?.body === asked?.question) return;
    this.questions.get(key)?.dispose();
    this.questions.delete(key);
    if (!asked) return;
    const comment = { body: asked.question, author: { name: asked.agent }, mode: vscode.CommentMode.Preview };
    this.questions.set(
      key,
      Object.assign(this.newThread(document, Math.max(0, bodyLine(document) - 1)), {
        label: 'A question, before it revises',
        comments: [comment],
      }),
    );
  }

  private show(document: vscode.TextDocument, open: Comment[]): void {
    const { uri, isDirty } = document;
    const before = this.shown.get(uri.toString()) ?? [];
    // A comment that is being edited stays, and in its place, even if a revision has just answered it.
    const held = before.flatMap(({ comments: known, thread }) =>
      known.filter(({ id }) => isBeingEdited(thread, id) && !open.some((each) => each.id === id)),
    );
    const comments = [...open, ...held];
    const followed = new Map(
      before
        .filter(({ thread }) => isDirty || isBeingEdited(thread))
        .flatMap(({ line, comments: known }) => known.map(({ id }) => [id, line])),
    );
    const lineOf = ({ id, line }: Comment): number => followed.get(id) ?? line;
    const after = [...new Set(comments.map(lineOf))].map((line) => {
      const here = comments.filter((comment) => lineOf(comment) === line);
      // A thread that stays is kept as it is: the user may be typing in it.
      const kept = before.find((entry) => entry.line === line);
      const thread = kept?.thread ?? this.newThread(document, line);
      const now = document.lineAt(Math.min(line, document.lineCount - 1)).text;
      const gone = here.find(({ quote }) => quote.trim() && quote !== now)?.quote.trim();
      thread.label = gone ? `On "${clip(gone, 80)}"` : 'Sent with the next Revise';
      const wording = (list: Comment[] = []): string => JSON.stringify(list.map(({ id, text }) => [id, text]));
      if (wording(kept?.comments) !== wording(here)) {
        const mode = vscode.CommentMode.Preview;
        thread.comments = here.map(
          ({ id, text, author }): ShownComment =>
            (thread.comments as ShownComment[]).find((each) => each.id === id && each.text === text) ?? {
              id,
              thread,
              text,
              body: text,
              author: { name: author },
              mode,
              contextValue: 'shown',
            },
        );
      }
      return { line, comments: here, thread };
    });
    for (const { thread } of before) if (!after.some((entry) => entry.thread === thread)) thread.dispose();
    this.shown.set(uri.toString(), after);
  }
}
