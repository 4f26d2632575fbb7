import { LIMITS } from '../limits';
import type { Problems } from '../syntax/problems';
import { locate, type Span } from '../syntax/source';
import { RESERVED_IDS } from './check-stage';
import { type ComposedStage, type Composition, isUnread, prefixesOf, resolveId, type Scope } from './compose';
import { addNeed } from './fixes';
import { Topology, withDescendants } from './order';

/** Checks the names and edges of a composed workflow, and answers for the references that come later. */
export class StageIndex {
  readonly topology: Topology<ComposedStage>;
  /** Stages at or behind a need that has an error. What comes before them is unknown. */
  private readonly unsure: Set<string>;

  constructor(
    private readonly composition: Composition,
    private readonly problems: Problems,
  ) {
    const unique = new Map<string, ComposedStage>();
    for (const stage of composition.stages) {
      const earlier = unique.get(stage.id);
      if (!earlier) unique.set(stage.id, stage);
      else {
        const related = [{ location: locate(earlier.declared.at('id')), message: 'The other one' }];
        problems.error(
          'duplicate-id',
          stage.declared.at('id'),
          `Node ID collision: there is already a stage '${stage.id}'.`,
          { related },
        );
      }
    }
    this.topology = new Topology([...unique.values()]);
    const damaged = composition.stages.filter(
      ({ needs, declared }) => declared.lost.has('needs') || needs.some((id) => !unique.has(id)),
    );
    this.unsure = damaged.length
      ? withDescendants(
          composition.stages,
          damaged.map(({ id }) => id),
        )
      : new Set();
  }

  check(): void {
    const { stages, root, bindings, standIns, unread } = this.composition;
    if (!stages.length && !unread.size) {
      this.problems.error(
        'no-stages',
        root.document.yaml.keyAt(['nodes']),
        "This workflow has no stages. Add one under 'nodes'.",
      );
    }
    for (const stage of stages) {
      this.checkId(stage);
      for (const need of stage.written) this.find(need.id, need.name, need.scope, need.at);
    }
    for (const [id, binding] of bindings) {
      if (!bindings.has(binding.id)) this.find(binding.id, binding.name, binding.scope, binding.at);
      else if (standIns.get(id) === id)
        this.problems.error(
          'cycle',
          binding.at(),
          'This input is bound to itself. Bind it to a stage that runs before it.',
        );
    }
    this.checkInputs();
    this.checkGates();
    for (const cycle of this.topology.cycles()) this.reportCycle(cycle);
  }

  /** These rules are about the final id: an import may have a stage `logs`. */
  private checkId({ id, declared, scope }: ComposedStage): void {
    const complain = (message: string): void => this.problems.error('invalid-id', declared.at('id'), message);
    const owner = prefixesOf(id)
      .map((prefix) => this.topology.byId.get(prefix.slice(0, -1)))
      .find((other) => other?.declared.fields.mode === 'foreach');
    if (RESERVED_IDS.includes(id)) complain(`The id '${id}' is reserved for run records. Choose another.`);
    else if (owner && !scope.group)
      complain(`Ids that start with '${owner.id}.' are reserved for the instances of that foreach stage.`);
    else if (`${id}-findings.md`.length > LIMITS.fileNameLength)
      this.problems.warn(
        'long-id',
        declared.at('id'),
        'This id is too long for a file name, so its files get a shortened one.',
      );
  }

  private checkGates(): void {
    const { stages } = this.composition;
    const gates = stages.filter(({ declared, scope }) => declared.fields.mode === 'gate' && !scope.group);
    const needed = new Set(gates.length ? stages.flatMap(({ needs }) => needs) : []);
    for (const { id, declared } of this.unsure.size ? [] : gates)
      if (!needed.has(id))
        this.problems.warn(
          'unused-gate',
          declared.at('id'),
          `No stage needs the gate '${id}', so it holds nothing back. Add it to the 'needs' of the stages that must wait for it.`,
        );
  }

  /** Each file's public inputs must be input stages, its own or imported ones. */
  private checkInputs(): void {
    const { composition } = this;
    const inputsOf = ({ document }: Scope): string[] =>
      document.stages.filter(({ broken, fields }) => broken || fields.mode === 'input').map(({ fields }) => fields.id);
    const declared = new Set(composition.scopes.flatMap((scope) => inputsOf(scope).map((id) => scope.prefix + id)));
    for (const scope of composition.scopes) {
      const { fields, yaml } = scope.document;
      for (const [input, name] of Object.entries(fields.inputs)) {
        // `--input` replaces the stage that the root's name leads to.
        const id = scope.parent ? scope.prefix + name : resolveId(composition, scope, name);
        if (declared.has(id) || isUnread(composition, id)) continue;
        const message = `Input '${input}' must name a stage with 'mode: input'; '${name}' is none.`;
        this.problems.unknownName('unknown-stage', yaml.at(['inputs', input]), message, name, inputsOf(scope));
      }
    }
  }

  /** The stage `id`, which was written as `name`; reported if there is none. */
  find(id: string, name: string, scope: Scope, at: () => Span): ComposedStage | undefined {
    const stage = this.topology.byId.get(id);
    if (stage && (!stage.scope.group || stage.scope.group === scope.group)) return stage;
    // A name that a binding redirected is reported at the binding.
    if (!isUnread(this.composition, id) && !this.composition.bindings.has(scope.prefix + name)) {
      this.problems.unknownName('unknown-stage', at(), `Unknown stage '${name}'.`, name, this.namesIn(scope));
    }
    return undefined;
  }

  /** Like `find`, for a stage that must have finished before `from` starts. */
  upstream(from: ComposedStage, id: string, name: string, scope: Scope, span: Span): ComposedStage | undefined {
    const target = this.find(id, name, scope, () => span);
    if (target === from) this.problems.error('not-upstream', span, `Stage '${name}' cannot refer to itself.`);
    else if (
      target &&
      this.topology.depth.has(from.id) &&
      !this.unsure.has(from.id) &&
      !this.topology.isAncestor(id, from.id)
    ) {
      const comesLater = this.topology.isAncestor(from.id, id);
      const advice = comesLater ? 'It runs later.' : `Add it to that stage's 'needs'.`;
      const fix = comesLater || scope !== from.scope ? undefined : addNeed(scope.document, from.declared, name);
      this.problems.error(
        'not-upstream',
        span,
        `'${name}' is not an upstream dependency of '${from.declared.fields.id}'. ${advice}`,
        { fix },
      );
    }
    return target;
  }

  /** The stages that `scope` can name, as it would write them. */
  *namesIn(scope: Scope): Iterable<string> {
    for (const { id, scope: home } of this.composition.stages) {
      if (id.startsWith(scope.prefix) && home.group === scope.group) yield id.slice(scope.prefix.length);
    }
  }

  private reportCycle(cycle: ComposedStage[]): void {
    const edges = cycle.slice(0, 20).map((stage, index) => {
      const next = cycle[(index + 1) % cycle.length]?.id;
      const span = stage.written.find((need) => need.id === next)?.at() ?? stage.declared.at('id');
      return { span, message: `'${stage.id}' needs '${next}'` };
    });
    const related = edges.map(({ span, message }) => ({ location: locate(span), message }));
    const route = [...cycle.slice(0, 10).map(({ id }) => id), cycle.length > 10 ? '…' : cycle[0]?.id].join(' → ');
    if (edges[0])
      this.problems.error('cycle', edges[0].span, `The graph contains a cycle: ${route}. Remove one of these needs.`, {
        related,
      });
  }
}
