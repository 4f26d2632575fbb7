import * as path from 'node:path';
import { createBirpc } from 'birpc';
import type { Consent } from '../agents/consent';
import type { ProjectRef } from '../agents/open-project';
import { failureFrom, UserError } from '../errors';
import type { Failure } from '../failure';
import { startDetached } from '../process/start';
import type { RunRequest } from '../records/request';
import { InvalidFile, type Problem } from '../syntax/problems';
import type { StartOptions } from './choose-run';
import type { Client, ConsentAnswer, ResumeQuestion, RunOutcome } from './client';
import { BACKGROUND_ARGUMENT } from './model';
import type { Resumption } from './order';

export type BackgroundJob = { ref: ProjectRef } & (
  | { request: RunRequest; options: StartOptions }
  | { key: string; options: Resumption }
);

export type Launch = RunOutcome | { kind: 'invalid'; problems: Problem[] } | { kind: 'failed'; failure: Failure };

/** What the background process may ask of its parent, until the run has started. */
export interface Launcher {
  job(): { job: BackgroundJob; asksConsent: boolean; asksToResume: boolean };
  askConsent(consent: Consent): Promise<ConsentAnswer>;
  askToResume(question: ResumeQuestion): Promise<boolean | undefined>;
  onNote(message: string): void;
  onWarnings(problems: Problem[]): void;
  launched(launch: Launch): void;
}

export function failedLaunch(error: unknown): Launch {
  return error instanceof InvalidFile
    ? { kind: 'invalid', problems: error.problems }
    : { kind: 'failed', failure: failureFrom(error) };
}

/** Gives the job to a process that outlives this one, with this one's environment. It returns once the run has started. */
export async function inBackground(job: BackgroundJob, client: Client): Promise<RunOutcome> {
  // In the editor, our own program is Electron.
  const env = { ...process.env, ELECTRON_RUN_AS_NODE: '1' };
  const child = startDetached(
    [process.execPath, path.join(__dirname, 'cli.js'), BACKGROUND_ARGUMENT],
    job.ref.root,
    env,
  );
  const launch = await new Promise<Launch>((launched) => {
    const launcher: Launcher = {
      job: () => ({ job, asksConsent: Boolean(client.askConsent), asksToResume: Boolean(client.askToResume) }),
      askConsent: async (consent) => (await client.askConsent?.(consent)) ?? 'run',
      askToResume: async (question) => client.askToResume?.(question),
      onNote: (message) => client.onNote?.(message),
      onWarnings: (problems) => client.onWarnings?.(problems),
      launched,
    };
    createBirpc<object, Launcher>(launcher, {
      post: (message) => child.connected && child.send(message),
      on: (listener) => child.on('message', listener),
    });
    // It then calls the run off, or cancels one that has just started, and reports as usual.
    client.signal.addEventListener('abort', () => child.connected && child.kill('SIGTERM'));
    void child.then(({ shortMessage }) =>
      launched(failedLaunch(new Error(`The background process ended before the run started. ${shortMessage ?? ''}`))),
    );
  });
  if (child.connected) child.disconnect();
  child.unref();
  if (launch.kind === 'invalid') throw new InvalidFile(launch.problems);
  if (launch.kind === 'failed' && client.signal.aborted) return { kind: 'called off' };
  if (launch.kind === 'failed') throw UserError.from(launch.failure);
  return launch;
}
