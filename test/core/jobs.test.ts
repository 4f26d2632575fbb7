import assert from 'node:assert/strict';
import { asJob, cancel } from '../../src/worker/jobs';

describe("a worker's job", () => {
  it('says in words that it was stopped', async () => {
    const job = asJob(1, async (signal) => {
      cancel(1, 'ui_stop_requested');
      signal.throwIfAborted();
    });
    await assert.rejects(job, { message: 'It was stopped.', failureCode: 'cancelled' });
  });
});
