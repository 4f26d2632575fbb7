import * as vscode from 'vscode';
import { realPath } from '../../core/files';
import type { Comment } from '../../core/plan/comments';
import type { PlanRef } from '../../protocol/worker';
import { registerCommands, reportErrors } from '../notify';
import type { Services } from '../services';
import { editorShowing, matches, PLANS, rootOf } from '../workspace';

interface ShownComment extends vscode.Comment {
  id: string;
  uri: vscode.Uri;
}

export function planRef(uri: vscode.Uri): PlanRef {
  return { root: rootOf(uri), file: realPath(uri.fsPath) };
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
  private readonly subscriptions: vscode.Disposable;

  constructor(private readonly services: Services) {
    const { engine, runs } = services;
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
          const document = await vscode.workspace.openTextDocument(thread.uri);
          const line = thread.range?.end.line ?? 0;
          await engine.worker.addComment(planRef(thread.uri), {
            line,
            quote: document.lineAt(line).text,
            text,
            author: 'You',
          });
          if (!thread.comments.length) thread.dispose();
          runs.listChanged();
        },
        commentOnPlan: async (uri: vscode.Uri) => {
          const column = editorShowing(uri)?.viewColumn;
          await vscode.window.showTextDocument(uri, { viewColumn: column });
          await vscode.commands.executeCommand('workbench.action.addComment');
        },
        deleteComment: async ({ id, uri }: ShownComment) => {
          await engine.worker.removeComment(planRef(uri), id);
          runs.listChanged();
        },
      }),
    );
    this.loadAll();
  }

  /** Writes down where the comments now stand, so that they are found there after a reload and quoted rightly when sent. */
  async storePlaces(document: vscode.TextDocument): Promise<void> {
    const updates = (this.shown.get(document.uri.toString()) ?? []).flatMap(({ line, comments }) => {
      const at = Math.min(line, document.lineCount - 1);
      return comments.map(({ id }) => ({ id, line: at, quote: document.lineAt(at).text }));
    });
    if (updates.length) await this.services.engine.worker.updateComments(planRef(document.uri), updates);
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
    void this.services.engine.worker.viewPlan(planRef(document.uri), document.getText()).then(
      ({ comments }) => reportErrors(() => this.show(document, comments)),
      () => this.show(document, []),
    );
  }

  private show({ uri, isDirty }: vscode.TextDocument, comments: Comment[]): void {
    const before = this.shown.get(uri.toString()) ?? [];
    const followed = new Map(
      isDirty ? before.flatMap(({ line, comments: known }) => known.map(({ id }) => [id, line])) : [],
    );
    const lineOf = ({ id, line }: Comment): number => followed.get(id) ?? line;
    const after = [...new Set(comments.map(lineOf))].map((line) => {
      const here = comments.filter((comment) => lineOf(comment) === line);
      // A thread that stays is kept as it is: the user may be typing in it.
      const kept = before.find((entry) => entry.line === line);
      const thread = kept?.thread ?? this.controller.createCommentThread(uri, new vscode.Range(line, 0, line, 0), []);
      if (!kept)
        Object.assign(thread, {
          collapsibleState: vscode.CommentThreadCollapsibleState.Expanded,
          label: 'Sent with the next Revise',
        });
      if (JSON.stringify(kept?.comments.map(({ id }) => id)) !== JSON.stringify(here.map(({ id }) => id))) {
        thread.comments = here.map(
          ({ id, text, author }): ShownComment => ({
            id,
            uri,
            body: text,
            author: { name: author },
            mode: vscode.CommentMode.Preview,
          }),
        );
      }
      return { line, comments: here, thread };
    });
    for (const { thread } of before) if (!after.some((entry) => entry.thread === thread)) thread.dispose();
    this.shown.set(uri.toString(), after);
  }
}
