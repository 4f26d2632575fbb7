import * as vscode from 'vscode';
import { callsForSetUp } from '../../core/agents/setup-advice';
import type { AgentEvent } from '../../core/agents/types';
import { clip, listSome } from '../../core/text';
import type { JobId, PlanCall, PlanEnd } from '../../protocol/worker';
import { inert, notify } from '../notify';
import type { Services } from '../services';
import { requireTrust, settings, uriOf } from '../workspace';

export function callFor(root: string, agent: string): PlanCall {
  return { agent, explore: settings(root).get('plan.explore', true) };
}

function report({ documents }: Services, { plan, error, cancelled, log, masked, discarded, meanwhile }: PlanEnd): void {
  const showChanges = meanwhile.patch !== '' && (() => documents.show('Changed meanwhile.diff', meanwhile.patch));
  if (masked.length) notify('info', `Secrets were masked before sending, in ${listSome(masked)}.`);
  if (discarded.length)
    notify('warning', `The agent wrote in its throwaway copy of the project. Discarded: ${listSome(discarded)}.`);
  if (error && !cancelled) {
    notify('error', error, {
      'Show Changes': showChanges,
      'Show Log': log !== undefined && (() => vscode.window.showTextDocument(uriOf(log))),
      'Set Up Agents': callsForSetUp(error) && (() => vscode.commands.executeCommand('crewdeck.setUpAgents')),
    });
  } else if (meanwhile.paths.length)
    notify('info', `Changed meanwhile: ${listSome(meanwhile.paths)}.`, { 'Show Changes': showChanges });
  if (plan?.status === 'incomplete' && !error)
    notify('warning', 'The reply is not a finished plan; the agent may be asking you something.', {
      'Reply…': () => vscode.commands.executeCommand('crewdeck.replyToPlan', uriOf(plan.file)),
    });
}

/** Runs a planning call with a Cancel button. With `column`, its text streams into view there, and the plan then takes its place. */
export async function runPlanCall(
  services: Services,
  title: string,
  column: vscode.ViewColumn | undefined,
  start: (job: JobId) => Promise<PlanEnd>,
): Promise<PlanEnd> {
  requireTrust();
  const { engine, documents, runs } = services;
  const stream = column === undefined ? undefined : documents.live(`${title.replaceAll('/', ' ')}.md`, `*${title}…*\n`);
  const editor =
    stream &&
    (await vscode.window.showTextDocument(stream.uri, { viewColumn: column, preserveFocus: true, preview: false }));
  let text = '';
  try {
    const end = await vscode.window.withProgress(
      { location: vscode.ProgressLocation.Notification, title: inert(title), cancellable: true },
      (progress, token) => {
        const onAgentEvents = (events: AgentEvent[]): void => {
          for (const event of events) {
            if (event.type === 'text') text += event.text;
            else if (event.type === 'denied')
              notify('warning', `The agent tried to use ${event.name} (${clip(event.detail, 100)}), and was denied.`);
            else
              progress.report({
                message: inert(
                  clip(
                    event.type === 'tool'
                      ? `${event.name} ${event.detail}`
                      : event.type === 'notice'
                        ? event.text
                        : 'thinking',
                    100,
                  ),
                ),
              });
            if (event.type === 'notice' && !event.text.startsWith('Retrying')) notify('warning', event.text);
          }
          if (text) stream?.set(text);
        };
        return engine.job({ token, onAgentEvents }, start);
      },
    );
    if (end.plan && editor)
      await vscode.window.showTextDocument(uriOf(end.plan.file), {
        viewColumn: editor.viewColumn ?? column,
        preview: false,
      });
    report(services, end);
    return end;
  } finally {
    await stream?.dispose();
    runs.listChanged();
  }
}
