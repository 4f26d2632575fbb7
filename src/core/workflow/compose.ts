import * as path from 'node:path';
import { describeError } from '../errors';
import { isInside, realPath, resolveFrom } from '../files';
import { LIMITS } from '../limits';
import type { Problems } from '../syntax/problems';
import { type Buffers, readSource } from '../syntax/read-source';
import type { Span } from '../syntax/source';
import { TOO_MANY_STAGES } from '../syntax/yaml-parse';
import {
  type Declared,
  type DeclaredStage,
  isMarkdown,
  type Parse,
  parseWorkflow,
  type WorkflowDocument,
} from './document';
import { instancePrefix } from './graph';
import type { WorktreeFields } from './schema';
import { type Piece, splitTemplate } from './templates';

/** Files that import one another several times can multiply without adding a stage. */
const MOST_SCOPES = 2 * LIMITS.stages;

export interface Parameter {
  value: string;
  span: Span;
  used: boolean;
}

export interface ComposedWorktree {
  name: string;
  localName: string;
  fields: WorktreeFields;
  document: WorkflowDocument;
}

/** One use of a workflow file: the root, an import, or the body of a foreach. */
export interface Scope {
  document: WorkflowDocument;
  prefix: string;
  parent: Scope | undefined;
  parameters: ReadonlyMap<string, Parameter>;
  worktrees: ComposedWorktree[];
  /** The foreach stage whose body this is part of. */
  group: ComposedStage | undefined;
}

export interface Need {
  id: string;
  /** As written, without the prefix. */
  name: string;
  scope: Scope;
  at(): Span;
}

export interface ComposedStage {
  id: string;
  /** Final ids without repeats; `written` says where each came from. */
  needs: string[];
  written: Need[];
  declared: DeclaredStage;
  scope: Scope;
  /** For a foreach stage, the input stage that receives each item. */
  itemStage?: ComposedStage;
}

export interface Composition {
  root: Scope;
  /** Imports first, then the file's own stages. A foreach stage is preceded by its instance 0. */
  stages: ComposedStage[];
  scopes: Scope[];
  /** Bindings of input stages, which are gone from `stages`, to the stages that stand in for them. */
  bindings: Map<string, Need>;
  /** For each bound input stage, the stage at the end of its chain of bindings. A chain may lead in a circle. */
  standIns: Map<string, string>;
  /** The prefixes of what could not be read. A name with one of them seems unknown, but may not be. */
  unread: Set<string>;
}

/** The final id of the stage that `name` means in `scope`. */
export function resolveId({ standIns }: Composition, scope: Scope, name: string): string {
  return standIns.get(scope.prefix + name) ?? scope.prefix + name;
}

/** `a.` and `a.b.` for `a.b.c`. */
export function prefixesOf(id: string): string[] {
  return Array.from(id.slice(0, 1000).matchAll(/\./g), ({ index }) => id.slice(0, index + 1));
}

export function isUnread({ unread }: Composition, id: string): boolean {
  return unread.size > 0 && ['', ...prefixesOf(id)].some((prefix) => unread.has(prefix));
}

function followBindings({ bindings, standIns }: Composition): void {
  for (const start of bindings.keys()) {
    const trail = new Set<string>();
    let id = start;
    for (let next = bindings.get(id); next && !trail.has(id) && !standIns.has(id); next = bindings.get(id)) {
      trail.add(id);
      id = next.id;
    }
    const end = standIns.get(id) ?? id;
    for (const link of trail) standIns.set(link, end);
  }
}

interface Inclusion {
  with?: Record<string, string>;
  inputs?: Record<string, string>;
}

