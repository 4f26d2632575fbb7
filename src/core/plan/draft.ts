import { keepsSessions } from '../agents/call';
import type { Project } from '../agents/open-project';
import type { AgentEvent, Session } from '../agents/types';
import { describeFailure } from '../failure';
import { readIfPresent, writeNew } from '../files';
import { withEdits } from '../plan-format/edits';
import { asPlanPrompt, type ContextBlock, extrasOf, withContext } from '../plan-format/prompt';
import { addComments, markDelivered, openComments } from './comments';
import type { Earlier } from './conversation';
import { critiquePrompt, readCritique } from './critique';
import { callReadOnly, type ReadOnlyCall, type ReadOnlyResult } from './read-only';
import { exchangeWith, feedbackOn, isOnlyAQuestion, retell } from './revision';
import { Plan, type PlanInfo } from './store';

export interface CallOptions {
  agent: string;
  model?: string;
  effort?: string;
  maxTurns?: number;
  explore: boolean;
  signal: AbortSignal;
  isOwnOutput?: ReadOnlyCall['isOwnOutput'];
  onEvent(event: AgentEvent): void;
  /** Has an editor put the revision of `sent` into its own text of the plan. Gives what that was, if it has the plan open. */
  reviseInEditor?(file: string, sent: string, revised: string): Promise<string | undefined>;
}

export interface PlanOutcome extends ReadOnlyResult {
  /** Absent where the call ended before any text came. */
  plan?: PlanInfo;
  log: string;
  /** Where a revision that broke off is kept. The plan itself stays as it was. */
  partial?: string;
  /** The plan was edited during the call, and the revision has those edits too. */
  keptEdits?: boolean;
}

function call(
  project: Project,
  plan: Plan,
  name: string,
  prompt: string,
  options: CallOptions,
  session?: Session,
  attachments = session ? [] : plan.attachments,
): Promise<ReadOnlyResult> {
  writeNew(plan.path(`${name}.prompt.md`), project.masker.mask(prompt));
  const logFile = project.config.keepLogs ? plan.path(`${name}.log`) : undefined;
  return callReadOnly(project, {
    ...options,
    agent: project.agents.get(options.agent),
    prompt,
    session,
    logFile,
    attachments,
    mcp: plan.record.mcp,
  });
}

/** Why the answer is not whole. A change in the project is reported too, but may be the user's and takes nothing from it. */
function breakOf({ failure }: ReadOnlyResult): string | undefined {
  return failure && failure.code !== 'project_changed' ? describeFailure(failure) : undefined;
}

/** Asks for a plan and saves whatever comes, also when the call fails or is cancelled halfway. */
export async function draftPlan(
  project: Project,
  request: string,
  context: readonly ContextBlock[],
  options: CallOptions & Earlier,
): Promise<PlanOutcome> {
  const agent = project.agents.getInstalled(options.agent);
  const plan = Plan.create(
    project.root,
    project.masker.mask(request.trim() || (context[0]?.label ?? '')),
    agent.name,
    Boolean(agent.mock),
  );
  const { attachments, mcp } = extrasOf(context);
  plan.attach(attachments);
  if (mcp.length) plan.update({ mcp });
  const asked = withContext(request, context);
  const brief = [options.history, asked].filter(Boolean).join('\n\n');
  writeNew(plan.path('brief.md'), project.masker.mask(brief));
  const result = await call(
    project,
    plan,
    'revision-1',
    asPlanPrompt(options.session ? asked : brief, options.explore),
    options,
    options.session,
    attachments,
  ).catch((error: unknown) => {
    plan.remove();
    throw error;
  });
  if (!result.answer.trim()) {
    // The log stays, since it may hold the cause.
    plan.discardFile();
    return { ...result, log: plan.path('revision-1.log') };
  }
  plan.write(plan.addRevision(result.answer, { error: breakOf(result), session: result.session }));
  return { ...result, plan: plan.info, log: plan.path('revision-1.log') };
}

/** Sends the open comments, the user's own edits and a reply, if any. Nothing is marked as sent unless an answer comes. */
export async function revisePlan(
  project: Project,
  plan: Plan,
  reply: string,
  options: CallOptions,
): Promise<PlanOutcome> {
  const { record, text } = plan;
  const comments = openComments(plan, text);
  const feedback = feedbackOn(plan, text, comments, reply);
  const news = [feedback, 'Write the whole plan again, taking this into account.'];
  const retold = [retell(plan), ...news];
  const name = `revision-${record.revisions + 1}`;
  const send = (parts: string[], session?: Session): Promise<ReadOnlyResult> =>
    call(project, plan, name, asPlanPrompt(parts.join('\n\n'), options.explore), options, session);

  const agent = project.agents.get(options.agent);
  const session = agent.name === record.agent && keepsSessions(agent, 'read-only') ? record.session : undefined;
  let result = await send(session ? news : retold, session);
  // A CLI forgets old sessions, and then only needs to be told the story again.
  if (result.failure?.code === 'session_lost') result = await send(retold);
  const log = plan.path(`${name}.log`);
  if (breakOf(result)) {
    const partial = result.answer ? plan.path(`${name}.partial.md`) : undefined;
    if (partial) writeNew(partial, result.answer);
    return { ...result, plan: plan.info, log, partial };
  }
  if (isOnlyAQuestion(plan, text, comments, result.answer)) {
    const question = result.answer.trim();
    const asked = { agent: agent.name, question, exchange: exchangeWith(plan, project.masker.mask(reply), question) };
    plan.update({ asked, ...(agent.name === record.agent && { session: result.session }) });
    return { ...result, plan: plan.info, log };
  }
  writeNew(plan.path(`${name}.feedback.md`), project.masker.mask(feedback));
  const revised = plan.addRevision(result.answer, {
    agent: agent.name,
    mock: Boolean(agent.mock),
    error: undefined,
    session: result.session,
  });
  const inEditor = await options.reviseInEditor?.(plan.file, text, revised);
  const replaced = inEditor ?? readIfPresent(plan.file) ?? text;
  // The first is what the new revision is compared with; the second outlasts the next revision.
  for (const copy of ['before-revision.md', `${name}.replaced.md`]) writeNew(plan.path(copy), replaced);
  if (inEditor === undefined) plan.write(withEdits(revised, text, replaced));
  markDelivered(plan, comments);
  return { ...result, plan: plan.info, log, keptEdits: replaced !== text };
}

/** Has another agent review the plan. Its points become comments. */
export async function critiquePlan(
  project: Project,
  plan: Plan,
  options: CallOptions,
): Promise<PlanOutcome & { added: number }> {
  const lines = plan.text.split(/\r?\n/);
  const result = await call(project, plan, 'critique', critiquePrompt(plan.brief, lines), options);
  const author =
    project.agents.get(options.agent).mock && options.agent !== 'mock' ? `${options.agent} (mock)` : options.agent;
  const points = breakOf(result) ? [] : readCritique(result.answer, lines);
  addComments(
    plan,
    points.map((point) => ({ ...point, quote: lines[point.line] ?? '', author })),
  );
  return { ...result, plan: plan.info, log: plan.path('critique.log'), added: points.length };
}
