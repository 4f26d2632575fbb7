import { type CommandStage, instancePrefix, type Stage } from '../../workflow/graph';
import { descendantsIn } from '../../workflow/order';
import type { Basis } from '../reuse/decision';

function add<T>(lists: Map<string, T[]>, key: string, item: T): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}

/** A foreach's first instance stands for them all: it comes after the group's needs, and the group after it. */
function withInstanceLinks(stages: readonly Stage[]): Stage[] {
  return stages.flatMap((stage) => {
    if (stage.mode !== 'foreach') return [stage];
    const inner = stage.template.map((each) => (each.needs.length ? each : { ...each, needs: stage.needs }));
    return [...inner, { ...stage, needs: [...stage.needs, ...inner.map(({ id }) => id)] }];
  });
}

/** A gate *holds* each command that comes after it, up to the next gate that has work before it. Its approval is for those. */
export class HeldCommands {
  private readonly commands = new Map<string, CommandStage[]>();
  private readonly gates = new Map<string, string[]>();
  private readonly checks = new Set<string>();
  private readonly groups: string[];

  constructor(declared: readonly Stage[]) {
    this.groups = declared.flatMap(({ id, mode }) => (mode === 'foreach' ? [id] : []));
    const stages = withInstanceLinks(declared);
    const gates = stages.filter(({ mode }) => mode === 'gate');
    if (!gates.length) return;
    for (const stage of stages) if (stage.mode === 'command' && stage.sendBack) this.checks.add(stage.id);
    const byId = new Map(stages.map((stage) => [stage.id, stage]));
    const after = descendantsIn(stages.filter(({ mode }) => mode !== 'gate'));
    const inARow = descendantsIn(gates);
    for (const gate of gates) {
      // Gates that follow one another directly are about the same code, so each holds what the last does.
      for (const id of after([...inARow(gate.id)])) {
        const stage = byId.get(id);
        if (stage?.mode !== 'command') continue;
        add(this.commands, gate.id, stage);
        add(this.gates, id, gate.id);
      }
    }
  }

  /** As declared, so those of a foreach have the ids of its first instance. */
  behind(gate: string): CommandStage[] {
    return this.commands.get(this.declaredId(gate)) ?? [];
  }

  /** `instancesOf` gives the stages that a foreach has added to the run. */
  gatesOf(command: string, instancesOf: (group: string) => readonly string[]): string[] {
    return (this.gates.get(this.declaredId(command)) ?? []).flatMap((gate) => {
      const group = this.groupOf(gate);
      if (group === undefined || group === this.groupOf(command)) return [this.besides(command, gate)];
      return instancesOf(group).filter((id) => this.declaredId(id) === gate);
    });
  }

  /** Whether it is a command that a gate lets go, and no check. */
  isHeld(id: string): boolean {
    return this.gates.has(this.declaredId(id)) && !this.isCheck(id);
  }

  /** A command with `send_back`, which its author expects to be repeated. */
  isCheck(id: string): boolean {
    return this.checks.has(this.declaredId(id));
  }

  /** Whoever steers a run to a check has asked for it, so an earlier run's approval will do. */
  needsNoNewApproval(id: string, { steering, keepFinished }: Basis): boolean {
    return this.isCheck(id) && Boolean(steering || keepFinished);
  }

  declaredId(id: string): string {
    const group = this.groupOf(id);
    return group === undefined ? id : instancePrefix(group, 0) + id.slice(this.prefixOf(id, group).length);
  }

  /** The id that `declared` has in the instance of `id`, where both are of one foreach. */
  besides(id: string, declared: string): string {
    const group = this.groupOf(id);
    if (group === undefined || group !== this.groupOf(declared)) return declared;
    return this.prefixOf(id, group) + declared.slice(instancePrefix(group, 0).length);
  }

  private groupOf(id: string): string | undefined {
    return this.groups.find((group) => id.startsWith(`${group}.i`));
  }

  private prefixOf(id: string, group: string): string {
    return id.slice(0, id.indexOf('.', group.length + 1) + 1);
  }
}
