import { isFinished, type StageState } from '../../records/state';
import { listSome } from '../../text';
import type { CommandStage, GateStage } from '../../workflow/graph';
import type { Run } from '../context';
import type { PastStage } from '../reuse/decision';
import type { Prepared } from '../reuse/prepare';
import { commandsOnOtherCode } from './checks';
import { HeldCommands } from './held-commands';
import { unapprovedChanges } from './unapproved-changes';

/** A stage cannot go on until these finished gates or checks have run once more. Each comes with the reason. */
export class RepeatFirst extends Error {
  constructor(readonly reasons: ReadonlyMap<string, string>) {
    super('Earlier stages must be repeated first.');
  }
}

const quoted = (ids: readonly string[]): string => listSome(ids.map((id) => `'${id}'`));

/** Sees to it that an approval is used only for what the person saw: those commands, on that code, in that run. */
export class Approvals {
  readonly held: HeldCommands;
  /** The gates whose checks were seen to in this start, before their answer and after it. Once each is enough. */
  private readonly checked = { open: new Set<string>(), answered: new Set<string>() };
  private readonly outdated = new Map<string, string | undefined>();

  constructor(
    private readonly run: Run,
    private readonly prepared: Prepared,
  ) {
    this.held = new HeldCommands(prepared.graph.stages);
  }

  /** By the commands' declared ids. */
  digestsFor(gate: string): Record<string, string> {
    return Object.fromEntries(
      this.held.behind(gate).map((command) => [command.id, this.prepared.keys.ofCommand(command)]),
    );
  }

  /**
   * Throws `RepeatFirst` until the gate's checks have passed on this code. `earlier` is its question from before this start.
   * Gives the reason if that, with any approval of it, no longer stands.
   */
  async readyGate(stage: GateStage, earlier: PastStage | undefined): Promise<string | undefined> {
    const { id } = stage;
    if (earlier && !this.outdated.has(id)) this.outdated.set(id, await this.whyOutdated(earlier));
    const reason = this.outdated.get(id);
    await this.requireChecks(stage, reason !== undefined);
    // It comes by here again if its checks are repeated after an answer to the new question.
    if (reason) this.outdated.set(id, undefined);
    return reason;
  }

  private async whyOutdated({ source, stage }: PastStage): Promise<string | undefined> {
    const { id, gate, status } = stage;
    if (!gate || status !== 'waiting' || gate.answer?.approved === false) return undefined;
    const edited = this.editedCommands(stage, this.held.behind(id));
    if (edited.length) return `${quoted(edited)} or its script or variables changed after this gate showed it.`;
    const seen = gate.answer && (gate.answer.code ?? gate.code ?? source.state.checkpoints.at(-1)?.checkpoint);
    const changed = seen ? await this.prepared.code.changedSince(seen) : [];
    return changed.length ? `the code has changed since you approved: ${listSome(changed)}.` : undefined;
  }

  /** Throws `RepeatFirst` for the checks before the gate that passed on other code. */
  async requireChecks(stage: GateStage, reopens = false): Promise<void> {
    const { status, gate } = this.run.journal.stage(stage.id) ?? {};
    const open = status === 'waiting' && !reopens ? gate : undefined;
    const checked = open?.answer ? this.checked.answered : this.checked.open;
    if (checked.has(stage.id) || open?.answer?.approved === false) return;
    checked.add(stage.id);
    if (open?.code && !(await this.run.codeChangedSince(open.code)).length) return;
    const checks = await commandsOnOtherCode(this.run, stage, this.held, true);
    const reason = `the code has changed since it passed, and '${stage.id}' relies on it.`;
    if (checks.length) throw new RepeatFirst(new Map(checks.map((id) => [id, reason])));
  }

  /** Throws `RepeatFirst` for the gates whose approval does not cover this command as it would run now. */
  async requireApproval(command: CommandStage): Promise<void> {
    const { journal } = this.run;
    const reasons = new Map<string, string>();
    for (const id of this.held.gatesOf(command.id, (group) => journal.stage(group)?.instances ?? [])) {
      const gate = journal.stage(id);
      const reason = gate && (await this.whyNotCovered(gate, command));
      if (reason) reasons.set(id, reason);
    }
    if (reasons.size) throw new RepeatFirst(reasons);
  }

  /** For a gate that opens anew. */
  forget(gate: string): void {
    this.outdated.delete(gate);
    this.checked.open.delete(gate);
    this.checked.answered.delete(gate);
  }

  private async whyNotCovered(gate: StageState, command: CommandStage): Promise<string | undefined> {
    if (gate.status === 'skipped') return undefined;
    if (!isFinished(gate)) return 'it has not been answered yet.';
    if (gate.reusedFrom !== undefined)
      return this.held.needsNoNewApproval(command.id, this.prepared.basis)
        ? undefined
        : `your approval was for an earlier run, and '${command.id}' would run again.`;
    const declared = this.held.behind(gate.id).filter(({ id }) => id === this.held.declaredId(command.id));
    if (this.editedCommands(gate, declared).length)
      return `'${command.id}' or its script or variables changed after you approved.`;
    // People go on editing while a run works, and a check is there to see that.
    const changed =
      this.held.isCheck(command.id) || command.worktree ? [] : await unapprovedChanges(this.run, this.prepared, gate);
    return changed.length ? `the code has changed since you approved: ${listSome(changed)}.` : undefined;
  }

  private editedCommands({ gate }: StageState, commands: readonly CommandStage[]): string[] {
    const { keys, graph, basis } = this.prepared;
    const shown = gate?.commands;
    // Format 1 kept no digests, so only the whole workflow can be compared.
    if (!shown && basis.sameRequest[0]?.state.facts.workflow_signature === keys.signature(graph)) return [];
    return commands.filter((command) => shown?.[command.id] !== keys.ofCommand(command)).map(({ id }) => id);
  }
}
