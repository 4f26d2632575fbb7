import * as vscode from 'vscode';
import type { Steering } from '../../core/records/request';
import { latestCalls, reopenableCall, stageOf } from '../../core/records/state';
import { listSome } from '../../core/text';
import type { Budget } from '../../core/workflow/schema';
import { continueInTerminal, pickAgent } from '../agents';
import { notify } from '../notify';
import type { Services } from '../services';
import { chosen, projectAt, requireTrust } from '../workspace';
import { offerUndoBeforeRerun } from './changes';
import { launch, offerToSave, resumeRun } from './start';
import { type FollowedRun, refOf } from './store';

const steer = (services: Services, run: FollowedRun, steering: Steering): Promise<unknown> =>
  resumeRun(services, run, { steering });
const askFor = async (title: string, placeHolder: string): Promise<string> =>
  chosen(
    await vscode.window.showInputBox({
      title,
      placeHolder,
      ignoreFocusOut: true,
      validateInput: (text) =>
        text.trim() ? undefined : { message: placeHolder, severity: vscode.InputBoxValidationSeverity.Error },
    }),
  );

/** The ways to change the course of one stage. */
export const STEERING = {
  async retry(services, run, stage) {
    await offerUndoBeforeRerun(services, run, stage);
    await steer(services, run, { stage, action: 'retry' });
  },
  async retryWithNote(services, run, stage) {
    await steer(services, run, {
      stage,
      action: 'from',
      note: await askFor(`Retry ${stage}`, 'What should it do differently?'),
    });
  },
  async retryWithAgent(services, run, stage) {
    const agent = await pickAgent(services, run.root, `Retry ${stage} with`);
    await offerUndoBeforeRerun(services, run, stage);
    await steer(services, run, { stage, action: 'from', agent });
  },
  async reply(services, run, stage) {
    await steer(services, run, {
      stage,
      action: 'from',
      note: await askFor(`Reply to ${stage}`, 'Ask for a change, or answer its question'),
    });
  },
  oneMoreRound: (services, run, stage) => steer(services, run, { stage, action: 'one-more-round' }),
  acceptAnyway: (services, run, stage) => steer(services, run, { stage, action: 'accept' }),
  async allowAndContinue(services, run, stage) {
    const commands = [
      ...new Set(
        latestCalls(stageOf(run.state, stage)).flatMap(({ denied }) => denied.flatMap(({ command }) => command ?? [])),
      ),
    ];
    chosen(
      await vscode.window.showWarningMessage(
        'Let agents run this in this project from now on?',
        { modal: true, detail: commands.join('\n') },
        'Allow and Continue',
      ),
    );
    await services.engine.worker.allowCommands(run.root, commands);
    await steer(services, run, {
      stage,
      action: 'from',
      note: `You may now run: ${commands.join('; ')}. Continue where you were stopped.`,
    });
  },
  async continueInTerminal(services, run, stage) {
    const call = reopenableCall(stageOf(run.state, stage));
    await continueInTerminal(services, run.root, call?.agent ?? stage, call?.session?.id);
  },
} satisfies Record<string, (services: Services, run: FollowedRun, stage: string) => Promise<unknown>>;

export async function answerGate(
  services: Services,
  run: FollowedRun,
  stage: string,
  approved: boolean,
  { note, attempt = run.state.stages.get(stage)?.attempt }: { note?: string; attempt?: number } = {},
): Promise<void> {
  requireTrust();
  const text = note ?? (approved ? '' : await askFor(`Reject ${stage}`, 'What should change?'));
  await offerToSave(run.root);
  const reply = { approved, note: text, attempt };
  const { worker } = services.engine;
  await launch(
    services,
    (job) => worker.answer(job, projectAt(run.root), run.key, stage, reply),
    () => undefined,
  );
}

export async function raiseBudget(services: Services, run: FollowedRun): Promise<void> {
  const { budget, pause } = run.state;
  const name = pause?.budget;
  if (!name) throw new Error('This run is no longer waiting for a larger budget.');
  const now = budget[name] ?? 0;
  const validateInput = (text: string): string | undefined =>
    Number(text) > now && Number.isFinite(Number(text)) ? undefined : `Give a number above ${now}.`;
  const amount = chosen(
    await vscode.window.showInputBox({
      title: `Raise the ${name} budget`,
      prompt: pause?.message,
      value: String(now * 2),
      validateInput,
    }),
  );
  const raised: Budget = { [name]: Number(amount) };
  await resumeRun(services, run, { budget: raised });
}

/** The stored result stays read-only. The user edits a copy, and saving that makes the new version. */
export async function editOutput(services: Services, run: FollowedRun, stage: string): Promise<void> {
  requireTrust();
  const { worker } = services.engine;
  const ref = refOf(run);
  const draft = vscode.Uri.file(await worker.pathOf(ref, { kind: 'call', path: `${stage}/${stage}-edited.md` }));
  await vscode.workspace.fs.copy(vscode.Uri.file(await worker.pathOf(ref, { kind: 'output', stage })), draft, {
    overwrite: true,
  });
  await services.context.workspaceState.update(`edit:${draft.toString()}`, { run: ref, stage });
  await vscode.window.showTextDocument(draft, { viewColumn: vscode.ViewColumn.One, preview: false });
  vscode.window.setStatusBarMessage(`Saving this file replaces the output of ${stage}.`, 8000);
}

export async function storeEditedOutput(services: Services, document: vscode.TextDocument): Promise<void> {
  const edit = services.context.workspaceState.get<{ run: FollowedRun; stage: string }>(
    `edit:${document.uri.toString()}`,
  );
  if (!edit) return;
  const outdated = await services.engine.worker.editOutput(edit.run, edit.stage, document.getText());
  notify(
    'info',
    `Stored a new output for ${edit.stage}.${outdated.length ? ` Now outdated: ${listSome(outdated)}.` : ''}`,
    {
      'Rerun What Depends on It': async () => resumeRun(services, await services.runs.get(edit.run)),
    },
  );
}
