import * as path from 'node:path';
import * as vscode from 'vscode';
import { fileSize, isInside, realPath } from '../../core/files';
import { runWord } from '../../core/records/describe';
import { stageOf } from '../../core/records/state';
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
  const { workflow, identity, id } = run.state;
  const { calls, attempt } = stageOf(run.state, stage);
  const output = { kind: 'output', stage } as const;
  // A result that was replaced is no longer among the run's results, but the answer that it came from is.
  const answers = new Map(
    calls.flatMap((call) =>
      call.role !== 'reviewer' && call.status === 'succeeded'
        ? [[call.attempt, { kind: 'call', path: call.files.output } as const]]
        : [],
    ),
  );
  const attempts = [...answers]
    .filter(([number]) => number < attempt)
    .map(([number, file]) => ({
      label: `Attempt ${number}`,
      description: 'in this run',
      side: `attempt ${number}`,
      before: { key: run.key, file },
      after: answers.get(attempt) ?? output,
    }));
  const others = (await engine.worker.runsOf(run.root, { name: workflow, identity }, EARLIER_RUNS))
    .filter(({ key }) => key !== run.key)
    .map((header) => ({
      label: new Date(header.startedAt).toLocaleString(),
      description: [header.name, runWord(header), header.mock && 'mock'].filter(Boolean).join(' · '),
      side: header.id,
      before: { key: header.key, file: output },
      after: output,
    }));
  const items = [...attempts.reverse(), ...others];
  if (!items.length) throw new Error('This stage has no other run or attempt to compare with.');
  const { side, before, after } = chosen(
    await vscode.window.showQuickPick(items, { placeHolder: `Compare the output of ${stage} with` }),
  );
  await vscode.commands.executeCommand(
    'vscode.diff',
    await documents.ofRecord({ root: run.root, key: before.key }, before.file),
    await documents.ofRecord(refOf(run), after),
    `${stage}: ${side} ↔ ${id}`,
    BESIDE_PANEL,
  );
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
export async function followLink({ engine }: Services, run: FollowedRun, target: string): Promise<void> {
  if (/^https?:\/\//i.test(target)) return void (await vscode.env.openExternal(vscode.Uri.parse(target)));
  const [, name = '', line = '1', column = '1'] = /^(.*?)(?:(?::|#L)(\d+)(?::(\d+))?(?:-L?\d+)?)?$/s.exec(target) ?? [];
  const root = await engine.worker.filesOf(refOf(run));
  const file = realPath(path.resolve(root, name));
  if (!isInside(root, file) || fileSize(file) === undefined)
    throw new Error(`'${name}' is not a file in this project.`);
  const position = new vscode.Position(Math.max(0, Number(line) - 1), Math.max(0, Number(column) - 1));
  await vscode.window.showTextDocument(uriOf(file), {
    ...BESIDE_PANEL,
    selection: new vscode.Range(position, position),
  });
}
