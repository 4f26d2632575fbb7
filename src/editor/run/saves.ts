import * as vscode from 'vscode';
import { isInside, posixRelative, realPath } from '../../core/files';
import { reportErrors } from '../notify';
import type { Services } from '../services';
import { isBusy, rootOf, workspaceRoots } from '../workspace';
import { storeEditedOutput } from './steering';

/** What the user saves, creates, renames or deletes while agents work is theirs, and must stay out of a stage's diff. */
export function registerSaves(services: Services): vscode.Disposable {
  async function announce(uris: readonly vscode.Uri[]): Promise<void> {
    const files = uris.filter(({ scheme }) => scheme === 'file');
    for (const root of new Set([...files.map(rootOf), ...workspaceRoots()])) {
      const paths = files
        .map(({ fsPath }) => realPath(fsPath))
        .filter((file) => isInside(root, file))
        .map((file) => posixRelative(root, file));
      if (paths.length && isBusy(root))
        await services.engine.worker
          .announceSaves(root, paths)
          .catch((error: Error) => services.engine.log.warn(error.message));
    }
  }

  const { workspace } = vscode;
  return vscode.Disposable.from(
    // Before the write, so that no checkpoint can see the change without knowing whose it is.
    workspace.onWillSaveTextDocument((event) =>
      event.waitUntil(
        Promise.race([announce([event.document.uri]), new Promise((resolve) => setTimeout(resolve, 200))]),
      ),
    ),
    workspace.onDidSaveTextDocument((document) => {
      void announce([document.uri]);
      void reportErrors(() => storeEditedOutput(services, document));
    }),
    workspace.onDidSaveNotebookDocument(({ uri }) => announce([uri])),
    workspace.onDidCreateFiles(({ files }) => announce(files)),
    workspace.onDidDeleteFiles(({ files }) => announce(files)),
    workspace.onDidRenameFiles(({ files }) => announce(files.flatMap(({ oldUri, newUri }) => [oldUri, newUri]))),
  );
}
