import type * as vscode from 'vscode';
import type { Documents } from './documents';
import type { Engine } from './engine';
import type { Inspections } from './language/inspections';
import type { RunStore } from './run/store';

/** What the features share. None of it starts the worker before it is asked for something. */
export interface Services {
  context: vscode.ExtensionContext;
  engine: Engine;
  runs: RunStore;
  inspections: Inspections;
  documents: Documents;
}
