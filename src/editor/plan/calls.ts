import * as vscode from 'vscode';
import type { AgentEvent } from '../../core/agents/types';
import { describeFailure } from '../../core/failure';
import { clip, listSome } from '../../core/text';
import type { PlanCall, PlanEnd } from '../../protocol/worker';
import { inert, notify, setUpChoice } from '../notify';
import type { Services } from '../services';
import { projectAt, requireTrust, settings, uriOf } from '../workspace';

export function callFor(root: string, agent: string): Pick<PlanCall, 'agent' | 'explore'> {
  return { agent, explore: settings(root).get('plan.explore', true) };
}

function report(
  { documents }: Services,
  { plan, failure, cancelled, log, masked, discarded, meanwhile }: PlanEnd,
): void {
  const showChanges = meanwhile.patch !== '' && (() => documents.show('Changed meanwhile.diff', meanwhile.patch));
  if (masked.length) notify('info', `Secrets were masked before sending, in ${listSome(masked)}.`);
  if (discarded.length)
    notify('warning', `The agent wrote in its throwaway copy of the project. Discarded: ${listSome(discarded)}.`);
  if (failure && !cancelled) {
    notify('error', describeFailure(failure), {
      'Show Changes': showChanges,
      'Show Log': log !== undefined && (() => vscode.window.showTextDocument(uriOf(log))),
      ...setUpChoice(failure.code),
    });
  } else if (meanwhile.paths.length)
    notify('info', `Changed meanwhile: ${listSome(meanwhile.paths)}.`, { 'Show Changes': showChanges });
  if (plan?.status === 'incomplete' && !failure)
    notify('warning', 'The reply is not a finished plan; the agent may be asking you something.', {
      'Reply…': () => vscode.commands.executeCommand('crewdeck.replyToPlan', uriOf(plan.file)),
    });
}

function describeActivity(event: AgentEvent): string {
  if (event.type === 'tool') return `${event.name} ${event.detail}`;
  return event.type === 'notice' || event.type === 'retry' ? event.text : 'thinking';
}

/** Runs a planning call with a Cancel button. With `column`, its text streams into view there, and the plan then takes its place. */
export async function runPlanCall(
  services: Services,
  title: string,
  column: vscode.ViewColumn | undefined,
  root: string,
  call: PlanCall,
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
            else progress.report({ message: inert(clip(describeActivity(event), 100)) });
            if (event.type === 'notice') notify('warning', event.text);
          }
          if (text) stream?.set(text);
        };
        return engine.job({ token, onAgentEvents }, (job) => engine.worker.callPlanner(job, projectAt(root), call));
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
