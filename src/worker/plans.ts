import type { AgentEvent } from '../core/service/model';
import { callPlanner } from '../core/service/plan-calls';
import { gatherContext, openProject } from '../core/service/prompts';
import type { PlanCallsApi } from '../protocol/worker';
import { asJob, type Host } from './jobs';

const BATCH_MILLISECONDS = 30;
/** The stream is a glimpse; the saved plan is whole. */
const MOST_STREAMED_CHARS = 500_000;

export function planCallsApi(host: Host): PlanCallsApi {
  return {
    callPlanner: (job, project, call) =>
      asJob(job, (signal) => {
        let [batch, streamed]: [AgentEvent[], number] = [[], 0];
        const flush = (): void => {
          if (batch.length) void host.agentEvents(job, batch);
          batch = [];
        };
        const timer = setInterval(flush, BATCH_MILLISECONDS);
        return callPlanner(project, call, {
          signal,
          askConsent: (consent) => host.askConsent(project.root, consent),
          reviseInEditor: (file, sent, revised) => host.revisePlan(file, sent, revised),
          onEvent(event) {
            if (streamed < MOST_STREAMED_CHARS) batch.push(event);
            streamed += 'text' in event ? event.text.length : 0;
          },
        }).finally(() => {
          clearInterval(timer);
          flush();
        });
      }),
    captureCommand: (job, project, command) =>
      asJob(job, async (signal) => {
        const { blocks } = await gatherContext(openProject(project), [{ kind: 'command', command }], signal);
        return { kind: 'text', label: blocks[0]?.label ?? command, text: blocks[0]?.text ?? '' };
      }),
  };
}
