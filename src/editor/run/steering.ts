import * as vscode from 'vscode';
import type { Steering } from '../../core/records/request';
import { latestCalls, reopenableCall, stageOf } from '../../core/records/state';
import type { Budget } from '../../core/workflow/schema';
import { continueInTerminal, pickAgent } from '../agents';
import type { Services } from '../services';
import { chosen, projectAt, requireTrust } from '../workspace';
import { offerUndoBeforeRerun } from './changes';
import { noteFor } from './drafts';
import { launch, offerToSaveFor, resumeRun, showRun } from './start';
import { type FollowedRun, refOf } from './store';

const steer = (services: Services, run: FollowedRun, steering: Steering): Promise<unknown> =>
  resumeRun(services, run, { steering });

/** Once the run has the note, a retry sends it again. Until then it stays a draft. */
async function steerWithNote(
  services: Services,
  run: FollowedRun,
  stage: string,
  title: string,
  placeholder: string,
): Promise<void> {
  const draft = noteFor(services, run, stage);
  const note = await draft.ask({ title, placeholder, validate: (text) => (text.trim() ? undefined : placeholder) });
  await resumeRun(services, run, { steering: { stage, action: 'from', note } }, () => {
    draft.keep('');
    return showRun(run);
  });
}

/** The ways to change the course of one stage. */
export const STEERING = {
  async retry(services, run, stage) {
    await offerUndoBeforeRerun(services, run, stage);
    await steer(services, run, { stage, action: 'retry' });
  },
  retryWithNote: (services, run, stage) =>
    steerWithNote(services, run, stage, `Retry ${stage}`, 'What should it do differently?'),
  async retryWithAgent(services, run, stage) {
    const agent = await pickAgent(services, run.root, `Retry ${stage} with`);
    await offerUndoBeforeRerun(services, run, stage);
    await steer(services, run, { stage, action: 'from', agent });
  },
  reply: (services, run, stage) =>
    steerWithNote(services, run, stage, `Reply to ${stage}`, 'Ask for a change, or answer its question'),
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
    const call = reopenableCall(run.state, stageOf(run.state, stage));
    const cwd = run.state.branch === undefined ? run.root : await services.engine.worker.enterCheckout(refOf(run));
    await continueInTerminal(services, run.root, call?.agent ?? stage, call?.session?.id, cwd);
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
  const draft = noteFor(services, run, stage);
  const placeholder = 'What should change?';
  const validate = (typed: string): string | undefined => (typed.trim() ? undefined : placeholder);
  const question = approved
    ? { title: `Approve ${stage}`, prompt: 'This note goes with it, unless you clear it.' }
    : { title: `Reject ${stage}`, placeholder, validate };
  // A lens or a notification does not show the note that was typed, which may have been meant for a rejection.
  const text = note ?? (approved && !draft.text.trim() ? '' : await draft.ask(question));
  await offerToSaveFor(run.root, run.state);
  const reply = { approved, note: text, attempt };
  const { worker } = services.engine;
  // Before the answer goes, since the gate may open again at once, and must then start with no note.
  if (text) draft.keep('');
  await launch(
    services,
    (job) => worker.answer(job, projectAt(run.root), run.key, stage, reply),
    () => undefined,
  ).catch((error: unknown) => {
    if (text) draft.keep(text);
    throw error;
  });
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
