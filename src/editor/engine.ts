import { Worker } from 'node:worker_threads';
import { type BirpcReturn, createBirpc } from 'birpc';
import * as vscode from 'vscode';
import type { AgentEvent } from '../core/agents/types';
import type { RunEvent } from '../core/records/events';
import type { RunState } from '../core/records/state';
import type { HostApi, JobId, RunRef, WorkerApi } from '../protocol/worker';
import { EditorModels } from './editor-models';
import { reviseOpenPlan } from './plan/buffer';
import { askConsent, askToResume } from './questions';

export type Remote = BirpcReturn<WorkerApi, HostApi>;

export interface JobListener {
  onRunStarted?(run: RunRef): void;
  onAgentEvents?(events: AgentEvent[]): void;
  token?: vscode.CancellationToken;
}

/** The editor waits about five seconds for an extension to stop. */
const SHUTDOWN_MILLISECONDS = 4000;

/** The extension host's end of the worker thread, which starts on first need and again after a crash. */
export class Engine {
  private readonly runChanges = new vscode.EventEmitter<{ run: RunRef; events: RunEvent[]; state?: RunState }>();
  private readonly projectChanges = new vscode.EventEmitter<string>();
  private readonly starts = new vscode.EventEmitter<void>();
  private readonly crashes = new vscode.EventEmitter<void>();
  readonly onRunChanged = this.runChanges.event;
  readonly onProjectChanged = this.projectChanges.event;
  /** A job of this window has started a run, or gone on with one. */
  readonly onRunStarted = this.starts.event;
  readonly onCrash = this.crashes.event;
  closing = false;

  private connection: { thread: Worker; remote: Remote } | undefined;
  private readonly jobs = new Map<JobId, { listener: JobListener; done: Promise<unknown> }>();
  private jobCount = 0;

  constructor(
    private readonly context: vscode.ExtensionContext,
    readonly log: vscode.LogOutputChannel,
  ) {}

  get worker(): Remote {
    this.connection ??= this.connect();
    return this.connection.remote;
  }

  async job<T>(listener: JobListener, start: (job: JobId) => Promise<T>): Promise<T> {
    const job = ++this.jobCount;
    const done = start(job);
    this.jobs.set(job, { listener, done });
    const cancellation = listener.token?.onCancellationRequested(
      () => void this.worker.cancel(job, 'ui_stop_requested'),
    );
    try {
      return await done;
    } finally {
      cancellation?.dispose();
      this.jobs.delete(job);
    }
  }

  /** Lets runs record their end. Whatever is left when the thread goes, the watchdog ends. */
  async close(): Promise<void> {
    this.closing = true;
    if (!this.connection) return;
    for (const job of this.jobs.keys()) void this.worker.cancel(job, 'external_cancellation');
    const finished = Promise.allSettled([...this.jobs.values()].map(({ done }) => done));
    await Promise.race([finished, new Promise((resolve) => setTimeout(resolve, SHUTDOWN_MILLISECONDS).unref())]);
    await this.connection?.thread.terminate();
  }

  private connect(): { thread: Worker; remote: Remote } {
    const thread = new Worker(this.context.asAbsolutePath('dist/worker.js'), { name: 'Crewdeck' });
    const models = new EditorModels((job, text) => void remote.modelText(job, text));
    const host: HostApi = {
      askConsent: (root, consent) => askConsent(this.context.workspaceState, root, consent),
      askToResume,
      revisePlan: reviseOpenPlan,
      runStarted: (job, run) => {
        this.starts.fire();
        this.jobs.get(job)?.listener.onRunStarted?.(run);
      },
      agentEvents: (job, events) => this.jobs.get(job)?.listener.onAgentEvents?.(events),
      runChanged: (run, events, state) => this.runChanges.fire({ run, events, state }),
      projectChanged: (root) => this.projectChanges.fire(root),
      askModel: (job, request) => models.ask(job, request),
      cancelModel: (job) => models.cancel(job),
    };
    const remote: Remote = createBirpc<WorkerApi, HostApi>(host, {
      post: (message) => thread.postMessage(message),
      on: (listener) => thread.on('message', listener),
      eventNames: ['cancel', 'modelText', 'unfollow', 'watch'],
      timeout: -1,
    });
    thread.on('error', (error) => this.log.error(error));
    thread.on('exit', () => {
      this.connection = undefined;
      remote.$rejectPendingCalls(({ reject }) =>
        reject(
          this.closing
            ? new vscode.CancellationError()
            : new Error(
                "Crewdeck's worker stopped unexpectedly. Its agents were ended, and finished stages are kept: resume the run to go on.",
              ),
        ),
      );
      if (!this.closing) this.crashes.fire();
    });
    return { thread, remote };
  }
}
