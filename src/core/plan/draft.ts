import { describeFailure } from '../agents/failure';
import type { Agents } from '../agents/registry';
import type { AgentEvent, Failure, Session } from '../agents/types';
import { UserError } from '../errors';
import { readIfPresent, writeNew } from '../files';
import { fenced } from '../text';
import { addComments, describeComments, openComments, updateComments } from './comments';
import { asPlanPrompt, type ContextBlock, CRITIQUE_LEAD, withContext } from './prompt';
import { callReadOnly, type ReadOnlyResult } from './read-only';
import { bodyOf, Plan, type PlanInfo } from './store';

export interface CallOptions {
  agent: string;
  model?: string;
  effort?: string;
  maxTurns?: number;
  explore: boolean;
  signal: AbortSignal;
  onEvent(event: AgentEvent): void;
}

export interface PlanOutcome extends ReadOnlyResult {
  /** Absent where the call ended before any text came. */
  plan?: PlanInfo;
  log: string;
}

function call(
  agents: Agents,
  plan: Plan,
  name: string,
  prompt: string,
  options: CallOptions,
  session?: Session,
): Promise<ReadOnlyResult> {
  writeNew(plan.path(`${name}.prompt.md`), agents.masker.mask(prompt));
  const logFile = agents.config.keepLogs ? plan.path(`${name}.log`) : undefined;
  return callReadOnly(agents, { ...options, agent: agents.get(options.agent), prompt, session, logFile });
}

const errorOf = (failure: Failure | undefined): string | undefined => failure && describeFailure(failure);
const storable = (
  session: Session | undefined,
): { id: string; reported: Record<string, number | undefined> } | undefined =>
  session && { id: session.id, reported: { ...session.reported } };

/** Asks for a plan and saves whatever comes, also when the call fails or is cancelled halfway. */
export async function draftPlan(
  agents: Agents,
  request: string,
  context: readonly ContextBlock[],
  options: CallOptions & { session?: Session; history?: string },
): Promise<PlanOutcome> {
  const agent = agents.get(options.agent);
  const missing = agents.whyMissing(agent);
  if (missing) throw new UserError(describeFailure(missing));
  const plan = Plan.create(
    agents.root,
    agents.masker.mask(request.trim() || (context[0]?.label ?? '')),
    agent.name,
    Boolean(agent.mock),
  );
  const brief = [options.history, withContext(request, context)].filter(Boolean).join('\n\n');
  writeNew(plan.path('brief.md'), agents.masker.mask(brief));
  const result = await call(
    agents,
    plan,
    'revision-1',
    asPlanPrompt(brief, options.explore),
    options,
    options.session,
  ).catch((error: unknown) => {
    plan.remove();
    throw error;
  });
  if (!result.answer.trim()) {
    // The log stays, since it may hold the cause.
    plan.discardFile();
    return { ...result, log: plan.path('revision-1.log') };
  }
  plan.addRevision(result.answer, { error: errorOf(result.failure), session: storable(result.session) });
  return { ...result, plan: plan.info, log: plan.path('revision-1.log') };
}

/** Sends the open comments, the user's own edits and a reply, if any. Nothing is marked as sent unless an answer comes. */
export async function revisePlan(
  agents: Agents,
  plan: Plan,
  reply: string,
  options: CallOptions,
): Promise<PlanOutcome> {
  const { record, body, text } = plan;
  const comments = openComments(plan);
  const original = bodyOf(plan.revision(record.revisions) ?? text);
  const edited = original.replaceAll('\r\n', '\n') !== body.replaceAll('\r\n', '\n');
  if (!comments.length && !edited && !reply.trim())
    throw new UserError('There is nothing to send yet. Comment on a line of the plan, or edit it.');
  const news = [
    edited && `${fenced('The plan as the person has edited it', body)}\n\nKeep their edits.`,
    comments.length && fenced('Comments on the plan', describeComments(comments)),
    reply.trim() && fenced("The person's reply", reply),
    'Write the whole plan again, taking this into account.',
  ].filter(Boolean);
  const retold = [
    readIfPresent(plan.path('brief.md')) ?? record.request,
    fenced('Your last answer', original),
    ...news,
  ];
  const name = `revision-${record.revisions + 1}`;
  const send = (parts: unknown[], session?: Session): Promise<ReadOnlyResult> =>
    call(agents, plan, name, asPlanPrompt(parts.join('\n\n'), options.explore), options, session);

  const session = options.agent === record.agent ? record.session : undefined;
  let result = await send(session ? news : retold, session);
  // A CLI forgets old sessions, and then only needs to be told the story again.
  if (
    session &&
    result.failure &&
    /session|conversation|thread|rollout/i.test(result.failure.message) &&
    !result.answer
  )
    result = await send(retold);
  const log = plan.path(`${name}.log`);
  if (result.failure) {
    if (result.answer) writeNew(plan.path(`${name}.partial.md`), result.answer);
    return { ...result, plan: plan.info, log };
  }
  // What the user typed, also during the call, stays to be compared with.
  writeNew(plan.path('before-revision.md'), plan.text);
  plan.addRevision(result.answer, {
    agent: options.agent,
    mock: Boolean(agents.get(options.agent).mock),
    error: undefined,
    session: storable(result.session),
  });
  updateComments(
    plan,
    comments.map(({ id }) => ({ id, delivered: true })),
  );
  return { ...result, plan: plan.info, log };
}

/** Has another agent review the plan. Its points become comments. */
export async function critiquePlan(
  agents: Agents,
  plan: Plan,
  options: CallOptions,
): Promise<PlanOutcome & { added: number }> {
  const lines = plan.text.split(/\r?\n/);
  const prompt = [
    `${CRITIQUE_LEAD} Change no file. Look for wrong assumptions, missing steps and risks.`,
    'Give each point as one line, "L<line number>: <the point>". If you have none, answer "No comments".',
    fenced('What was asked', readIfPresent(plan.path('brief.md')) ?? plan.record.request),
    fenced('The plan, with line numbers', lines.map((line, index) => `L${index + 1}: ${line}`).join('\n')),
  ].join('\n\n');
  const result = await call(agents, plan, 'critique', prompt, options);
  const author = agents.get(options.agent).mock && options.agent !== 'mock' ? `${options.agent} (mock)` : options.agent;
  const pieces = result.failure ? [''] : result.answer.split(/^[ \t>*-]{0,8}L(\d{1,6})(?:-L?\d{1,6})?\*{0,2}:\*{0,2}/m);
  const points = pieces.flatMap((piece, index) =>
    index % 2
      ? [{ line: Math.max(0, Math.min(Number(piece), lines.length) - 1), text: pieces[index + 1]?.trim() ?? '' }]
      : [],
  );
  // A review that ignored the format is still a review.
  if (!points.length && pieces[0]?.trim() && !/^\W*no comments\W*$/i.test(pieces[0]))
    points.push({
      line: Math.max(
        0,
        lines.findIndex((line) => line.startsWith('#')),
      ),
      text: pieces[0].trim(),
    });
  addComments(
    plan,
    points.map((point) => ({ ...point, quote: lines[point.line] ?? '', author })),
  );
  return { ...result, plan: plan.info, log: plan.path('critique.log'), added: points.length };
}
