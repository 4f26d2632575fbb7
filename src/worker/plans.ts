import { existsSync } from 'node:fs';
import * as path from 'node:path';
import { consentFor } from '../core/agents/consent';
import { describeFailure } from '../core/agents/failure';
import { openAgents } from '../core/agents/open';
import type { Agents } from '../core/agents/registry';
import type { AgentEvent } from '../core/agents/types';
import { readIfPresent } from '../core/files';
import { addComments, openComments, removeComment, updateComments } from '../core/plan/comments';
import { gatherContext } from '../core/plan/context';
import { type CallOptions, critiquePlan, draftPlan, type PlanOutcome, revisePlan } from '../core/plan/draft';
import { checkAgainstPlan, implementationWorkflow, planToWorkflow } from '../core/plan/implement';
import { Plan, type PlanInfo } from '../core/plan/store';
import { loadUserCommands, renderUserCommand } from '../core/plan/user-commands';
import { plannedFiles } from '../core/plan-format/outline';
import { asPlanPrompt, withContext } from '../core/plan-format/prompt';
import type { JobId, PlanCall, PlanEnd, PlanRef, PlansApi, ProjectRef } from '../protocol/worker';
import { asJob, type Host, withConsent } from './jobs';

const BATCH_MILLISECONDS = 30;
/** The stream is a glimpse; the saved plan is whole. */
const MOST_STREAMED_CHARS = 500_000;
const MOST_LISTED = 200;

const planOf = ({ root, file }: PlanRef): Plan => new Plan(root, file);
const agentsOf = ({ root, preferences }: ProjectRef): Agents => openAgents(root, preferences);

function infoOf(plan: Plan): PlanInfo[] {
  try {
    return [plan.info];
  } catch {
    // One unreadable plan must not hide the others.
    return [];
  }
}

export function plansApi(host: Host): PlansApi {
  function call(
    job: JobId,
    project: ProjectRef,
    given: PlanCall,
    work: (agents: Agents, options: CallOptions) => Promise<PlanOutcome & { masked?: string[]; added?: number }>,
  ): Promise<PlanEnd> {
    return asJob(job, async (signal) => {
      // A built-in agent is the user's own program. What the repository configures, or what bills them, is shown first.
      const agents = await withConsent(
        host,
        project.root,
        () => agentsOf(project),
        (loaded) => {
          const consent = consentFor(loaded, [given.agent]);
          return loaded.get(given.agent).builtIn && !consent?.billing.length ? undefined : consent;
        },
      );
      if (!agents) return { cancelled: true, masked: [], discarded: [], meanwhile: { paths: [], patch: '' } };
      let [batch, streamed]: [AgentEvent[], number] = [[], 0];
      const flush = (): void => {
        if (batch.length) void host.agentEvents(job, batch);
        batch = [];
      };
      const timer = setInterval(flush, BATCH_MILLISECONDS);
      const onEvent = (event: AgentEvent): void => {
        if (streamed < MOST_STREAMED_CHARS) batch.push(event);
        streamed += 'text' in event ? event.text.length : 0;
      };
      const {
        plan,
        failure,
        log,
        masked = [],
        discarded,
        meanwhile,
        added,
      } = await work(agents, { ...given, signal, onEvent }).finally(() => clearInterval(timer));
      flush();
      return {
        plan,
        error: failure && describeFailure(failure),
        cancelled: signal.aborted,
        log,
        masked,
        discarded,
        meanwhile,
        commentsAdded: added,
      };
    });
  }

  return {
    describeContext: async (project, sources) =>
      (await gatherContext(agentsOf(project), sources)).blocks.map(({ label, bytes, masked }) => ({
        label,
        bytes,
        masked,
      })),
    contextText: async (project, sources) => withContext('', (await gatherContext(agentsOf(project), sources)).blocks),
    planPrompt: async (project, request, sources, explore) =>
      asPlanPrompt(withContext(request, (await gatherContext(agentsOf(project), sources)).blocks), explore),
    captureCommand: (job, project, command) =>
      asJob(job, async (signal) => {
        const { blocks } = await gatherContext(agentsOf(project), [{ kind: 'command', command }], signal);
        return { kind: 'text', label: blocks[0]?.label ?? command, text: blocks[0]?.text ?? '' };
      }),
    draftPlan: (job, project, request, sources, given) =>
      call(job, project, given, async (agents, options) => {
        const { blocks, masked } = await gatherContext(agents, sources, options.signal);
        return { ...(await draftPlan(agents, request, blocks, options)), masked };
      }),
    revisePlan: (job, project, file, reply, given) =>
      call(job, project, given, (agents, options) => revisePlan(agents, planOf({ ...project, file }), reply, options)),
    critiquePlan: (job, project, file, given) =>
      call(job, project, given, (agents, options) => critiquePlan(agents, planOf({ ...project, file }), options)),
    replan: (job, project, file, given) =>
      call(job, project, given, (agents, options) => {
        const plan = planOf({ ...project, file });
        const { request } = plan.record;
        const { brief } = plan;
        return draftPlan(
          agents,
          request,
          brief.trim() === request ? [] : [{ label: 'The request in full, with its context', text: brief }],
          options,
        );
      }),
    listPlans: (root) => Plan.list(root).slice(0, MOST_LISTED).flatMap(infoOf),
    viewPlan: (ref, text) => ({
      info: planOf(ref).info,
      comments: openComments(planOf(ref), text),
      files: plannedFiles(text, ref.root).map((file) => ({
        ...file,
        exists: file.path.includes('*') ? undefined : existsSync(path.join(ref.root, file.path)),
      })),
    }),
    addComment: (ref, comment) => addComments(planOf(ref), [comment]),
    updateComments: (ref, updates) => updateComments(planOf(ref), updates),
    removeComment: (ref, id) => removeComment(planOf(ref), id),
    approvePlan: (ref) => planOf(ref).approve(),
    removePlan: (ref) => planOf(ref).remove(),
    textBeforeRevision: (ref) => readIfPresent(planOf(ref).path('before-revision.md')),
    planSession: (ref) => ({ agent: planOf(ref).record.agent, sessionId: planOf(ref).record.session?.id }),
    implementationWorkflow: (ref, agent) => implementationWorkflow(planOf(ref), agent),
    recordImplementation: (ref, run) => planOf(ref).update({ run }),
    checkAgainstPlan: (ref) => checkAgainstPlan(planOf(ref)),
    planToWorkflow: (ref, agent) => planToWorkflow(planOf(ref), agent),
    userCommands: (root) => loadUserCommands(root, []),
    renderUserCommand,
  };
}
