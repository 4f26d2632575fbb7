import type { Client, LiveRun, ResumeQuestion } from '../core/service/client';
import { type RunRef, waitingGates } from '../core/service/model';
import { listSome } from '../core/text';
import { isOwnOutput } from './own-output';
import { printProblems } from './problems';
import { Progress } from './progress';
import type { Question } from './terminal';

/** A run as a terminal takes part in it: its progress, and the questions that it asks there, one at a time. */
export class TerminalClient implements Client {
  readonly onWarnings = printProblems;
  readonly isOwnOutput: Client['isOwnOutput'];
  readonly askToResume: Client['askToResume'];
  readonly showsPermissions: boolean;
  private readonly progress: Progress;
  private readonly asked = new Set<string>();
  private asking = Promise.resolve();
  private openQuestions = 0;
  private shownRun: string | undefined;

  /** `ask` is absent where there is nobody to ask. */
  constructor(
    root: string,
    readonly signal: AbortSignal,
    private readonly ask: Question | undefined,
    live: boolean,
  ) {
    this.progress = new Progress(live);
    this.isOwnOutput = isOwnOutput(root);
    this.showsPermissions = ask !== undefined;
    this.askToResume =
      ask &&
      (async ({ runId, changed, stages }: ResumeQuestion) => {
        const reply = await ask(
          `Run ${runId} did not finish, and since then ${listSome(changed, 3)} changed.\nKeep its finished stages (${listSome(stages)}) all the same? [y/N] `,
          signal,
        );
        return reply === undefined ? undefined : /^y/i.test(reply);
      });
  }

  readonly onNote = (message: string): void => this.progress.say(message);

  readonly isAttending = (): boolean => this.openQuestions > 0;

  readonly onStart = (run: RunRef, live: LiveRun): void => {
    if (this.shownRun !== run.key) this.progress.say(`Run ID: ${live.state.id}`);
    this.shownRun = run.key;
    this.progress.follow(live);
    for (const { id, attempt } of waitingGates(live.state)) this.askAt(run, id, attempt);
    live.listen((event) => {
      if (event.event_type === 'gate_opened') this.askAt(run, event.node_id, live.stage(event.node_id)?.attempt);
      if (event.event_type === 'permission_requested') this.askFor(run, event.id);
    });
  };

  /** A gate that was put off is not asked again, unless it opens anew. */
  askAt(run: RunRef, gate: string, attempt: number | undefined): void {
    this.enqueue(`${run.key} ${gate} ${attempt}`, async (ask) =>
      (await import('./gates')).askAtGate(run, gate, ask, this.signal),
    );
  }

  askFor(run: RunRef, permission: string): void {
    this.enqueue(`${run.key} ${permission}`, async (ask) =>
      (await import('./permissions')).askForPermission(run, permission, ask, this.signal),
    );
  }

  private enqueue(id: string, question: (ask: Question) => Promise<void>): void {
    const { ask, progress } = this;
    if (!ask || this.asked.has(id)) return;
    this.asked.add(id);
    this.openQuestions++;
    const put = (): Promise<void> => {
      progress.suspend(true);
      return question(ask).finally(() => progress.suspend(false));
    };
    this.asking = this.asking.then(put).finally(() => this.openQuestions--);
    // A failure is thrown where it is awaited, once the run has ended.
    this.asking.catch(() => undefined);
  }

  questionsOver(): Promise<void> {
    return this.asking;
  }

  close(): void {
    this.progress.stop();
  }
}
