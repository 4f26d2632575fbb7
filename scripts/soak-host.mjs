// Stands in for the extension host in the soak: it runs a workflow in the real worker, as the editor does.
// SIGHUP closes it as a window reload does. SIGUSR2 crashes the worker, and this process then lives on until it is disconnected.
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import { createBirpc } from 'birpc';

const thread = new Worker(fileURLToPath(new URL('../dist/worker.js', import.meta.url)));
const worker = createBirpc(
  { askConsent: () => 'run', askToResume: () => true, runStarted: () => undefined },
  { post: (message) => thread.postMessage(message), on: (listener) => thread.on('message', listener), timeout: -1 },
);
process.on('SIGHUP', () => worker.cancel(1, 'external_cancellation'));
process.on('SIGUSR2', () => thread.terminate().then(() => process.send('crashed')));
process.on('disconnect', () => process.exit());
process.send('started');

const end = await worker.start(1, { root: process.cwd() }, { workflow: process.argv[2] }, {});
process.exit(end.status === 'failed' ? 1 : 0);
