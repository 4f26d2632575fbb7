import * as path from 'node:path';
import * as vscode from 'vscode';
import { WORKFLOW_SUFFIX } from '../core/project';
import { registerCommands } from './notify';
import type { Services } from './services';
import { findWorkflows, pickRoot, projectAt, requireTrust, rootOf } from './workspace';

/** The editor's own Node runs the bundled command, so there is nothing else to install. */
const AS_NODE = { ELECTRON_RUN_AS_NODE: '1' };

/** The shell, and workflows as tasks. */
export function registerTerminals({ context }: Services): vscode.Disposable {
  const cli = context.asAbsolutePath('dist/cli.js');

  function taskFor(definition: vscode.TaskDefinition, folder: vscode.WorkspaceFolder): vscode.Task {
    const file = vscode.Uri.joinPath(folder.uri, String(definition.workflow));
    const args = [cli, 'run', file.fsPath, ...(Array.isArray(definition.args) ? definition.args.map(String) : [])];
    const execution = new vscode.ProcessExecution(process.execPath, args, { cwd: rootOf(file), env: AS_NODE });
    return new vscode.Task(definition, folder, path.basename(file.fsPath, WORKFLOW_SUFFIX), 'crewdeck', execution, []);
  }

  return vscode.Disposable.from(
    vscode.tasks.registerTaskProvider('crewdeck', {
      provideTasks: async () =>
        (await findWorkflows()).flatMap((uri) => {
          const folder = vscode.workspace.getWorkspaceFolder(uri);
          return folder
            ? [taskFor({ type: 'crewdeck', workflow: vscode.workspace.asRelativePath(uri, false) }, folder)]
            : [];
        }),
      resolveTask: ({ definition, scope }) => (typeof scope === 'object' ? taskFor(definition, scope) : undefined),
    }),
    registerCommands({
      async openShell() {
        requireTrust();
        const { root, preferences } = projectAt(await pickRoot());
        const env = { ...AS_NODE, ...(preferences.defaultAgent && { CREWDECK_AGENT: preferences.defaultAgent }) };
        vscode.window
          .createTerminal({
            name: 'Crewdeck',
            shellPath: process.execPath,
            shellArgs: [cli, 'shell'],
            cwd: root,
            env,
            iconPath: new vscode.ThemeIcon('comment-discussion'),
            isTransient: true,
          })
          .show();
      },
    }),
  );
}
