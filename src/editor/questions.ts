import * as vscode from 'vscode';
import type { Consent } from '../core/agents/consent';
import type { ConsentAnswer, ResumeQuestion } from '../core/service/client';
import { listSome } from '../core/text';

const MOST_REMEMBERED = 200;

/** Asks once for each set of programs, and again when it changes. */
export async function askConsent(
  memory: vscode.Memento,
  root: string,
  { commands, bypasses, billing, digest, digestWithoutBilling }: Consent,
): Promise<ConsentAnswer> {
  const agreed = memory.get<string[]>('consents', []);
  if (agreed.includes(root + digest)) return 'run';
  const detail = [
    commands.join('\n'),
    bypasses.length && `These turn the agent's own permission checks off: ${bypasses.join(', ')}`,
    billing.length &&
      `${billing.join(' and ')} is set. The agent will use it, and be billed by it, instead of a subscription login.`,
  ];
  const without = `Run Without ${billing.length > 1 ? 'Them' : billing[0]}`;
  const choice = await vscode.window.showWarningMessage(
    'Start these programs?',
    { modal: true, detail: detail.filter(Boolean).join('\n\n') },
    'Run',
    ...(billing.length ? [without] : []),
  );
  if (!choice) return 'cancel';
  const agreedTo = choice === 'Run' ? digest : digestWithoutBilling;
  await memory.update('consents', [...agreed, root + agreedTo].slice(-MOST_REMEMBERED));
  return choice === 'Run' ? 'run' : 'withhold';
}

export async function askToResume({ runId, changed, stages }: ResumeQuestion): Promise<boolean | undefined> {
  const detail = `Changed since: ${listSome(changed)}\nFinished then: ${listSome(stages)}`;
  const choice = await vscode.window.showInformationMessage(
    `Run ${runId} did not finish, and the code has changed since.`,
    { modal: true, detail },
    'Run Everything',
    'Keep Finished Stages',
  );
  return choice && choice === 'Keep Finished Stages';
}
