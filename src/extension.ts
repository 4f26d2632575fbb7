import * as vscode from 'vscode';
import { registerSetup } from './editor/agents';
import { Documents } from './editor/documents';
import { Engine } from './editor/engine';
import { Inspections } from './editor/language/inspections';
import { registerProblems } from './editor/language/problems';
import { registerLanguageFeatures } from './editor/language/providers';
import { logErrorsTo } from './editor/notify';
import { registerPanels } from './editor/panel/panels';
import { registerPlanning } from './editor/plan/commands';
import { registerRunCommands } from './editor/run/commands';
import { registerLenses } from './editor/run/lenses';
import { registerRunNotices } from './editor/run/notices';
import { registerSaves } from './editor/run/saves';
import { RunStore } from './editor/run/store';
import { registerTerminals } from './editor/terminals';
import { registerViews } from './editor/views/views';

let engine: Engine | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel('Crewdeck', { log: true });
  logErrorsTo(log);
  engine = new Engine(context, log);
  const services = {
    context,
    engine,
    runs: new RunStore(engine),
    inspections: new Inspections(engine),
    documents: new Documents(engine),
  };
  context.subscriptions.push(
    log,
    services.runs,
    services.inspections,
    services.documents,
    registerPlanning(services),
    registerProblems(services),
    registerLanguageFeatures(services),
    registerRunCommands(services),
    registerLenses(services),
    registerRunNotices(services),
    registerSaves(services),
    registerPanels(services),
    registerViews(services),
    registerTerminals(services),
    registerSetup(services),
  );
}

export async function deactivate(): Promise<void> {
  await engine?.close();
}
