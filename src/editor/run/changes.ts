import * as path from 'node:path';
import * as vscode from 'vscode';
import { posixRelative, realPath } from '../../core/files';
import { changeSetIdsOf } from '../../core/records/change-sets';
import { runTitle } from '../../core/records/describe';
import type { ChangedFile } from '../../core/run/changes/changes';
import type { UndoReport, UndoRequest } from '../../core/run/changes/undo';
import { listSome, plural } from '../../core/text';
import { withDescendants } from '../../core/workflow/order';
import { notify } from '../notify';
import type { Services } from '../services';
import { chosen, requireTrust, unsavedIn, uriOf } from '../workspace';
import { type FollowedRun, refOf } from './store';

type Side = ChangedFile['before'];
const MOST_LISTED = 15;
const CHOOSE = 'Choose Files…';

export function unsavedPaths({ root }: { root: string }): string[] {
  return unsavedIn(root).map(({ fileName }) => posixRelative(root, realPath(fileName)));
}

async function showDiffs(
  { documents }: Services,
  { root, key, state }: FollowedRun,
  title: string,
  files: readonly { path: string; before?: Side; after?: Side }[],
  inRepository: boolean,
  single: boolean,
): Promise<void> {
  const side = (name: string, entry: Side): vscode.Uri =>
    documents.ofBlob(name, { root, blob: entry?.blob ?? '', inRepository, branchRun: state.branch && key });
  const [first] = files;
  if (!first) {
    notify('info', 'No file was changed. Ignored files are not covered.');
    return;
  }
  // A multi-file diff opens in the active group, where it would cover the panel.
  await vscode.commands.executeCommand('workbench.action.focusFirstEditorGroup');
  if (single) {
    const name = `${path.basename(first.path)} (${title})`;
    await vscode.commands.executeCommand(
      'vscode.diff',
      side(first.path, first.before),
      side(first.path, first.after),
      name,
    );
    return;
  }
  const resources = files.map(({ path: name, before, after }) => [
    uriOf(path.join(root, name)),
    before && side(name, before),
    after && side(name, after),
  ]);
  await vscode.commands.executeCommand('vscode.changes', title, resources);
}

export async function openChanges(services: Services, run: FollowedRun, stage?: string, file?: string): Promise<void> {
  requireTrust();
  const { files, stages, commits } = await services.engine.worker.changes(refOf(run), stage);
  const title = `Changes by ${stage === undefined ? runTitle(run.state) : listSome(stages.length ? stages : [stage], 3)}`;
  await showDiffs(
    services,
    run,
    title,
    files.filter((each) => file === undefined || each.path === file),
    Boolean(commits),
    file !== undefined,
  );
}

/** Two worktree stages that solved the same task, file by file. */
export async function compareWorktrees(services: Services, run: FollowedRun, stage: string): Promise<void> {
  const { stages } = run.state;
  const rivals = [...stages.values()]
    .filter((each) => each.result?.commits && each.worktree !== stages.get(stage)?.worktree)
    .map(({ id }) => id);
  const other =
    rivals.length === 1
      ? rivals[0]
      : await vscode.window.showQuickPick(rivals, { placeHolder: `Compare ${stage} with` });
  const [left, right] = await Promise.all(
    [chosen(other), stage].map(
      async (id) =>
        new Map((await services.engine.worker.changes(refOf(run), id)).files.map((file) => [file.path, file])),
    ),
  );
  const files = [...new Set([...(left?.keys() ?? []), ...(right?.keys() ?? [])])].sort().map((name) => {
    const [a, b] = [left?.get(name), right?.get(name)];
    return { path: name, before: a ? a.after : b?.before, after: b ? b.after : a?.before };
  });
  await showDiffs(services, run, `${other} ↔ ${stage}`, files, true, false);
}

export async function applyWorktree({ engine }: Services, run: FollowedRun, stage: string): Promise<void> {
  requireTrust();
  chosen(
    await vscode.window.showWarningMessage(
      `Apply the work of ${stage} to your project?`,
      { modal: true, detail: 'Nothing is committed, and you can undo it.' },
      'Apply',
    ),
  );
  notify(
    'info',
    `Applied ${plural((await engine.worker.apply(refOf(run), stage, unsavedPaths(run))).length, 'file')} to the project.`,
  );
}

