import * as vscode from 'vscode';
import { realPath } from '../../core/files';
import type { Completion } from '../../core/language/types';
import { registerCommands } from '../notify';
import type { Services } from '../services';
import { CONFIGS, chosen, findWorkflows, matches, queryFor, uriOf, WORKFLOWS } from '../workspace';
import { toLocation, toRange, toWorkspaceEdit } from './positions';

const Kind = vscode.CompletionItemKind;
const KINDS: Record<Completion['kind'], vscode.CompletionItemKind> = {
  key: Kind.Property,
  value: Kind.EnumMember,
  agent: Kind.User,
  stage: Kind.Function,
  artifact: Kind.Field,
  file: Kind.File,
  folder: Kind.Folder,
  parameter: Kind.Variable,
  snippet: Kind.Snippet,
};

function toItem(
  { label, kind, location, snippet, detail, filterText, continues }: Completion,
  index: number,
): vscode.CompletionItem {
  return Object.assign(new vscode.CompletionItem(label, KINDS[kind]), {
    insertText: new vscode.SnippetString(snippet),
    range: toRange(location),
    detail,
    filterText,
    keepWhitespace: kind === 'snippet',
    sortText: String(index).padStart(6, '0'),
    command: continues ? { command: 'editor.action.triggerSuggest', title: 'Suggest' } : undefined,
  });
}

/** Each provider only converts positions; the worker has the answers. */
export function registerLanguageFeatures({ engine, inspections, documents }: Services): vscode.Disposable {
  const at = (document: vscode.TextDocument, position: vscode.Position): [ReturnType<typeof queryFor>, number] => [
    queryFor(document.uri),
    document.offsetAt(position),
  ];
  const allWorkflows = async (): Promise<string[]> => (await findWorkflows()).map(({ fsPath }) => realPath(fsPath));
  const { languages } = vscode;

  /** In Markdown the editor suggests nothing while a word is typed, and it takes no letter as a trigger. */
  async function suggestOnFirstLetter({
    document,
    contentChanges,
    reason,
  }: vscode.TextDocumentChangeEvent): Promise<void> {
    const [change] = contentChanges;
    const editor = vscode.window.activeTextEditor;
    if (!change || reason || !/^[a-z]$/.test(change.text) || editor?.document !== document) return;
    const { start } = change.range;
    const before = document.lineAt(start.line).text.slice(0, start.character);
    if (!matches(WORKFLOWS, document) || !/(?:^|[:,[{-])\s*$/.test(before)) return;
    const found = await engine.worker.complete(...at(document, start.translate(0, 1)));
    const isStillThere = /^[\w.-]+$/.test(document.getText(new vscode.Range(start, editor.selection.active)));
    if (found.length && isStillThere)
      await vscode.commands.executeCommand('editor.action.triggerSuggest', { auto: true });
  }

  return vscode.Disposable.from(
    vscode.workspace.onDidChangeTextDocument((event) =>
      suggestOnFirstLetter(event).catch((error: Error) => engine.log.error(error)),
    ),
    languages.registerCompletionItemProvider(
      [WORKFLOWS, CONFIGS],
      {
        provideCompletionItems: async (document, position) =>
          (await engine.worker.complete(...at(document, position))).map(toItem),
      },
      ...'{.:/[ #<',
    ),
    languages.registerHoverProvider([WORKFLOWS, CONFIGS], {
      async provideHover(document, position) {
        const hover = await engine.worker.hover(...at(document, position));
        const quoted = hover?.quoted ? [new vscode.MarkdownString().appendCodeblock(hover.quoted, 'text')] : [];
        return (
          hover && new vscode.Hover([new vscode.MarkdownString(hover.markdown), ...quoted], toRange(hover.location))
        );
      },
    }),
    languages.registerDefinitionProvider(WORKFLOWS, {
      async provideDefinition(document, position) {
        const location = await engine.worker.definition(...at(document, position));
        return location && toLocation(location);
      },
    }),
    languages.registerReferenceProvider(WORKFLOWS, {
      provideReferences: async (document, position) =>
        (await engine.worker.references(...at(document, position), await allWorkflows())).map(toLocation),
    }),
    // The language makes this a closer match than Markdown's own provider, which would rename just the heading.
    languages.registerRenameProvider(
      { ...WORKFLOWS, language: 'markdown' },
      {
        async prepareRename(document, position) {
          const location = await engine.worker.renameRange(...at(document, position));
          if (!location) throw new Error('Only a stage can be renamed here.');
          return toRange(location);
        },
        async provideRenameEdits(document, position, newName) {
          const result = await engine.worker.rename(...at(document, position), newName, await allWorkflows());
          if ('refusal' in result) throw new Error(result.refusal);
          return toWorkspaceEdit(result.edits);
        },
      },
    ),
    languages.registerDocumentSymbolProvider(
      WORKFLOWS,
      {
        provideDocumentSymbols: async ({ uri }) =>
          (await inspections.of(uri)).symbols
            .filter(({ id }) => id)
            .map(
              ({ id, detail, declaration, section }) =>
                new vscode.DocumentSymbol(
                  id,
                  detail,
                  vscode.SymbolKind.Function,
                  toRange(section?.whole ?? declaration),
                  toRange(section?.heading ?? declaration),
                ),
            ),
      },
      { label: 'Stages' },
    ),
    languages.registerDocumentLinkProvider(WORKFLOWS, {
      provideDocumentLinks: async ({ uri }) =>
        (await engine.worker.fileLinks(queryFor(uri))).map(
          ({ location, target }) => new vscode.DocumentLink(toRange(location), uriOf(target)),
        ),
    }),
    registerCommands({
      async previewPrompt() {
        const editor = vscode.window.activeTextEditor;
        if (!matches(WORKFLOWS, editor?.document)) throw new Error('Open a workflow (*.task.md) first.');
        const { uri } = editor.document;
        const { symbols } = await inspections.of(uri);
        const here = symbols.find(({ section }) => section && toRange(section.whole).contains(editor.selection.active));
        const id =
          here?.id ??
          chosen(
            await vscode.window.showQuickPick(
              symbols.filter(({ section }) => section).map((symbol) => symbol.id),
              { placeHolder: 'Which stage?' },
            ),
          );
        await documents.show(
          `${id} (prompt).md`,
          await engine.worker.previewPrompt(queryFor(uri), id),
          vscode.ViewColumn.Beside,
        );
      },
    }),
  );
}
