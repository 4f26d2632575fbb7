import * as path from 'node:path';
import * as vscode from 'vscode';
import { fileSize, isInside, realPath } from '../../core/files';
import { runWord } from '../../core/records/describe';
import type { RecordFile } from '../../protocol/panel';
import type { Services } from '../services';
import { chosen, requireTrust, uriOf } from '../workspace';
import { type FollowedRun, refOf } from './store';

/** The panel sits beside the code, so what it opens goes where the code is. */
const BESIDE_PANEL = { viewColumn: vscode.ViewColumn.One };
const EARLIER_RUNS = 30;

export async function openArtifact({ documents }: Services, run: FollowedRun, file: RecordFile): Promise<void> {
  await vscode.commands.executeCommand('vscode.open', await documents.ofRecord(refOf(run), file), BESIDE_PANEL);
}

export async function compareFiles(
  { documents }: Services,
  run: FollowedRun,
  before: RecordFile,
  after: RecordFile,
  title: string,
): Promise<void> {
  await vscode.commands.executeCommand(
    'vscode.diff',
    await documents.ofRecord(refOf(run), before),
    await documents.ofRecord(refOf(run), after),
    title,
    BESIDE_PANEL,
  );
}

export async function compareWithEarlier(
  { engine, documents }: Services,
  run: FollowedRun,
  stage: string,
): Promise<void> {
  const { name, identity, id } = run.state;
  const others = (await engine.worker.runsOf(run.root, { name, identity }, EARLIER_RUNS)).filter(
    ({ key }) => key !== run.key,
  );
  if (!others.length) throw new Error('This workflow has no other run to compare with.');
  const items = others.map((header) => ({
    label: new Date(header.startedAt).toLocaleString(),
    description: `${runWord(header)}${header.mock ? ' · mock' : ''}`,
    header,
  }));
  const { header } = chosen(
    await vscode.window.showQuickPick(items, { placeHolder: `Compare the output of ${stage} with the run of` }),
  );
  const [before, after] = await Promise.all(
    [header.key, run.key].map((key) => documents.ofRecord({ root: run.root, key }, { kind: 'output', stage })),
  );
  await vscode.commands.executeCommand('vscode.diff', before, after, `${stage}: ${header.id} ↔ ${id}`, BESIDE_PANEL);
}

export async function exportReport({ engine }: Services, run: FollowedRun): Promise<void> {
  // It lists changes, which takes Git, and a repository's config can make Git start programs.
  requireTrust();
  const document = await vscode.workspace.openTextDocument({
    language: 'markdown',
    content: await engine.worker.report(refOf(run)),
  });
  await vscode.window.showTextDocument(document, BESIDE_PANEL);
}

/** An agent wrote the link, so it opens only a web page, which the editor confirms, or a file in the project. */
export async function followLink({ root }: FollowedRun, target: string): Promise<void> {
  if (/^https?:\/\//i.test(target)) return void (await vscode.env.openExternal(vscode.Uri.parse(target)));
  const [, name = '', line = '1', column = '1'] = /^(.*?)(?:(?::|#L)(\d+)(?::(\d+))?(?:-L?\d+)?)?$/s.exec(target) ?? [];
  const file = realPath(path.resolve(root, name));
  if (!isInside(root, file) || fileSize(file) === undefined)
    throw new Error(`'${name}' is not a file in this project.`);
  const position = new vscode.Position(Math.max(0, Number(line) - 1), Math.max(0, Number(column) - 1));
  await vscode.window.showTextDocument(uriOf(file), {
    ...BESIDE_PANEL,
    selection: new vscode.Range(position, position),
  });
}
