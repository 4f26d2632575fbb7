import { ranSince } from '../records/history';
import { type Lock, tryLockFolder } from '../records/lock';
import { RunRecord } from '../records/record';
import { wait } from '../wait';
import type { Stage } from '../workflow/graph';
import { mayEdit } from './branch/overlap';
import type { Run } from './context';

const POLL_SECONDS = 0.1;

/**
 * One run edits a folder at a time. It has the folder from its first editing stage until it ends or pauses,
 * so that no other's edits come between its stages.
 */
export class EditingTurn {
  private lock: Lock | undefined;
  private hasWaited = false;
  private trying: Promise<string | undefined> | undefined;

  /** `since` is when the run last looked at the folder. */
  constructor(
    private readonly run: Run,
    private readonly since: number,
  ) {}

  /** Returns once the stage may start. */
  async waitFor(stage: Stage, signal: AbortSignal): Promise<void> {
    if (this.run.journal.run.branch !== undefined || stage.mode === 'foreach' || !mayEdit(stage, this.run.project))
      return;
    for (let told: string | undefined; ; await wait(POLL_SECONDS, signal)) {
      signal.throwIfAborted();
      this.trying ??= this.take();
      const holder = await this.trying;
      if (holder === undefined) return;
      if (holder !== told) this.tell(stage, holder);
      told = holder;
    }
  }

  end(): void {
    this.lock?.release();
  }

  /** Gives the key of the run that has the folder instead. */
  private async take(): Promise<string | undefined> {
    const { journal, projectFolder } = this.run;
    const { root, key } = journal.folder;
    const taken = await tryLockFolder(journal.folder);
    if ('heldBy' in taken) {
      [this.trying, this.hasWaited] = [undefined, true];
      return taken.heldBy;
    }
    this.lock = taken;
    // What another run has changed must not pass for this one's work.
    if (this.hasWaited || ranSince(root, this.since, key)) await projectFolder.checkpoint();
    return undefined;
  }

  private tell(stage: Stage, holder: string): void {
    const { journal } = this.run;
    const header = holder ? RunRecord.open(journal.folder.root, holder)?.header : undefined;
    const who = header ? `run ${header.id} ('${header.name ?? header.workflow}')` : "another project's run";
    const message = `Waiting for ${who}, which is editing this folder. A run with --branch would not wait.`;
    journal.note('info', 'waiting_for_folder', message, stage.id);
  }
}
