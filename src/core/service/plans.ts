import { existsSync } from 'node:fs';
import * as path from 'node:path';
import { openProject, type ProjectRef } from '../agents/open-project';
import { readIfPresent } from '../files';
import * as comments from '../plan/comments';
import { type Context, type ContextSource, gatherContext } from '../plan/context';
import * as implementation from '../plan/implement';
import { type PlanState, stateOf } from '../plan/progress';
import { feedbackOn } from '../plan/revision';
import { Plan } from '../plan/store';
import { type PlannedFile, plannedFiles } from '../plan-format/files';
import { asPlanPrompt, withContext } from '../plan-format/prompt';
import { suggestSetup } from '../run/branch/suggest';

// All that is done with plans without calling an agent.

const MOST_LISTED = 200;

export interface PlanRef {
  root: string;
  file: string;
}

export interface PlanView {
  info: PlanState;
  comments: comments.Comment[];
  /** `exists` is undefined for a pattern. */
  files: (PlannedFile & { exists?: boolean })[];
}

const planOf = ({ root, file }: PlanRef): Plan => new Plan(root, file);
const blocksOf = async (ref: ProjectRef, sources: ContextSource[]): Promise<Context['blocks']> =>
  (await gatherContext(openProject(ref), sources)).blocks;

export async function describeContext(
  ref: ProjectRef,
  sources: ContextSource[],
): Promise<{ label: string; bytes: number; masked: string[] }[]> {
  return (await blocksOf(ref, sources)).map(({ label, bytes, masked }) => ({ label, bytes, masked }));
}

export async function contextText(ref: ProjectRef, sources: ContextSource[]): Promise<string> {
  return withContext('', await blocksOf(ref, sources));
}

export async function planPrompt(
  ref: ProjectRef,
  request: string,
  sources: ContextSource[],
  explore: boolean,
): Promise<string> {
  return asPlanPrompt(withContext(request, await blocksOf(ref, sources)), explore);
}

export async function listPlans(root: string, isTrusted: boolean): Promise<PlanState[]> {
  const states: PlanState[] = [];
  for (const plan of Plan.list(root).slice(0, MOST_LISTED)) {
    try {
      states.push(await stateOf(plan, isTrusted));
    } catch {
      // One unreadable plan must not hide the others.
    }
  }
  return states;
}

export async function viewPlan(ref: PlanRef, text: string, isTrusted: boolean): Promise<PlanView> {
  return {
    info: await stateOf(planOf(ref), isTrusted),
    comments: comments.openComments(planOf(ref), text),
    files: plannedFiles(text, ref.root).map((file) => ({
      ...file,
      exists: file.path.includes('*') ? undefined : existsSync(path.join(ref.root, file.path)),
    })),
  };
}

export function addComment(ref: PlanRef, comment: Omit<comments.Comment, 'id' | 'delivered'>): void {
  comments.addComments(planOf(ref), [comment]);
}

export function updateComments(
  ref: PlanRef,
  updates: (Pick<comments.Comment, 'id'> & Partial<comments.Comment>)[],
): void {
  comments.updateComments(planOf(ref), updates);
}

export function removeComment(ref: PlanRef, id: string): void {
  comments.removeComment(planOf(ref), id);
}

/** Refuses a revision for which there is nothing to send, before anyone is asked to agree to it. */
export function requireFeedback(ref: PlanRef): void {
  const plan = planOf(ref);
  feedbackOn(plan, plan.text, comments.openComments(plan), '');
}

export function approvePlan(ref: PlanRef): void {
  planOf(ref).approve();
}

export function planWasRenamed(from: PlanRef, to: PlanRef): void {
  planOf(to).inherit(planOf(from));
}

export function removePlan(ref: PlanRef): void {
  planOf(ref).remove();
}

export function textBeforeRevision(ref: PlanRef): string | undefined {
  return readIfPresent(planOf(ref).path('before-revision.md'));
}

export function planSession(ref: PlanRef): { agent: string; sessionId?: string } {
  const { agent, session } = planOf(ref).record;
  return { agent, sessionId: session?.id };
}

export function implementationWorkflow(ref: PlanRef, agent: string, isOnBranch = false): string {
  const setup = isOnBranch ? suggestSetup(ref.root)?.command : undefined;
  return implementation.implementationWorkflow(planOf(ref), agent, setup);
}

export function recordImplementation(ref: PlanRef, run: string): void {
  planOf(ref).update({ run });
}

export function checkAgainstPlan(ref: PlanRef): Promise<implementation.PlanCheck> {
  return implementation.checkAgainstPlan(planOf(ref));
}

export function planToWorkflow(ref: PlanRef, agent: string): string {
  return implementation.planToWorkflow(planOf(ref), agent);
}
