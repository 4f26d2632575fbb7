import { isScalar, isSeq } from 'yaml';
import { LIMITS } from '../limits';
import type { ComposedStage, Composition, Scope } from './compose';
import { Topology } from './order';
import type { Fix, Problems } from './problems';
import { locate, type Span } from './source';

/** Checks the names and edges of a composed workflow, and answers for the references that come later. */
export class StageIndex {
  readonly topology: Topology<ComposedStage>;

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
  }

  check(): void {
    const { stages, root, bindings, complete } = this.composition;
    if (!stages.length && complete && !root.document.fields.nodes.length) {
      this.problems.error(
        'no-stages',
        root.document.yaml.keyAt(['nodes']),
        "This workflow has no stages. Add one under 'nodes'.",
      );
    }
    const groups = stages.filter((stage) => stage.declared.fields.mode === 'foreach');
    for (const stage of stages) {
      const owner = groups.find((group) => stage.scope.group !== group && stage.id.startsWith(`${group.id}.`));
      if (owner)
        this.problems.error(
          'invalid-id',
          stage.declared.at('id'),
          `Ids that start with '${owner.id}.' are reserved for the instances of that foreach stage.`,
        );
      if (`${stage.id}-findings.md`.length > LIMITS.fileNameLength) {
        this.problems.error(
          'invalid-id',
          stage.declared.at('id'),
          `This id makes a file name of over ${LIMITS.fileNameLength} characters. Shorten it.`,
        );
      }
      for (const need of stage.written) this.find(need.id, need.name, need.scope, need.at);
    }
    for (const binding of bindings.values()) {
      if (!bindings.has(binding.id)) this.find(binding.id, binding.name, binding.scope, binding.at);
    }
    for (const cycle of this.topology.cycles()) this.reportCycle(cycle);
  }

  /** The stage `id`, which was written as `name`; reported if there is none. */
  find(id: string, name: string, scope: Scope, at: () => Span): ComposedStage | undefined {
    const stage = this.topology.byId.get(id);
    if (stage && (!stage.scope.group || stage.scope.group === scope.group)) return stage;
    // A name that a binding redirected is reported at the binding.
    if (this.composition.complete && id === scope.prefix + name) {
      this.problems.unknownName('unknown-stage', at(), `Unknown stage '${name}'.`, name, this.namesIn(scope));
    }
    return undefined;
  }

  /** Like `find`, for a stage that must have finished before `from` starts. */
  upstream(from: ComposedStage, id: string, name: string, scope: Scope, span: Span): ComposedStage | undefined {
    const target = this.find(id, name, scope, () => span);
    if (target === from) this.problems.error('not-upstream', span, `Stage '${name}' cannot refer to itself.`);
    else if (target && this.topology.depth.has(from.id) && !this.topology.isAncestor(id, from.id)) {
      const comesLater = this.topology.isAncestor(from.id, id);
      const advice = comesLater ? 'It runs later.' : `Add it to that stage's 'needs'.`;
      const fix = comesLater || scope !== from.scope ? undefined : addNeed(from, name);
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
    const edges = cycle.map((stage, index) => {
      const next = cycle[(index + 1) % cycle.length]?.id;
      const span = stage.written.find((need) => need.id === next)?.at() ?? stage.declared.at('id');
      return { span, message: `'${stage.id}' needs '${next}'` };
    });
    const related = edges.slice(0, 20).map(({ span, message }) => ({ location: locate(span), message }));
    const route = [...cycle.slice(0, 10).map(({ id }) => id), cycle.length > 10 ? '…' : cycle[0]?.id].join(' → ');
    if (edges[0])
      this.problems.error('cycle', edges[0].span, `The graph contains a cycle: ${route}. Remove one of these needs.`, {
        related,
      });
  }
}

function addNeed({ declared, scope }: ComposedStage, name: string): Fix | undefined {
  const { yaml, source } = scope.document;
  const edit = (start: number, end: number, text: string): Fix => ({
    title: `Add '${name}' to the needs of '${declared.fields.id}'`,
    edits: [{ location: locate(source.span(start, end)), text }],
  });
  const onNewLine = (after: Span, like: Span, text: string): Fix => {
    const { line, character } = source.position(like.start);
    const lead = source.text.slice(like.start - character, like.start);
    const lineEnd = after.end + Math.max(0, source.text.slice(after.end, source.lineStart(line + 2)).search(/[\r\n]/));
    return edit(lineEnd, lineEnd, `\n${text ? ' '.repeat(character) + text : lead + name}`);
  };
  const needs = yaml.nodeAt([...declared.path, 'needs']);
  const whole = yaml.spanOf(needs);
  if (isScalar(needs)) return edit(whole.start, whole.end, `[${[...declared.fields.needs, name].join(', ')}]`);
  if (isSeq(needs)) {
    const last = yaml.spanOf(needs.items.at(-1));
    if (!needs.items.length) return edit(whole.start, whole.end, `[${name}]`);
    return needs.flow ? edit(last.end, last.end, `, ${name}`) : onNewLine(last, last, '');
  }
  if (needs) return undefined;
  const mode = declared.at('mode');
  const isFlow = source.text[yaml.spanOf(yaml.nodeAt(declared.path)).start] === '{';
  return isFlow
    ? edit(mode.end, mode.end, `, needs: [${name}]`)
    : onNewLine(mode, declared.keyAt('mode'), `needs: [${name}]`);
}