function describeUndo({
  files,
  merged,
  index,
  mayBeYours,
  stages,
  leftAlone,
  notRestored,
  branch,
}: UndoReport): string {
  const remark = (file: string): string => (merged.includes(file) ? ' (merged with later edits)' : '');
  return [
    [
      ...files.slice(0, MOST_LISTED).map((file) => file + remark(file)),
      ...(files.length > MOST_LISTED ? [`and ${files.length - MOST_LISTED} more`] : []),
    ].join('\n'),
    branch && `These are the files on the branch '${branch}', not those of your project.`,
    index.length > 0 && `What is staged changes too: ${listSome(index, 10)}.`,
    stages.length > 1 && `These are the changes of: ${listSome(stages, 10)}.`,
    mayBeYours.length > 0 && `Left alone, because they may be yours: ${listSome(mayBeYours, 10)}.`,
    notRestored.length > 0 &&
      `Cannot be restored: ${listSome(
        notRestored.map((each) => each.path),
        10,
      )}.`,
    [...notRestored, ...leftAlone]
      .slice(0, 5)
      .map(({ path: file, why }) => `${file} is left alone, because ${why}.`)
      .join('\n'),
    'Ignored files are not covered.',
  ]
    .filter(Boolean)
    .join('\n\n');
}

function ask({ engine }: Services, run: FollowedRun, request: UndoRequest): Promise<UndoReport> {
  return engine.worker.undo(refOf(run), { ...request, unsaved: unsavedPaths(run) });
}

export async function undo(
  services: Services,
  run: FollowedRun,
  { stage, file, redo }: { stage?: string; file?: string; redo: boolean },
): Promise<void> {
  requireTrust();
  const request = {
    stages: stage === undefined ? undefined : [stage],
    files: file === undefined ? undefined : [file],
    redo,
  };
  const verb = redo ? 'Redo' : 'Undo';
  const preview = await ask(services, run, { ...request, preview: true });
  const count = new Set([...preview.files, ...preview.index]).size;
  const choices = [...(count ? [verb] : []), ...(preview.mayBeYours.length ? [CHOOSE] : [])];
  if (!choices.length) {
    notify('info', `There is nothing to ${verb.toLowerCase()}. ${describeUndo(preview)}`);
    return;
  }
  const choice = chosen(
    await vscode.window.showWarningMessage(
      `${verb} what ${stage === undefined ? 'this run' : `'${stage}'`} changed${count ? ` in ${plural(count, 'file')}` : ''}?`,
      { modal: true, detail: describeUndo(preview) },
      ...choices,
    ),
  );
  const options = { canPickMany: true, placeHolder: 'These may be yours. Choose those to undo as well' } as const;
  const also = choice === CHOOSE ? chosen(await vscode.window.showQuickPick(preview.mayBeYours, options)) : undefined;
  await ask(services, run, { ...request, chosen: also });
}

/** A stage that runs again would otherwise build on its own earlier edits. */
export async function offerUndoBeforeRerun(services: Services, run: FollowedRun, stage: string): Promise<void> {
  const stages = [...withDescendants(run.state.stages.values(), stage)].filter((id) => {
    const each = run.state.stages.get(id);
    return each && changeSetIdsOf(run.state, each).length > 0;
  });
  if (!stages.length || run.state.status === 'running') return;
  const preview = await ask(services, run, { stages, preview: true }).catch((error: Error) => error);
  const question = `${listSome(stages, 3)} changed files last time.`;
  if (preview instanceof Error)
    chosen(await vscode.window.showWarningMessage(question, { modal: true, detail: preview.message }, 'Run on Top'));
  else if (preview.files.length) {
    const choice = chosen(
      await vscode.window.showWarningMessage(
        `${question} Undo that first?`,
        { modal: true, detail: describeUndo(preview) },
        'Undo and Run',
        'Run on Top',
      ),
    );
    if (choice === 'Undo and Run') await ask(services, run, { stages });
  }
}
