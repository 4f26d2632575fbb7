import * as path from 'node:path';
import * as vscode from 'vscode';
import { isInside, posixRelative, realPath } from '../../core/files';
import type { EditorAction, Overwritten } from '../../core/run/changes/editor-actions';
import { reportErrors } from '../notify';
import type { Services } from '../services';
import { isBusy, rootOf, workspaceRoots } from '../workspace';
import { storeEditedOutput } from './edit-output';

/** The editor stops asking an extension that holds up saves for 1.5 s. */
const MOST_DELAY_MILLISECONDS = 1000;

/** A file or folder in a project where something is under way. */
interface Place {
  root: string;
  path: string;
}

/** A save goes through a link. A move or a delete takes the link itself. */
function placesOf(uri: vscode.Uri, followLink = false): Place[] {
  if (uri.scheme !== 'file') return [];
  const { fsPath } = uri;
  const file = followLink ? realPath(fsPath) : path.join(realPath(path.dirname(fsPath)), path.basename(fsPath));
  return [...new Set([rootOf(uri), ...workspaceRoots()])]
    .filter((root) => isInside(root, file) && isBusy(root))
    .map((root) => ({ root, path: posixRelative(root, file) }));
}

function inTime<T>(work: Promise<T>): Promise<T | undefined> {
  return Promise.race([work, new Promise<undefined>((resolve) => setTimeout(resolve, MOST_DELAY_MILLISECONDS))]);
}

/** What the user saves, creates, moves or deletes while agents work is theirs. The core works out what that is. */
export function registerSaves(services: Services): vscode.Disposable {
  const { engine } = services;
  const { workspace } = vscode;
  const overwritten = new Map<string, Overwritten | undefined>();
  const warn = (error: Error): undefined => void engine.log.warn(error.message);
  const forward = (root: string, action: EditorAction): void =>
    void engine.worker.endEditorAction(root, action).catch(warn);

  async function willSave(uri: vscode.Uri): Promise<void> {
    const reads = placesOf(uri, true).map((place) => engine.worker.beginSave(place.root, place.path).catch(warn));
    // A reading that comes too late may be of the saved text, so it is not used.
    overwritten.set(uri.toString(), (await inTime(Promise.all(reads)))?.[0]);
  }

  async function didSave(uri: vscode.Uri, document?: vscode.TextDocument): Promise<void> {
    const [before, places] = [overwritten.get(uri.toString()), placesOf(uri, true)];
    overwritten.delete(uri.toString());
    // The disk may already have an agent's next edit.
    const text = places.length && document && !document.isDirty ? document : undefined;
    const after = text && (await workspace.encode(text.getText(), { encoding: text.encoding }));
    for (const place of places) forward(place.root, { kind: 'save', path: place.path, before, after });
  }

  function willChange(uris: readonly vscode.Uri[]): Promise<unknown> {
    const places = uris.flatMap((uri) => placesOf(uri));
    return inTime(
      Promise.all(places.map((place) => engine.worker.beginEditorAction(place.root, [place.path]).catch(warn))),
    );
  }

  function didChange(kind: 'create' | 'delete', places: readonly Place[]): void {
    for (const place of places) forward(place.root, { kind, path: place.path });
  }

  function didMove(from: readonly Place[], to: readonly Place[]): void {
    for (const place of from) {
      const target = to.find(({ root }) => root === place.root);
      if (target) forward(place.root, { kind: 'move', path: place.path, to: target.path });
      else didChange('delete', [place]);
    }
    didChange(
      'create',
      to.filter((place) => !from.some(({ root }) => root === place.root)),
    );
  }

  return vscode.Disposable.from(
    workspace.onWillSaveTextDocument((event) => event.waitUntil(willSave(event.document.uri))),
    workspace.onDidSaveTextDocument((document) => {
      void didSave(document.uri, document).catch(warn);
      void reportErrors(() => storeEditedOutput(services, document));
    }),
    workspace.onWillSaveNotebookDocument((event) => event.waitUntil(willSave(event.notebook.uri))),
    workspace.onDidSaveNotebookDocument(({ uri }) => didSave(uri)),
    workspace.onWillCreateFiles((event) => event.waitUntil(willChange(event.files))),
    workspace.onDidCreateFiles(({ files }) =>
      didChange(
        'create',
        files.flatMap((uri) => placesOf(uri)),
      ),
    ),
    workspace.onWillDeleteFiles((event) => event.waitUntil(willChange(event.files))),
    workspace.onDidDeleteFiles(({ files }) =>
      didChange(
        'delete',
        files.flatMap((uri) => placesOf(uri)),
      ),
    ),
    workspace.onWillRenameFiles((event) =>
      event.waitUntil(willChange(event.files.flatMap(({ oldUri, newUri }) => [oldUri, newUri]))),
    ),
    workspace.onDidRenameFiles(({ files }) => {
      for (const { oldUri, newUri } of files) didMove(placesOf(oldUri), placesOf(newUri));
    }),
  );
}
