import * as vscode from 'vscode';
import { realPath } from '../../core/files';
import type { Problem } from '../../core/syntax/problems';
import type { Services } from '../services';
import { CONFIGS, matches, uriOf, WORKFLOWS } from '../workspace';
import { toLocation, toRange, toWorkspaceEdit } from './positions';

const SEVERITIES = {
  error: vscode.DiagnosticSeverity.Error,
  warning: vscode.DiagnosticSeverity.Warning,
  hint: vscode.DiagnosticSeverity.Hint,
};

function toDiagnostic({ location, message, severity, code, related = [] }: Problem): vscode.Diagnostic {
  const diagnostic = new vscode.Diagnostic(toRange(location), message, SEVERITIES[severity]);
  const relatedInformation = related.map(
    (each) => new vscode.DiagnosticRelatedInformation(toLocation(each.location), each.message),
  );
  return Object.assign(diagnostic, { code, source: 'Crewdeck', relatedInformation });
}

/** Problems as you type, from the validator that the runner uses, and their quick fixes. */
export function registerProblems({ inspections, engine }: Services): vscode.Disposable {
  const collection = vscode.languages.createDiagnosticCollection('crewdeck');
  let round = 0;

  async function publish(): Promise<void> {
    const mine = ++round;
    const open = vscode.workspace.textDocuments.filter((document) => matches([WORKFLOWS, CONFIGS], document));
    const results = await Promise.all(
      open.map(({ uri }) =>
        inspections.of(uri).then(
          ({ problems }) => problems,
          (error: Error) => void engine.log.error(error),
        ),
      ),
    );
    if (mine !== round) return;
    const byFile = new Map<string, Map<string, Problem>>();
    for (const problem of results.flatMap((problems) => problems ?? [])) {
      const { file, start } = problem.location;
      // An imported file's problem comes once from each open workflow that imports it.
      byFile.set(
        file,
        (byFile.get(file) ?? new Map()).set(`${start.line}:${start.character}:${problem.message}`, problem),
      );
    }
    collection.clear();
    collection.set([...byFile].map(([file, problems]) => [uriOf(file), [...problems.values()].map(toDiagnostic)]));
  }

  const fixes: vscode.CodeActionProvider = {
    async provideCodeActions(document, range) {
      const { problems } = await inspections.of(document.uri);
      const file = realPath(document.fileName);
      return problems.flatMap((problem) => {
        if (!problem.fix || problem.location.file !== file || !toRange(problem.location).intersection(range)) return [];
        const action = new vscode.CodeAction(problem.fix.title, vscode.CodeActionKind.QuickFix);
        return [
          Object.assign(action, {
            edit: toWorkspaceEdit(problem.fix.edits),
            diagnostics: [toDiagnostic(problem)],
            isPreferred: true,
          }),
        ];
      });
    },
  };

  void publish();
  return vscode.Disposable.from(
    collection,
    inspections.onDidChange(publish),
    vscode.workspace.onDidOpenTextDocument((document) => matches([WORKFLOWS, CONFIGS], document) && publish()),
    vscode.languages.registerCodeActionsProvider([WORKFLOWS, CONFIGS], fixes, {
      providedCodeActionKinds: [vscode.CodeActionKind.QuickFix],
    }),
  );
}
