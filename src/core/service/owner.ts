import { existsSync, rmSync } from 'node:fs';
import type { ProjectRef } from '../agents/open-project';
import { describeError } from '../errors';
import { appendEvent } from '../records/journal';
import { RunFolder } from '../records/layout';
import { type Lock, lockRun } from '../records/lock';
import { RunRecord } from '../records/record';
import { answeredGates, type RunState } from '../records/state';
import { consentForRun } from '../run/consent';
import type { Turn } from '../run/context';
import { execute } from '../run/engine';
import { isMockRun } from '../run/load';
import { surelyReused } from '../run/reuse/decision';
import { type Prepared, prepare } from '../run/reuse/prepare';
import { wait } from '../wait';
import { type Client, withConsent } from './client';
import { abandon } from './control';
import { Notifier } from './notify';
import { type Order, orderForResume, type Resumption, requireNoEditorModel } from './order';
import { watchers } from './permissions';

const POLL_SECONDS = 0.05;

/** For a run that draws on no other. Its folder and its lock come first, since its checkout is named after them. */
export async function beginNew(
  ref: ProjectRef,
  { loaded, basis }: Order,
  client: Client,
): Promise<{ owner: Owner; prepared: Prepared }> {
  const folder = RunFolder.create(ref.root, loaded.graph.name);
  const lock = await lockRun(folder);
  try {
    return { owner: new Owner(ref, folder, lock, client), prepared: await prepare(loaded, basis, false, folder) };
  } catch (error) {
    for (const each of [folder.stages, folder.results]) rmSync(each, { recursive: true, force: true });
    lock.release();
    throw error;
  }
}

/** The one process that has a run's lock: it runs the engine, and waits at the run's pauses for as long as its client does. */
export class Owner {
  private readonly notifier: Notifier;
  /** The answers that the run was already started on. One outside `--only` stays unused, and must not start it forever. */
  private readonly actedOn = new Set<string>();
  private hasStarted = false;

  constructor(
    private readonly ref: ProjectRef,
    readonly folder: RunFolder,
    private readonly lock: Lock,
    private readonly client: Client,
  ) {
    this.notifier = new Notifier(folder, (message) => this.warn('notify_failed', message));
  }

  /** Takes the run to its end or its next pause. */
  async execute(
    order: Order,
    prepared: Prepared,
    more: { ticket?: string; turn?: Turn; onStarted?(): void } = {},
  ): Promise<RunState> {
    const { client, folder } = this;
    if (!more.turn) this.introduce(prepared);
    this.hasStarted = true;
    const state = await execute(folder, prepared, {
      ...more,
      signal: client.signal,
      isOwnOutput: client.isOwnOutput,
      background: client.isBackground,
      isAttended: client.isBackground ? watchers(folder) : client.showsPermissions ? () => true : undefined,
      amendment: order.amendment,
      onStarted: (journal) => {
        more.onStarted?.();
        if (!more.turn) this.notifier.watch(journal, prepared.project);
        client.onStart?.({ root: folder.root, key: folder.key }, journal);
        for (const warning of order.warnings) journal.note('warning', 'input_kept', warning);
      },
    }).finally(() => prepared.checkpoints?.close().catch(() => undefined));
    this.notifier.stopped(state);
    return state;
  }

  /** Undefined where the user did not agree to it. */
  async resume(record: RunRecord, resumption: Resumption, ticket?: string): Promise<RunState | undefined> {
    const load = (): Order => orderForResume(this.ref, record, resumption, 'error');
    const first = load();
    if (this.client.isBackground) requireNoEditorModel(first.loaded);
    const order = await withConsent(this.client, first, load, ({ loaded }) => consentForRun(loaded));
    if (!order || this.client.signal.aborted) return undefined;
    // The question may have been open for long, and the run's changes undone or its outputs edited meanwhile.
    record.refresh(true);
    return this.execute(order, await prepare(order.loaded, order.basis, false), { ticket });
  }

  /** Goes on with a paused run each time that it is answered or asked to, until it ends or nobody attends to it. */
  async attend(paused: RunState): Promise<RunState> {
    let state = paused;
    const record = state.status === 'paused' ? RunRecord.get(this.folder) : undefined;
    while (record && state.status === 'paused' && !this.client.signal.aborted && existsSync(this.folder.journal)) {
      ({ state } = record.refresh(true));
      const { resumeRequest } = state;
      if (state.stopRequested) return abandon(record);
      if (resumeRequest || this.hasNewAnswer(state)) {
        const next = await this.goOn(record, resumeRequest ?? { afterAnswer: true }, resumeRequest?.ticket);
        if (!next) break;
        state = next;
      } else if (this.client.isAttending?.()) await wait(POLL_SECONDS, this.client.signal);
      else break;
    }
    return state;
  }

  hasNewAnswer(state: RunState): boolean {
    const before = this.actedOn.size;
    for (const { id, attempt } of answeredGates(state)) this.actedOn.add(`${id} ${attempt}`);
    return this.actedOn.size > before;
  }

  async release(): Promise<void> {
    this.lock.release();
    await this.notifier.done();
  }

  /** A background run has nobody to tell why it cannot go on, so the reason goes to its journal. */
  private async goOn(
    record: RunRecord,
    resumption: Resumption,
    ticket: string | undefined,
  ): Promise<RunState | undefined> {
    if (!this.client.isBackground) return this.resume(record, resumption, ticket);
    let reason = 'The programs that it would start have changed.';
    const state = await this.resume(record, resumption, ticket).catch((error: unknown) => {
      reason = describeError(error);
      return undefined;
    });
    // Whoever sent a request goes on to try it themselves, and sees the reason then.
    if (state || ticket || this.client.signal.aborted) return state;
    this.warn('cannot_go_on', `The run could not go on by itself, and must be resumed. ${reason}`);
    this.notifier.send(record.refresh(true).state);
    return undefined;
  }

  private introduce({ graph, project, request, basis, decisions, warnings }: Prepared): void {
    const { onNote, onWarnings } = this.client;
    const reused = surelyReused(decisions).length;
    if (!this.hasStarted) onWarnings?.(warnings);
    if (!this.hasStarted && isMockRun(graph, project.agents))
      onNote?.('Mock invoker active: no agent is called, and the answers are made up.');
    if ((graph.repeat ?? 1) > 1) onNote?.(`Pass ${request.pass ?? 1} of ${graph.repeat}`);
    if (basis.inPlace) onNote?.(`Continuing run ${this.folder.id} of '${graph.name}'.`);
    else if (reused) onNote?.(`Resuming workflow '${graph.name}' from ${reused} validated node boundary(s)`);
  }

  private warn(operation: string, message: string): void {
    this.client.onNote?.(message);
    const record = RunRecord.open(this.folder.root, this.folder.key);
    if (record) appendEvent(record, { event_type: 'runtime_log', level: 'warning', operation, message });
  }
}
