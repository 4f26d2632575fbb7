import { consentFor } from '../core/agents/consent';
import { openAgents } from '../core/agents/open';
import { announceSaves } from '../core/records/saves';
import { changesOf } from '../core/run/changes/changes';
import { applyWorktree, undoChanges } from '../core/run/changes/undo';
import { consentForRun } from '../core/run/consent';
import { type RunHooks, runWorkflow } from '../core/run/engine';
import { answerGate, editOutput, requestStop } from '../core/run/intervene';
import { type Loaded, loadForRun } from '../core/run/load';
import { previewRun } from '../core/run/reuse/preview';
import { turnAsRun } from '../core/run/turn';
import { InvalidFile } from '../core/syntax/problems';
import type { JobId, RunEnd, RunsApi } from '../protocol/worker';
import { asJob, type Host, withConsent } from './jobs';
import { openRecord } from './records';

export function runsApi(host: Host): RunsApi {
  function start(job: JobId, consented: () => Promise<Loaded | undefined>, turn?: RunHooks['turn']): Promise<RunEnd> {
    return asJob(job, async (signal) => {
      try {
        const loaded = await consented();
        if (!loaded) return { kind: 'called off' };
        const outcome = await runWorkflow(loaded, {
          signal,
          turn,
          askToResume: host.askToResume,
          onStart: ({ root, key }) => void host.runStarted(job, { root, key }),
        });
        return outcome.kind === 'called off'
          ? outcome
          : {
              kind: outcome.kind,
              run: { root: outcome.folder.root, key: outcome.folder.key },
              status: outcome.state.status,
            };
      } catch (error) {
        if (error instanceof InvalidFile) return { kind: 'invalid', problems: error.problems };
        throw error;
      }
    });
  }

  return {
    run: (job, request) => start(job, () => withConsent(host, request.root, () => loadForRun(request), consentForRun)),
    ask(job, { root, preferences }, turn) {
      const load = (): Loaded => turnAsRun(openAgents(root, preferences), turn);
      return start(job, () => withConsent(host, root, load, ({ agents }) => consentFor(agents, [turn.agent])), {
        onEvent: () => undefined,
      });
    },
    async previewRun(request) {
      try {
        return await previewRun(loadForRun(request, { missingPrograms: 'ignore' }));
      } catch {
        // The lenses then say nothing of reuse; a real run reports the cause.
        return undefined;
      }
    },
    stop: (run) => requestStop(openRecord(run)),
    answerGate: (run, stage, approved, note, attempt) => answerGate(openRecord(run), stage, approved, note, attempt),
    editOutput: (run, stage, text) => editOutput(openRecord(run), stage, text),
    announceSaves,
    changes: (run, stage) => changesOf(openRecord(run), stage),
    undo: (run, request) => undoChanges(openRecord(run), request),
    applyWorktree: (run, stage, unsaved) => applyWorktree(openRecord(run), stage, unsaved),
  };
}
