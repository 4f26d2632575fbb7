import type { Client, RunOutcome } from '../core/service/client';
import { stop } from '../core/service/control';
import { InvalidFile } from '../core/service/model';
import { answerPermission } from '../core/service/permissions';
import { consentedProject } from '../core/service/plan-calls';
import { answer, previewStart, resume, start } from '../core/service/runs';
import { takeTurn } from '../core/service/turns';
import type { JobId, ProjectRef, RunEnd, RunsApi } from '../protocol/worker';
import { asJob, type Host } from './jobs';

export function runsApi(host: Host): RunsApi {
  function asRunJob(job: JobId, { root }: ProjectRef, work: (client: Client) => Promise<RunOutcome>): Promise<RunEnd> {
    return asJob(job, async (signal) => {
      try {
        const outcome = await work({
          signal,
          askConsent: (consent) => host.askConsent(root, consent),
          askToResume: host.askToResume,
          isAttending: () => true,
          showsPermissions: true,
          onStart: (run) => void host.runStarted(job, run),
        });
        return 'state' in outcome ? { kind: outcome.kind, run: outcome.run, status: outcome.state.status } : outcome;
      } catch (error) {
        if (error instanceof InvalidFile) return { kind: 'invalid', problems: error.problems };
        throw error;
      }
    });
  }

  return {
    start: (job, project, request, options) =>
      asRunJob(job, project, (client) => start(project, request, options, client)),
    resume: (job, project, key, options) => asRunJob(job, project, (client) => resume(project, key, options, client)),
    answer: (job, project, key, gate, reply) =>
      asRunJob(job, project, (client) => answer(project, key, gate, reply, client)),
    ask: (job, ref, turn) =>
      asRunJob(job, ref, async (client) => {
        const project = await consentedProject(ref, turn.agent, 'edit', client);
        const request = { ...turn, context: [], plan: false, explore: true };
        const run = project && (await takeTurn(project, request, { ...client, onEvent: () => undefined })).run;
        return run ? { kind: 'ran', run: run.ref, state: run.state } : { kind: 'called off' };
      }),
    async previewStart(project, request) {
      try {
        return await previewStart(project, request);
      } catch {
        // The lenses then say nothing of reuse; a real run reports the cause.
        return undefined;
      }
    },
    answerPermission,
    stop: async (run) => void (await stop(run)),
  };
}
