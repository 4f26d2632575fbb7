import * as vscode from 'vscode';
import { stageOf } from '../../core/records/state';
import type { PanelAction } from '../../protocol/panel-actions';
import { toRange } from '../language/positions';
import type { Services } from '../services';
import { requireTrust, uriOf } from '../workspace';
import { compareFiles, compareWithEarlier, exportReport, followLink, openArtifact } from './artifacts';
import { actOnBranch } from './branches';
import { applyWorktree, compareWorktrees, openChanges, undo } from './changes';
import { editOutput } from './edit-output';
import { resumeRun, runAgain, showRun, workflowOf } from './start';
import { answerGate, raiseBudget, STEERING } from './steering';
import { type FollowedRun, refOf } from './store';

export async function revealStage(
  { inspections }: Services,
  workflow: vscode.Uri,
  stage: string,
  preserveFocus = false,
): Promise<void> {
  const location = (await inspections.of(workflow)).stages.find(({ id }) => id === stage)?.location;
  await vscode.window.showTextDocument(location ? uriOf(location.file) : workflow, {
    viewColumn: vscode.ViewColumn.One,
    selection: location && toRange(location),
    preserveFocus,
  });
}

/** All that can be done with a run, whether the panel, a tree or a notification asks for it. */
export function perform(services: Services, run: FollowedRun, action: PanelAction): PromiseLike<unknown> {
  switch (action.do) {
    case 'stop':
      return services.engine.worker.stop(refOf(run));
    case 'resume':
      return resumeRun(services, run);
    case 'runAgain':
      return runAgain(services, run);
    case 'raiseBudget':
      return raiseBudget(services, run);
    case 'exportReport':
      return exportReport(services, run);
    case 'openWorkflow':
      return vscode.window.showTextDocument(workflowOf(run), { viewColumn: vscode.ViewColumn.One });
    case 'setUpAgents':
      return vscode.commands.executeCommand('crewdeck.setUpAgents');
    case 'answerGate':
      return answerGate(services, run, action.stage, action.approved, action);
    case 'applyBranch':
    case 'discardBranch':
    case 'openCheckout':
    case 'terminalInCheckout':
      return actOnBranch(services, run, action.do);
    case 'answerPermission':
      requireTrust();
      return services.engine.worker.answerPermission(refOf(run), action.id, action.answer);
    case 'editOutput':
      return editOutput(services, run, action.stage);
    case 'compareWithEarlier':
      return compareWithEarlier(services, run, action.stage);
    case 'applyWorktree':
      return applyWorktree(services, run, action.stage);
    case 'compareWorktrees':
      return compareWorktrees(services, run, action.stage);
    case 'openSource':
      return showRun({ root: run.root, key: stageOf(run.state, action.stage).reusedFrom || run.key }, action.stage);
    case 'reveal':
      return revealStage(services, workflowOf(run), action.stage);
    case 'openChanges':
      return openChanges(services, run, action.stage, action.file);
    case 'undo':
    case 'redo':
      return undo(services, run, { ...action, redo: action.do === 'redo' });
    case 'open':
      return openArtifact(services, run, action.file);
    case 'compareFiles':
      return compareFiles(services, run, action.before, action.after, action.title);
    case 'followLink':
      return followLink(services, run, action.target);
    default:
      return STEERING[action.do](services, run, action.stage);
  }
}
