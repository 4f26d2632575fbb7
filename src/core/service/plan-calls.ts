import { type Consent, consentFor } from '../agents/consent';
import { openProject, type Project, type ProjectRef } from '../agents/open-project';
import type { Failure } from '../failure';
import { type ContextSource, gatherContext } from '../plan/context';
import { type CallOptions, critiquePlan, draftPlan, type PlanOutcome, revisePlan } from '../plan/draft';
import { Plan, type PlanInfo } from '../plan/store';
import { type Client, withConsent } from './client';

export type PlanCall = { agent: string; explore: boolean; effort?: string } & (
  | { kind: 'draft'; request: string; sources: ContextSource[] }
  | { kind: 'revise'; file: string; reply: string }
  | { kind: 'critique'; file: string }
  /** The same request and context, put to another agent. */
  | { kind: 'replan'; file: string }
);

export interface PlanEnd {
  plan?: PlanInfo;
  failure?: Failure;
  cancelled: boolean;
  log?: string;
  masked: string[];
  discarded: string[];
  meanwhile: { paths: string[]; patch: string };
  /** Nothing is known to account for those changes, and only a copy held the agent back. */
  unexplained?: boolean;
  commentsAdded?: number;
  keptEdits?: boolean;
}

const CALLED_OFF: PlanEnd = { cancelled: true, masked: [], discarded: [], meanwhile: { paths: [], patch: '' } };

/** The project, once the user has agreed to what it would start for that agent. */
export function consentedProject(
  ref: ProjectRef,
  agent: string,
  access: 'read-only' | 'edit',
  client: Pick<Client, 'askConsent'>,
): Promise<Project | undefined> {
  // A built-in agent that only reads is the user's own program. What the repository configures, or what bills them, is shown first.
  const consentOf = (project: Project): Consent | undefined => {
    const consent = consentFor(project, [agent]);
    return access === 'read-only' && project.agents.get(agent).builtIn && !consent?.billing.length
      ? undefined
      : consent;
  };
  return withConsent(client, openProject(ref), () => openProject(ref), consentOf);
}

async function carryOut(
  project: Project,
  call: PlanCall,
  options: CallOptions,
): Promise<PlanOutcome & { masked?: string[]; added?: number }> {
  if (call.kind === 'draft') {
    const { blocks, masked } = await gatherContext(project, call.sources, options.signal);
    return { ...(await draftPlan(project, call.request, blocks, options)), masked };
  }
  const plan = new Plan(project.root, call.file);
  if (call.kind === 'revise') return revisePlan(project, plan, call.reply, options);
  if (call.kind === 'critique') return critiquePlan(project, plan, options);
  const [{ request, mcp = [] }, { brief, attachments }] = [plan.record, plan];
  const context = brief.trim() === request ? [] : [{ label: 'The request in full, with its context', text: brief }];
  const extras = await gatherContext(project, [
    ...attachments.map((file) => ({ kind: 'file', file, attach: true }) as const),
    ...mcp.map((name) => ({ kind: 'mcp', name }) as const),
  ]);
  return draftPlan(project, request, [...context, ...extras.blocks], options);
}

export async function callPlanner(
  ref: ProjectRef,
  call: PlanCall,
  client: Pick<Client, 'signal' | 'askConsent'> & Pick<CallOptions, 'onEvent' | 'reviseInEditor'>,
): Promise<PlanEnd> {
  const project = await consentedProject(ref, call.agent, 'read-only', client);
  if (!project) return CALLED_OFF;
  const { agent, explore, effort } = call;
  const { signal, onEvent, reviseInEditor } = client;
  try {
    const outcome = await carryOut(project, call, { agent, explore, effort, signal, onEvent, reviseInEditor });
    const { plan, log, masked = [], discarded, meanwhile, added: commentsAdded, keptEdits } = outcome;
    // Someone in an editor goes on working while they wait, so here that is no failure.
    const unexplained = outcome.failure?.code === 'project_changed';
    const failure = unexplained ? undefined : outcome.failure;
    const cancelled = signal.aborted && failure !== undefined;
    return { plan, failure, cancelled, log, masked, discarded, meanwhile, unexplained, commentsAdded, keptEdits };
  } catch (error) {
    if (signal.aborted && error === signal.reason) return CALLED_OFF;
    throw error;
  }
}
