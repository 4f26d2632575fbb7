// Measures from inside the extension host, and leaves each result beside the project for the benchmark to read.
const { renameSync, writeFileSync } = require('node:fs');
const { monitorEventLoopDelay } = require('node:perf_hooks');
const { setTimeout: sleep } = require('node:timers/promises');
const vscode = require('vscode');

function report(result) {
  const file = vscode.Uri.joinPath(vscode.workspace.workspaceFolders[0].uri, '../probe.json').fsPath;
  writeFileSync(`${file}.new`, JSON.stringify(result));
  renameSync(`${file}.new`, file);
}

async function timed(command, ...args) {
  const started = performance.now();
  await vscode.commands.executeCommand(command, ...args);
  return performance.now() - started;
}

async function timeLanguage() {
  const editor = vscode.window.activeTextEditor;
  const { document } = editor;
  const times = { keystroke: [], completion: [], rename: [] };
  for (let round = 0; round < 9; round++) {
    await editor.edit((edit) => edit.insert(document.positionAt(Infinity), 'x'));
    // Lenses and problems come from one parse, and asking for the lenses skips the wait for more typing.
    times.keystroke.push(await timed('vscode.executeCodeLensProvider', document.uri));
    await sleep(1000);
    const inNeeds = document.positionAt(document.getText().indexOf('needs: [s50') + 9);
    times.completion.push(await timed('vscode.executeCompletionItemProvider', document.uri, inNeeds));
    times.rename.push(await timed('vscode.executeDocumentRenameProvider', document.uri, inNeeds, 'renamed'));
  }
  report(times);
}

exports.activate = () => {
  const delays = monitorEventLoopDelay({ resolution: 1 });
  vscode.commands.registerCommand('probe.language', timeLanguage);
  vscode.commands.registerCommand('probe.block', () => {
    report({ longest: delays.max / 1e6, megabytes: Math.round(process.resourceUsage().maxRSS / 1024) });
    delays.reset();
    delays.enable();
  });
};
