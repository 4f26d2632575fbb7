import type { PlanView } from '../../protocol/worker';

export interface PlanAction {
  title: string;
  command: string;
  /** What it does. The everyday actions need none, and are the ones that get a lens. */
  detail?: string;
  /** It moves the plan on, where the others talk about it. */
  isNext?: boolean;
}

/** The agent that is revising each plan, by its file. */
export const revising = new Map<string, string>();

/** What can be done with a plan as it stands. */
export function actionsFor({ info, comments }: PlanView): PlanAction[] {
  const { file, status, revisions, hasSession, edited, run, asked } = info;
  if (revising.has(file)) return [{ title: 'Comment', command: 'crewdeck.commentOnPlan' }];
  const isOpen = status !== 'implemented' && status !== 'implementing';
  const next: [offered: boolean, title: string, command: string][] = [
    [status === 'ready', 'Approve', 'approvePlan'],
    [status === 'approved', 'Implement…', 'implementPlan'],
  ];
  const others: [offered: boolean, title: string, command: string, detail?: string][] = [
    [status === 'implemented', 'Check Against Plan', 'checkAgainstPlan'],
    [isOpen, 'Comment', 'commentOnPlan'],
    [isOpen, comments.length ? `Revise (${comments.length})` : 'Revise', 'revisePlan'],
    [status !== 'implementing', asked ? 'Answer…' : 'Reply…', 'replyToPlan'],
    [isOpen, 'Revise with…', 'revisePlanWith', 'Another agent takes the plan over'],
    [status === 'implemented' && Boolean(edited), 'Approve', 'approvePlan', 'The edited plan, to implement it again'],
    [
      status === 'approved',
      'Implement on a New Branch…',
      'implementPlanOnBranch',
      'In a checkout of its own, while you keep working',
    ],
    [status === 'ready', 'Critique…', 'critiquePlan', 'Another agent comments on the plan'],
    [status === 'ready', 'Compare…', 'comparePlans', 'Other agents plan the same change'],
    [run !== undefined, 'Show Run', 'showPlanRun', 'The latest run of Implement'],
    [status === 'approved' || !isOpen, 'Turn into Workflow', 'planToWorkflow', 'A stage for each step'],
    [revisions > 1 && status === 'ready', 'What Changed', 'showRevisionDiff', 'The diff to the previous revision'],
    [hasSession, 'Continue in Terminal', 'continuePlanInTerminal', "In the agent's own CLI"],
    [true, 'Delete…', 'deletePlan', 'With its revisions and comments'],
  ];
  return [...next, ...others].flatMap(([offered, title, command, detail], index) =>
    offered ? [{ title, command: `crewdeck.${command}`, detail, isNext: index < next.length }] : [],
  );
}
