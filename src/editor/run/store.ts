import * as vscode from 'vscode';
import type { RunEvent } from '../../core/records/events';
import { reduce } from '../../core/records/reducer';
import type { RunState } from '../../core/records/state';
import type { RunRef } from '../../protocol/worker';
import type { Engine } from '../engine';

export interface FollowedRun extends RunRef {
  state: RunState;
}

export interface RunChange {
  run: FollowedRun;
  before: RunState | undefined;
  /** Undefined where the state was replaced whole. */
  events: RunEvent[] | undefined;
}

const MOST_FOLLOWED = 40;
const NEWEST_CHECKED = 10;

const idOf = ({ root, key }: RunRef): string => `${root}\0${key}`;

export function isSameRun(a: RunRef | undefined, b: RunRef): boolean {
  return a !== undefined && idOf(a) === idOf(b);
}

/** The state of the runs that some view shows. Every view reads it from here. */
export class RunStore implements vscode.Disposable {
  private readonly changes = new vscode.EventEmitter<RunChange>();
  private readonly listChanges = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changes.event;
  /** A run began or ended, or a plan came or went. */
  readonly onDidChangeList = this.listChanges.event;
  readonly roots = new Set<string>();
  /** Runs that a panel shows, which are never dropped to make room. */
  readonly pinned = new Set<{ run: RunRef | undefined; visible: boolean }>();
  private readonly runs = new Map<string, FollowedRun>();
  private readonly arriving = new Map<string, Promise<FollowedRun>>();
  private readonly latest = new Map<string, Promise<string | undefined>>();
  private readonly subscriptions: vscode.Disposable;

  constructor(private readonly engine: Engine) {
    this.subscriptions = vscode.Disposable.from(
      engine.onRunChanged(({ run, events, state }) =>
        this.update(run, (before) => state ?? reduce(before, events), state ? undefined : events),
      ),
      engine.onProjectChanged((root) => void this.rescan(root)),
      engine.onCrash(() => {
        for (const root of this.roots) void engine.worker.watch(root);
        for (const run of this.runs.values())
          void engine.worker.follow({ root: run.root, key: run.key }).then(
            (state) => this.update(run, () => state, undefined),
            () => undefined,
          );
      }),
    );
  }

  get all(): FollowedRun[] {
    return [...this.runs.values()];
  }

  /** From now on, runs that start in this project show up, also those from a terminal. */
  watch(root: string): void {
    if (this.roots.has(root)) return;
    this.roots.add(root);
    void this.engine.worker.watch(root);
    void this.followLive(root);
  }

  async get({ root, key }: RunRef): Promise<FollowedRun> {
    const id = idOf({ root, key });
    const known = this.runs.get(id) ?? this.arriving.get(id);
    if (known) return known;
    this.watch(root);
    const arriving = this.engine.worker.follow({ root, key }).then((state) => {
      const run = { root, key, state };
      this.runs.set(id, run);
      this.makeRoom();
      this.changes.fire({ run, before: undefined, events: undefined });
      return run;
    });
    this.arriving.set(id, arriving);
    return arriving.finally(() => this.arriving.delete(id));
  }

  async latestOf(
    root: string,
    { name, identity }: { name: string; identity: string },
  ): Promise<FollowedRun | undefined> {
    this.watch(root);
    const id = JSON.stringify([root, name, identity]);
    const finding =
      this.latest.get(id) ??
      this.engine.worker.runsOf(root, { name, identity }, NEWEST_CHECKED).then(
        ([header]) => header?.key,
        () => undefined,
      );
    this.latest.set(id, finding);
    const key = await finding;
    return key === undefined ? undefined : this.get({ root, key }).catch(() => undefined);
  }

  listChanged(): void {
    this.latest.clear();
    this.listChanges.fire();
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private update(ref: RunRef, next: (before: RunState) => RunState, events: RunEvent[] | undefined): void {
    const run = this.runs.get(idOf(ref));
    if (!run) return;
    const before = run.state;
    run.state = next(before);
    this.changes.fire({ run, before, events });
    if (before.status !== run.state.status) this.listChanged();
  }

  private async rescan(root: string): Promise<void> {
    await this.followLive(root);
    this.listChanged();
  }

  private async followLive(root: string): Promise<void> {
    try {
      const { runs } = await this.engine.worker.listRuns(root, NEWEST_CHECKED);
      await Promise.all(
        runs
          .filter(({ status }) => status === 'running' || status === 'paused')
          .map(({ key }) => this.get({ root, key })),
      );
    } catch (error) {
      this.engine.log.warn(String(error));
    }
  }

  private makeRoom(): void {
    const spare = this.all.filter(
      (run) =>
        !['running', 'paused'].includes(run.state.status) && ![...this.pinned].some((pin) => isSameRun(pin.run, run)),
    );
    for (const { root, key } of spare.slice(0, Math.max(0, spare.length - MOST_FOLLOWED))) {
      this.runs.delete(idOf({ root, key }));
      void this.engine.worker.unfollow({ root, key });
    }
  }
}

/** A followed run also holds its state, which has no business on the wire. */
export function refOf({ root, key }: RunRef): RunRef {
  return { root, key };
}
