import { existsSync } from 'node:fs';
import * as path from 'node:path';
import pLimit, { type LimitFunction } from 'p-limit';
import { describeError } from '../../errors';
import { wait } from '../../wait';
import type { Graph } from '../../workflow/graph';
import { detach, moveHead } from '../../workspace/branch';
import { type Checkout, checkoutsIn, updateNote } from '../../workspace/checkout-note';
import { removeCheckout } from '../../workspace/checkout-work';
import { type Checkpoint, Checkpoints } from '../../workspace/checkpoints';
import { copyIgnoredWork } from '../../workspace/ignored-work';
import { makeCheckout, TICK_SECONDS } from '../../workspace/new-checkout';
import { ProjectFolder } from '../../workspace/project-folder';
import { Store } from '../../workspace/store';
import { becomeLike } from '../../workspace/transfer';
import { MergeConflict, type Run, StageFailure, type Work } from '../context';
import { setUp } from '../setup';
import { mergeStage } from './merge';
import type { OpenBranch } from './open';
import { mayEdit, overlapTest } from './overlap';

/** Where the config sets no limit. */
const MOST_CHECKOUTS = 8;
const NOBODY_ELSE = { saves: () => [], ranSince: () => false };

/**
 * On a branch, editing stages that run at once get a checkout each, from a pool, and are merged into the run's own
 * as they end. A stage that has nothing beside it works in the run's own, where the branch is checked out.
 */
export class StageCheckouts {
  private readonly idle: Checkout[];
  private readonly names = new Set<string>();
  private readonly inPool: LimitFunction;
  private readonly inOwn = pLimit(1);
  private readonly mayOverlap: ReturnType<typeof overlapTest>;

  constructor(
    private readonly run: Run,
    readonly branch: OpenBranch,
    graph: Graph,
  ) {
    this.idle = checkoutsIn(path.dirname(branch.top)).filter(({ top }) => top !== branch.top);
    for (const { top } of this.idle) this.names.add(top);
    this.inPool = pLimit(run.project.config.settings.max_concurrent_nodes ?? MOST_CHECKOUTS);
    this.mayOverlap = overlapTest(graph, run.project);
  }

  /** Throws `MergeConflict` where the stage's work does not fit what others did meanwhile. */
  during<T>(work: Work, doStage: (work: Work) => Promise<T>): Promise<T> {
    const { stage, run } = work;
    if (!mayEdit(stage, run.project)) return doStage(work);
    if (!this.mayOverlap(run.journal.run, stage.id)) return this.inOwn(() => doStage(work));
    return this.inPool(async () => {
      work.signal.throwIfAborted();
      const checkout = await this.take(stage.id);
      try {
        return await this.withCheckpoints(checkout, (checkpoints) => this.workIn(checkout, checkpoints, work, doStage));
      } finally {
        // One whose work is not merged is left for the next start.
        if (!checkout.note.unmerged) this.idle.push(checkout);
      }
    });
  }

  /** Merges what the stages of a killed run had done. */
  async recover(): Promise<void> {
    for (const checkout of this.idle.filter(({ note }) => note.unmerged)) {
      if (this.isOnDisk(checkout))
        await this.withCheckpoints(checkout, (taken) => this.mergeUnfinished(checkout, taken));
      else this.run.journal.add({ event_type: 'work_set_aside', node_id: checkout.note.stage });
      updateNote(checkout, { unmerged: undefined });
    }
  }

  async removeAll(): Promise<void> {
    // One that cannot be removed is left for `cleanup`.
    for (const { top, note } of this.idle.splice(0)) await removeCheckout(top, note.top).catch(() => undefined);
  }

  private isOnDisk({ top }: Checkout): boolean {
    return existsSync(path.join(top, '.git'));
  }