export function compose(
  document: WorkflowDocument,
  projectRoot: string,
  buffers: Buffers | undefined,
  problems: Problems,
  parse: Parse = parseWorkflow,
): Composition {
  const root = newScope(document, '', undefined, new Map(), undefined);
  const composition: Composition = {
    root,
    stages: [],
    scopes: [],
    bindings: new Map(),
    standIns: new Map(),
    unread: new Set(),
  };
  const documents = new Map<string, WorkflowDocument | undefined>();
  const importNeeds: { stages: ComposedStage[]; needs: Need[]; span: Span }[] = [];
  const need = (scope: Scope, name: string, at: () => Span): Need => ({ id: scope.prefix + name, name, scope, at });
  const overLimit = (): boolean => composition.stages.length > LIMITS.stages || composition.scopes.length > MOST_SCOPES;

  function open(scope: Scope, name: string, span: Span): WorkflowDocument | undefined {
    const refuse = (message: string): undefined => void problems.error('import', span, message);
    let file: string;
    try {
      file = realPath(resolveFrom(path.dirname(scope.document.source.file), name));
    } catch (error) {
      return refuse(`Cannot read '${name}': ${describeError(error)}`);
    }
    const chain: string[] = [];
    for (let outer: Scope | undefined = scope; outer; outer = outer.parent) chain.unshift(outer.document.source.file);
    if (!isMarkdown(file)) return refuse(`'${name}' is not a Markdown (.md) workflow.`);
    if (!isInside(projectRoot, file)) return refuse(`'${name}' is outside the project. Move it inside.`);
    if (chain.includes(file))
      return refuse(`This makes an import cycle: ${[...chain, file].map((link) => path.basename(link)).join(' → ')}.`);
    if (chain.length > LIMITS.importDepth) return refuse(`Imports may nest at most ${LIMITS.importDepth} deep.`);
    if (!documents.has(file)) {
      const source = readSource(file, buffers, span, problems, name);
      const child = source && parse(source, problems);
      documents.set(file, child?.yaml.hasSyntaxErrors ? undefined : child);
    }
    return documents.get(file);
  }

  function include(
    scope: Scope,
    entry: Declared<Inclusion>,
    child: WorkflowDocument | undefined,
    prefix: string,
    group: ComposedStage | undefined,
  ): ComposedStage[] {
    if (!child) composition.unread.add(prefix);
    if (!child || overLimit()) return [];
    const given = Object.entries(entry.fields.with ?? {}).map(([key, value]): [string, Parameter] => [
      key,
      { value, span: entry.at('with', key), used: false },
    ]);
    const inputs = child.fields.inputs;
    for (const [input, target] of Object.entries(entry.fields.inputs ?? {})) {
      const span = entry.keyAt('inputs', input);
      if (!Object.hasOwn(inputs, input)) {
        problems.unknownName(
          'unknown-input',
          span,
          `That workflow declares no input '${input}'.`,
          input,
          Object.keys(inputs),
        );
      } else if (composition.bindings.has(prefix + inputs[input])) {
        problems.error(
          'input-binding',
          span,
          `'${input}' binds the input stage '${inputs[input]}', which is already bound.`,
        );
      } else
        composition.bindings.set(
          prefix + inputs[input],
          need(scope, target, () => entry.at('inputs', input)),
        );
    }
    const [first, errorsBefore] = [composition.stages.length, problems.errorCount];
    visit(newScope(child, prefix, scope, new Map([...scope.parameters, ...given]), group));
    const added = composition.stages.slice(first);
    const unused = given.filter(([, { used }]) => !used);
    // The use may lie in a part that could not be read.
    const isWhole =
      problems.errorCount === errorsBefore && !child.lost.size && !overLimit() && added.every(isWholeStage);
    for (const [key] of isWhole ? unused : []) {
      const message = `That workflow never uses {{param:${key}}}.`;
      problems.unknownName(
        'unused-parameter',
        entry.keyAt('with', key),
        message,
        key,
        unboundIn(added),
        'Remove the key.',
      );
    }
    return added;
  }

  function includeBody(stage: ComposedStage): void {
    const { declared, scope } = stage;
    const { workflow, item_input: itemInput } = declared.fields;
    if (scope.group) {
      problems.error('foreach', declared.at('mode'), 'A foreach stage cannot be inside the workflow of another.');
      return;
    }
    if (!workflow || !itemInput) return;
    const child = open(scope, workflow, declared.at('workflow'));
    const prefix = instancePrefix(stage.id, 0);
    const body = include(scope, declared, child, prefix, stage);
    if (!child) return;
    stage.itemStage = body.find(({ id }) => id === prefix + child.fields.inputs[itemInput]);
    if (!Object.hasOwn(child.fields.inputs, itemInput)) {
      problems.unknownName(
        'unknown-input',
        declared.at('item_input'),
        `That workflow declares no input '${itemInput}'.`,
        itemInput,
        Object.keys(child.fields.inputs),
      );
    } else if (!stage.itemStage)
      problems.error(
        'foreach',
        declared.at('item_input'),
        "'item_input' must name an input stage that 'inputs' does not bind.",
      );
  }

  function visit(scope: Scope): void {
    composition.scopes.push(scope);
    if (scope.document.lost.has('nodes') || scope.document.lost.has('imports')) composition.unread.add(scope.prefix);
    const aliases = new Set<string>();
    for (const entry of scope.document.imports) {
      const { as: alias, path: file, needs } = entry.fields;
      if (aliases.has(alias)) {
        problems.error('import', entry.at('as'), `Another import is already called '${alias}'.`);
        continue;
      }
      aliases.add(alias);
      const stages = include(
        scope,
        entry,
        open(scope, file, entry.at('path')),
        `${scope.prefix}${alias}.`,
        scope.group,
      );
      const written = needs.map((name, index) => need(scope, name, () => entry.at('needs', index)));
      if (written.length)
        importNeeds.push({
          stages: stages.filter((stage) => stage.scope.group === scope.group),
          needs: written,
          span: entry.keyAt('needs'),
        });
    }
    for (const declared of scope.document.stages) {
      const id = scope.prefix + declared.fields.id;
      if (declared.fields.mode === 'input' && composition.bindings.has(id)) continue;
      const written = declared.fields.needs.map((name, index) => need(scope, name, () => declared.at('needs', index)));
      const stage: ComposedStage = { id, needs: [], written, declared, scope };
      for (const name of scope.parameters.size ? parametersIn(declared) : []) {
        const parameter = scope.parameters.get(name);
        if (parameter) parameter.used = true;
      }
      if (declared.fields.mode === 'foreach') includeBody(stage);
      composition.stages.push(stage);
    }
  }

  visit(root);
  if (overLimit()) {
    problems.error('limit', document.yaml.keyAt([document.imports.length ? 'imports' : 'nodes']), TOO_MANY_STAGES);
    return { ...composition, stages: [], scopes: [root], bindings: new Map(), unread: new Set(['']) };
  }
  followBindings(composition);
  const resolveNeeds = (stage: ComposedStage): void => {
    stage.written = stage.written.map((entry) => ({ ...entry, id: resolveId(composition, entry.scope, entry.name) }));
    stage.needs = [...new Set(stage.written.map(({ id }) => id))];
  };
  composition.stages.forEach(resolveNeeds);
  for (const { stages, needs, span } of importNeeds) {
    const working = new Map(
      stages.filter((stage) => stage.declared.fields.mode !== 'input').map((stage) => [stage.id, stage]),
    );
    const entries = [...working.values()].filter((stage) => !stage.needs.some((id) => working.has(id)));
    if (!working.size && !composition.unread.size)
      problems.error('import', span, "That workflow has no stage that could wait for these 'needs'.");
    for (const entry of entries) {
      entry.written = [...entry.written, ...needs];
      resolveNeeds(entry);
    }
  }
  for (const stage of composition.stages) {
    // An instance starts with its item, and that comes when the foreach stage is ready.
    const { group } = stage.scope;
    if (!group?.itemStage) continue;
    if (stage === group.itemStage) stage.needs = [...group.needs];
    else if (!stage.needs.some((id) => id.startsWith(instancePrefix(group.id, 0))))
      stage.needs.push(group.itemStage.id);
  }
  return composition;
}

function newScope(
  document: WorkflowDocument,
  prefix: string,
  parent: Scope | undefined,
  parameters: Scope['parameters'],
  group: ComposedStage | undefined,
): Scope {
  const worktrees = Object.entries(document.fields.worktrees).map(([localName, fields]) => ({
    name: prefix + localName,
    localName,
    fields,
    document,
  }));
  return { document, prefix, parent, parameters, worktrees, group };
}

function isWholeStage({ declared }: ComposedStage): boolean {
  return !declared.lost.size && (declared.section !== undefined || ['input', 'command'].includes(declared.fields.mode));
}

function parametersIn(stage: DeclaredStage): string[] {
  const pieces: Piece[] = [
    ...stage.segments.flatMap((segment) => segment.pieces),
    ...Object.entries(stage.fields.env ?? {}).flatMap(([name, value]) => splitTemplate(value, stage.at('env', name))),
  ];
  return pieces.flatMap((piece) => (typeof piece !== 'string' && piece.kind === 'param' ? [piece.value] : []));
}

function* unboundIn(stages: readonly ComposedStage[]): Iterable<string> {
  for (const { declared, scope } of stages) yield* parametersIn(declared).filter((name) => !scope.parameters.has(name));
}
