import { parentPort } from 'node:worker_threads';
import { createBirpc } from 'birpc';
import { connectEditorModel } from '../core/agents/adapters/editor-model';
import { describeError, UserError } from '../core/errors';
import type { HostApi, JobId, WorkerApi } from '../protocol/worker';
import { cancel } from './jobs';
import { languageApi } from './language';
import { plansApi } from './plans';
import { recordsApi } from './records';
import { runsApi } from './runs';
import { setupApi } from './setup';

const modelListeners = new Map<JobId, (text: string) => void>();
let modelJobs = 0;

const functions = {};
const host = createBirpc<HostApi, object>(functions, {
  post: (message) => parentPort?.postMessage(message),
  on: (listener) => parentPort?.on('message', listener),
  eventNames: ['runChanged', 'runStarted', 'projectChanged', 'agentEvents', 'cancelModel'],
  // A run, or a question to the user, takes as long as it takes.
  timeout: -1,
});

const api: WorkerApi = {
  ...languageApi,
  ...runsApi(host),
  ...recordsApi(host),
  ...plansApi(host),
  ...setupApi,
  cancel,
  modelText: (job, text) => modelListeners.get(job)?.(text),
};

// Only an error's message crosses between threads, so the advice is added to it on this side.
for (const [name, call] of Object.entries<(...args: unknown[]) => unknown>(Object(api))) {
  Reflect.set(functions, name, async (...args: unknown[]) => {
    try {
      return await call(...args);
    } catch (error) {
      throw new Error(describeError(error), {
        cause: error instanceof Error && !(error instanceof UserError) ? error.stack : undefined,
      });
    }
  });
}

connectEditorModel(async (request, onText, signal) => {
  const job = ++modelJobs;
  modelListeners.set(job, onText);
  signal.addEventListener('abort', () => void host.cancelModel(job));
  try {
    await host.askModel(job, request);
  } finally {
    modelListeners.delete(job);
  }
});
