import { parentPort } from 'node:worker_threads';
import { createBirpc } from 'birpc';
import { failureFrom, UserError } from '../core/errors';
import * as branches from '../core/service/branches';
import * as changes from '../core/service/changes';
import * as history from '../core/service/history';
import * as language from '../core/service/language';
import * as plans from '../core/service/plans';
import * as prompts from '../core/service/prompts';
import * as setup from '../core/service/setup';
import type { HostApi, JobId, WorkerApi, WorkerErrorCause } from '../protocol/worker';
import { cancel } from './jobs';
import { planCallsApi } from './plans';
import { recordsApi } from './records';
import { runsApi } from './runs';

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
  ...branches,
  ...changes,
  ...history,
  ...language,
  ...plans,
  ...prompts,
  ...setup,
  ...runsApi(host),
  ...recordsApi(host),
  ...planCallsApi(host),
  layOut: async (nodes) => (await import('./layout')).layOut(nodes),
  cancel,
  modelText: (job, text) => modelListeners.get(job)?.(text),
};

for (const [name, call] of Object.entries<(...args: unknown[]) => unknown>(Object(api))) {
  Reflect.set(functions, name, async (...args: unknown[]) => {
    try {
      return await call(...args);
    } catch (error) {
      const { code, message } = failureFrom(error);
      const stack = error instanceof Error && !(error instanceof UserError) ? error.stack : undefined;
      throw new Error(message, { cause: { code, stack } satisfies WorkerErrorCause });
    }
  });
}

setup.connectEditorModel(async (request, onText, signal) => {
  const job = ++modelJobs;
  modelListeners.set(job, onText);
  signal.addEventListener('abort', () => void host.cancelModel(job));
  try {
    await host.askModel(job, request);
  } finally {
    modelListeners.delete(job);
  }
});
