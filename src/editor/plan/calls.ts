import * as vscode from 'vscode';
import type { AgentEvent } from '../../core/agents/types';
import { describeFailure } from '../../core/failure';
import { clip, listSome } from '../../core/text';
import type { PlanCall, PlanEnd, WorkerErrorCause } from '../../protocol/worker';
import type { LiveDocument } from '../documents';
import { type Choices, inert, notify, setUpChoice } from '../notify';
import type { Services } from '../services';
import { editorShowing, projectAt, requireTrust, settings, uriOf } from '../workspace';

export function callFor(root: string, agent: string): Pick<PlanCall, 'agent' | 'explore'> {
  return { agent, explore: settings(root).get('plan.explore', true) };
}

export interface PlanJob {
  root: string;
  call: PlanCall;
  /** Where its text streams into view. */
  column?: vscode.ViewColumn;
  /** The buttons for a call that gave nothing. */
  retry: Choices;
  /** Shows the result in the stream's place. By default the plan is opened. */
  show?(end: PlanEnd, options: vscode.TextDocumentShowOptions): Thenable<unknown>;
}

const DOING = { draft: 'Planning', replan: 'Planning', revise: 'Revising', critique: 'Critiquing' };
const titleOf = ({ kind, agent }: PlanCall): string => `${DOING[kind]} with ${agent}`;

function report({ documents }: Services, { call, retry }: PlanJob, end: PlanEnd, isShown: boolean): void {
  const { plan, failure, cancelled, log, masked, discarded, meanwhile, unexplained } = end;
  const { agent, kind } = call;
  const run = (command: string) => () => plan && vscode.commands.executeCommand(command, uriOf(plan.file));
  if (masked.length) notify('info', `Secrets were masked before sending, in ${listSome(masked)}.`);
  if (discarded.length)
    notify('warning', `${agent} wrote in its throwaway copy of the project. Discarded: ${listSome(discarded)}.`);
  if (meanwhile.paths.length) {
    const doubt = unexplained ? ` If that was not you, ${agent} wrote outside its copy. Nothing was reverted.` : '';
    notify(unexplained ? 'warning' : 'info', `Changed meanwhile: ${listSome(meanwhile.paths)}.${doubt}`, {
      'Show Changes': meanwhile.patch !== '' && (() => documents.show('Changed meanwhile.diff', meanwhile.patch)),
    });
  }
  if (cancelled) notify('info', `${titleOf(call)} was cancelled.`, retry);
  else if (failure)
    notify('error', `${titleOf(call)} failed. ${describeFailure(failure)}`, {
      ...retry,
      'Show Log': log !== undefined && (() => vscode.window.showTextDocument(uriOf(log))),
      ...setUpChoice(failure.code),
    });
  else if (kind === 'critique') {
    if (!end.commentsAdded) notify('info', `${agent} has no comments.`);
  } else if (plan?.asked)
    notify('info', `${agent} asks: ${clip(plan.asked.question, 300)}`, { 'Answer…': run('crewdeck.replyToPlan') });
  else if (plan?.status === 'incomplete')
    notify('warning', `The reply is not a finished plan; ${agent} may be asking you something.`, {
      'Open Plan': !isShown && run('vscode.open'),
      'Reply…': run('crewdeck.replyToPlan'),
    });
  else if (kind === 'revise' && (!isShown || end.keptEdits))
    notify('info', `${agent} revised the plan.${end.keptEdits ? ' What you typed meanwhile is in it too.' : ''}`, {
      'What Changed': !isShown && run('crewdeck.showRevisionDiff'),
    });
  else if (!isShown) notify('info', `The plan from ${agent} is ready.`, { 'Open Plan': run('vscode.open') });
}

function describeActivity(event: AgentEvent): string {
  if (event.type === 'tool') return `${event.name} ${event.detail}`;
  return event.type === 'notice' || event.type === 'retry' ? event.text : 'thinking';
}

function callWithProgress({ engine }: Services, { root, call }: PlanJob, stream?: LiveDocument): Thenable<PlanEnd> {
  const options = { location: vscode.ProgressLocation.Notification, title: inert(titleOf(call)), cancellable: true };
  let text = '';
  return vscode.window.withProgress(options, (progress, token) => {
    const onAgentEvents = (events: AgentEvent[]): void => {
      for (const event of events) {
        if (event.type === 'text') text += event.text;
        else if (event.type === 'denied')
          notify('warning', `${call.agent} tried to use ${event.name} (${clip(event.detail, 100)}), and was denied.`);
        else progress.report({ message: inert(clip(describeActivity(event), 100)) });
        if (event.type === 'notice') notify('warning', `${call.agent}: ${event.text}`);
      }
      if (text) stream?.set(text);
    };
    return engine.job({ token, onAgentEvents }, (job) => engine.worker.callPlanner(job, projectAt(root), call));
  });
}

/** Runs a planning call with a Cancel button, says how it ended, and gives whether an answer came. */
export async function runPlanCall(services: Services, job: PlanJob): Promise<boolean> {
  requireTrust();
  const { call, column, retry } = job;
  const title = titleOf(call);
  const stream =
    column === undefined ? undefined : services.documents.live(`${title.replaceAll('/', ' ')}.md`, `*${title}…*\n`);
  // The user may be typing somewhere, so the focus is never taken.
  const options = { preserveFocus: true, preview: false };
  try {
    if (stream) await vscode.window.showTextDocument(stream.uri, { ...options, viewColumn: column });
    const end = await callWithProgress(services, job, stream);
    // Nor is an editor replaced that they have since put in front of the stream.
    const viewColumn = stream && editorShowing(stream.uri)?.viewColumn;
    const isShown = end.plan !== undefined && viewColumn !== undefined;
    if (end.plan && isShown)
      await (job.show?.(end, { ...options, viewColumn }) ??
        vscode.window.showTextDocument(uriOf(end.plan.file), { ...options, viewColumn }));
    report(services, job, end, isShown);
    return !end.failure && !end.cancelled;
  } catch (error) {
    if (!(error instanceof Error) || error instanceof vscode.CancellationError) throw error;
    const { code, stack }: Partial<WorkerErrorCause> = Object(error.cause);
    services.engine.log.error(stack ?? error.message);
    notify('error', `${title} failed. ${error.message}`, { ...retry, ...setUpChoice(code) });
    return false;
  } finally {
    await stream?.dispose();
    services.runs.listChanged();
  }
}
