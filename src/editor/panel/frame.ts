import { type BirpcReturn, createBirpc } from 'birpc';
import * as vscode from 'vscode';
import type { PanelApi, PanelHostApi } from '../../protocol/panel';

export type Page = BirpcReturn<PanelApi, PanelHostApi>;

/** Loads our page into a webview. It may run one script and use our styles and font, and reach nothing else. */
export function loadPage(panel: vscode.WebviewPanel, extensionUri: vscode.Uri, host: PanelHostApi): Page {
  const { webview } = panel;
  const dist = vscode.Uri.joinPath(extensionUri, 'dist');
  const asset = (name: string): string => webview.asWebviewUri(vscode.Uri.joinPath(dist, name)).toString();
  const nonce = crypto.randomUUID();
  webview.options = { enableScripts: true, enableForms: false, localResourceRoots: [dist] };
  webview.html = `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; form-action 'none'; style-src ${webview.cspSource}; font-src ${webview.cspSource}; script-src 'nonce-${nonce}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="stylesheet" href="${asset('panel.css')}">
<title>Crewdeck</title>
</head>
<body><script nonce="${nonce}" src="${asset('webview.js')}"></script></body>
</html>`;
  panel.iconPath = new vscode.ThemeIcon('type-hierarchy-sub');
  let open = true;
  panel.onDidDispose(() => {
    open = false;
  });
  const wire = {
    serialize: (message: { e?: unknown }) =>
      message.e instanceof Error ? { ...message, e: { message: message.e.message } } : message,
  };
  return createBirpc<PanelApi, PanelHostApi>(host, {
    ...wire,
    post: (message) => open && webview.postMessage(message),
    on: (listener) => webview.onDidReceiveMessage(listener),
    eventNames: ['show', 'update', 'select'],
    timeout: -1,
  });
}
