import { plural } from '../../core/text';
import type { PlanView } from '../../protocol/worker';

export interface PlanAction {
  title: string;
  command: string;
  /** What it does. The everyday actions need none, and are the ones that get a lens. */
  detail?: string;
}

/** What can be done with a plan as it stands. */
export function actionsFor({ info: { status, revisions, hasSession }, comments }: PlanView): PlanAction[] {
  const isOpen = status !== 'implemented';
  const offers: [offered: boolean, title: string, command: string, detail?: string][] = [
    [status === 'ready', 'Approve', 'approvePlan'],
    [status === 'approved', 'Implement…', 'implementPlan'],
    [status === 'implemented', 'Check Against Plan', 'checkAgainstPlan'],
    [isOpen, 'Comment', 'commentOnPlan'],
    [isOpen, comments.length ? `Revise (${plural(comments.length, 'comment')})` : 'Revise', 'revisePlan'],
    [true, 'Reply…', 'replyToPlan'],
    [status === 'ready', 'Critique…', 'critiquePlan', 'Another agent comments on the plan'],
    [status === 'ready', 'Compare…', 'comparePlans', 'Other agents plan the same change'],
    [status === 'approved' || !isOpen, 'Turn into Workflow', 'planToWorkflow', 'A stage for each step'],
    [revisions > 1 && status === 'ready', 'What Changed', 'showRevisionDiff', 'The diff to the previous revision'],
    [hasSession, 'Continue in Terminal', 'continuePlanInTerminal', "In the agent's own CLI"],
    [true, 'Delete…', 'deletePlan', 'With its revisions and comments'],
  ];
  return offers.flatMap(([offered, title, command, detail]) =>
    offered ? [{ title, command: `crewdeck.${command}`, detail }] : [],
  );
}
