import { describeError } from '../errors';
import { LIMITS } from '../limits';
import { formatCount } from '../text';
import { checkItems } from './collection';
import type { CompileContext } from './compile-context';
import { type ComposedStage, resolveId } from './compose';
import { type ForeachStage, isAgentStage, type Stage } from './graph';

export function compileItems(stage: ComposedStage, context: CompileContext): Pick<ForeachStage, 'items' | 'maxItems'> {
  const { declared, scope } = stage;
  const { items, max_items: maxItems, inputs = {} } = declared.fields;
  const { problems, index, composition } = context;
  const span = declared.at('items');
  const complain = (message: string): void => problems.error('foreach', span, message);
  for (const [input, name] of Object.entries(inputs)) {
    index.upstream(stage, resolveId(composition, scope, name), name, scope, declared.at('inputs', input));
  }
  if (typeof items !== 'string') {
    try {
      const list =
        items == null ? [] : checkItems(scope.document.yaml.typedAt([...declared.path, 'items']), maxItems ?? Infinity);
      return { items: list, maxItems: list.length };
    } catch (error) {
      complain(describeError(error));
      return { items: [], maxItems: 0 };
    }
  }
  const [, name, artifact] = /^\{\{([a-z0-9._-]+)\.(output|findings)\}\}$/.exec(items.trim()) ?? [];
  if (!name) {
    complain(`'items' must be a list of objects, "{{<stage>.output}}" or "{{<stage>.findings}}".`);
    return { items: [], maxItems: 0 };
  }
  if (maxItems === undefined && !declared.lost.has('max_items'))
    complain("Items that come from another stage need 'max_items'.");
  const id = resolveId(composition, scope, name);
  const target = index.upstream(stage, id, name, scope, span)?.declared;
  const producer = target?.lost.size ? undefined : target?.fields;
  if (producer && artifact === 'output' && producer.mode !== 'input' && producer.mode !== 'foreach') {
    complain(
      `Only an input or foreach stage has JSON as its output. Give '${name}' 'findings: true' and use {{${name}.findings}}.`,
    );
  }
  if (
    producer &&
    artifact === 'findings' &&
    (!producer.findings || producer.providers.filter(({ role }) => role === 'executor').length !== 1)
  ) {
    complain(`'${name}' must have 'findings: true' and exactly one executor to supply items.`);
  }
  return { items: { stage: id, name: artifact === 'output' ? 'output' : 'findings' }, maxItems: maxItems ?? 0 };
}

/** Checks what the foreach stages may add together, and asks their producers for JSON. */
export function finishGroups(stages: readonly Stage[], { config, index, problems }: CompileContext): void {
  const { max_concurrent_nodes: concurrency, max_expanded_nodes: mostAdded } = config.settings;
  const wanted = new Map<string, number>();
  let added = 0;
  const errorsBefore = problems.errorCount;
  for (const group of stages) {
    const span = group.mode === 'foreach' && index.topology.byId.get(group.id)?.declared.at('mode');
    // What is wrong for one foreach stage is wrong for the later ones too.
    if (!span || config.unread.has('settings') || problems.errorCount > errorsBefore) continue;
    if (concurrency == null)
      problems.error(
        'foreach',
        span,
        "foreach needs 'settings.max_concurrent_nodes' in .crewplane/config.yml, to limit how many agents run at once.",
      );
    added += group.maxItems * group.template.length;
    if (added > mostAdded)
      problems.error(
        'limit',
        span,
        `foreach could add ${added} stages; 'settings.max_expanded_nodes' is ${mostAdded}.`,
      );
    else if (added + stages.length > LIMITS.stages)
      problems.error(
        'limit',
        span,
        `foreach could bring the workflow to ${added + stages.length} stages; the limit is ${formatCount(LIMITS.stages)}.`,
      );
    if (!Array.isArray(group.items) && group.items.name === 'findings') {
      wanted.set(group.items.stage, Math.min(group.maxItems, wanted.get(group.items.stage) ?? Infinity));
    }
  }
  for (const stage of stages) {
    const most = wanted.get(stage.id);
    if (most === undefined || !isAgentStage(stage)) continue;
    const text = `\n\nThe findings block must hold only a JSON array of at most ${most} objects, with no code fence.\n`;
    stage.maxItems = most;
    stage.prompt.push({ role: 'shared', parts: [{ kind: 'text', text }] });
  }
}
