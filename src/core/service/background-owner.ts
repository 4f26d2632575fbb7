import { createBirpc } from 'birpc';
import { failedLaunch, type Launch, type Launcher } from './background';
import type { Client } from './client';
import { resume, start } from './runs';

/** The whole life of a background process. Its parent is asked what needs asking, and let go once the run has started. */
export async function ownInBackground(stop: AbortSignal): Promise<void> {
  const parent = createBirpc<Launcher, object>(
    {},
    {
      post: (message) => process.connected && process.send?.(message),
      on: (listener) => process.on('message', listener),
      eventNames: ['onNote', 'onWarnings', 'launched'],
      timeout: -1,
    },
  );
  let hasLaunched = false;
  const report = (launch: Launch): void => {
    if (!hasLaunched) void parent.launched(launch);
    hasLaunched = true;
  };
  const orphaned = new AbortController();
  process.on('disconnect', () => {
    if (!hasLaunched) orphaned.abort();
    parent.$close();
  });

  const { job, asksConsent, asksToResume } = await parent.job();
  const agreed = new Set<string>();
  const askConsent: Client['askConsent'] = async (consent) => {
    if (agreed.has(consent.digest)) return 'run';
    // There is nobody to ask any more, so it starts only the programs that were agreed to.
    if (hasLaunched) return 'cancel';
    const answer = await parent.askConsent(consent);
    if (answer !== 'cancel') agreed.add(answer === 'run' ? consent.digest : consent.digestWithoutBilling);
    return answer;
  };
  const client: Client = {
    signal: AbortSignal.any([stop, orphaned.signal]),
    isBackground: true,
    isAttending: () => true,
    askConsent: asksConsent ? askConsent : undefined,
    askToResume: asksToResume ? parent.askToResume : undefined,
    onNote: (message) => hasLaunched || void parent.onNote(message),
    onWarnings: (problems) => hasLaunched || void parent.onWarnings(problems),
    onStart: (run) => report({ kind: 'elsewhere', run }),
  };
  const outcome =
    'key' in job ? resume(job.ref, job.key, job.options, client) : start(job.ref, job.request, job.options, client);
  report(await outcome.catch(failedLaunch));
}