  /** A stage gets the one that it had before, where its agent's session is. */
  private async take(stage: string): Promise<Checkout> {
    const { branch, idle, run } = this;
    const [earlier] = idle.splice(
      idle.findIndex(({ note }) => note.stage === stage),
      1,
    );
    // Without `setUpAt`, a kill may have cut the making of it short.
    if (earlier && this.isOnDisk(earlier) && earlier.note.setUpAt) return earlier;
    if (earlier) await removeCheckout(earlier.top, branch.note.top);
    let number = 1;
    while (this.names.has(`${branch.top}.${number}`)) number++;
    const top = earlier?.top ?? `${branch.top}.${number}`;
    this.names.add(top);
    const { top: repository, root, run: key } = branch.note;
    const base = run.projectFolder.latest?.head ?? branch.base;
    const checkout: Checkout = { top, note: { top: repository, root, run: key, stage, base, status: 'running' } };
    await makeCheckout(checkout, branch.prefix);
    return checkout;
  }

  private async withCheckpoints<T>({ top }: Checkout, use: (checkpoints: Checkpoints) => Promise<T>): Promise<T> {
    const checkpoints = await Checkpoints.open(
      new Store(path.resolve(top, this.branch.prefix), this.run.journal.folder),
    );
    if (typeof checkpoints === 'string') throw new StageFailure(`It has no checkout, because ${checkpoints}.`);
    return use(checkpoints).finally(() => checkpoints.close());
  }

  /** Makes it like the run's own checkout as that is now. */
  private async refresh(checkout: Checkout, checkpoints: Checkpoints, work: Work): Promise<Checkpoint> {
    const { run, branch } = this;
    const { top, note } = checkout;
    const [own, now] = [run.projectFolder.latest, await checkpoints.take()];
    const since = Math.max(branch.note.setUpAt ?? 0, note.setUpAt ?? 0);
    if (own) {
      await becomeLike(checkpoints.store, now.tree, own.tree);
      // The last stage may have switched to a branch, which must not move along.
      await detach(top);
      if (now.head !== own.head || now.staged) await moveHead(top, own.head);
    }
    const log = path.join(work.folder, 'workspace-setup', 'setup.log');
    const { signal, stage } = work;
    await setUp(run, checkout, { commands: run.setup, cwd: checkpoints.store.root, log, signal, stage: stage.id });
    await copyIgnoredWork(branch.top, top, since);
    const start = await checkpoints.take();
    updateNote(checkout, {
      stage: stage.id,
      base: start.head,
      status: 'running',
      setUpAt: Date.now(),
      unmerged: start,
    });
    await wait(TICK_SECONDS);
    return start;
  }

  private async workIn<T>(
    checkout: Checkout,
    checkpoints: Checkpoints,
    work: Work,
    doStage: (work: Work) => Promise<T>,
  ): Promise<T> {
    const start = await this.refresh(checkout, checkpoints, work);
    const projectFolder = new ProjectFolder(checkpoints.store.root, checkpoints, NOBODY_ELSE);
    projectFolder.record(start, []);
    const result = await doStage({ ...work, run: { ...work.run, projectFolder }, tree: start.tree }).catch(
      async (error: unknown) => {
        await this.mergeUnfinished(checkout, checkpoints);
        throw error;
      },
    );
    await this.merge(checkout, checkpoints);
    return result;
  }

  private merge(checkout: Checkout, checkpoints: Checkpoints): Promise<void> {
    return this.inOwn(() => mergeStage(this.run, this.branch, checkout, checkpoints));
  }

  /** The edits of a stage that failed or was cut off stay, as they would in the project, for its diff and its retry. */
  private async mergeUnfinished(checkout: Checkout, checkpoints: Checkpoints): Promise<void> {
    await this.merge(checkout, checkpoints).catch((error: unknown) => {
      const lead = error instanceof MergeConflict ? '' : 'Its work could not be merged. ';
      this.run.journal.note('warning', 'not_merged', lead + describeError(error), checkout.note.stage);
    });
  }
}
