import * as path from 'node:path';
import { IMPLEMENTATIONS } from '../config/schema';
import { realPath, resolveFrom } from '../files';
import { own } from '../schema';
import { valueAt } from '../syntax/fields';
import { type Span, textOf } from '../syntax/source';
import type { Path } from '../syntax/yaml';
import { ALLOWED_KEYS } from '../workflow/check-stage';
import { isMarkdown, type WorkflowDocument } from '../workflow/document';
import { type LoadedWorkflow, loadWorkflow } from '../workflow/load';
import { withDescendants } from '../workflow/order';
import { documentOf } from './analysis';
import { CURSOR, lineAround, type YamlCursor } from './cursor';
import { MODE_MEANINGS, namesAgent, routeOf, slotAt } from './keys';
import { stageTokens } from './names';
import { summarise } from './outline';
import { literal, paths, placed, type Suggestion, word } from './suggest';
import type { Completion, Query } from './types';

/** Lists that are written on one line. */
const SHORT_LISTS = /^(needs|providers|cli_cmd|extra_args|retry_on_\w+|quota_reached_on_contains)$/;

/** The workflow as it is once the cursor's line is finished. */
export function loadAround(query: Query, { yaml }: YamlCursor): LoadedWorkflow {
  const buffers = new Map([...query.buffers, [query.file, yaml.source.text]]);
  return loadWorkflow({ ...query, buffers, missingPrograms: 'ignore' });
}

export function completeYaml(query: Query, cursor: YamlCursor, span: Span, offset: number): Completion[] {
  const { before } = lineAround(span);
  const route = routeOf(cursor.path);
  if (route === 'imports.path' || route === 'nodes.workflow') {
    const typed = textOf({ ...span, end: offset });
    const folder = typed.slice(0, typed.lastIndexOf('/') + 1);
    const others = paths(path.dirname(query.file), folder, (file) => isMarkdown(file) && file !== query.file);
    return placed({ ...span, start: span.start + folder.length }, others);
  }
  const slot = slotAt(cursor.yaml, cursor.path);
  const isBlockKey = cursor.isKey && /^[\s-]*$/.test(before);
  const isShorthand = isBlockKey && Object.keys(Object(valueAt(cursor.yaml.value, cursor.path))).length === 1;
  const isValue = !cursor.isKey || slot?.form === 'scalar' || (isShorthand && route === 'nodes.providers');
  const lacksDash = route === 'nodes' && isShorthand && !before.includes('-');
  return placed(span, [
    ...(isValue ? values(query, cursor) : []),
    ...(cursor.isKey && !lacksDash ? keys(query, cursor, span) : []),
  ]);
}

function keysOfMode(mode: unknown): readonly string[] | undefined {
  const keys = own<readonly string[]>(ALLOWED_KEYS, mode === 'sequential' ? 'review loop' : String(mode));
  return keys && ['id', 'mode', ...keys];
}

function keys(query: Query, { yaml, path: here }: YamlCursor, span: Span): Suggestion[] {
  const present: Record<string, unknown> = Object(valueAt(yaml.value, here));
  const isNew = (key: string): boolean => !Object.hasOwn(present, key);
  const { before, after } = lineAround(span);
  const hasColon = after.trimStart().startsWith(':');
  const route = routeOf(here);
  if (/^(imports|nodes)\.(with|inputs)$/.test(route)) {
    const entry: Record<string, unknown> = Object(valueAt(yaml.value, here.slice(0, 2)));
    const child = openChild(query, query.file, entry.path ?? entry.workflow);
    const inputs = Object.keys(child?.fields.inputs ?? {}).filter((name) => name !== entry.item_input);
    return (here[2] === 'with' ? parametersOf(query, child) : inputs).filter(isNew).map((name) => ({
      ...word('parameter', name),
      snippet: literal(name) + (hasColon ? '' : ': '),
      continues: here[2] === 'inputs',
    }));
  }
  const allowed = route === 'nodes' ? keysOfMode(present.mode) : undefined;
  const offered = (slotAt(yaml, here)?.keys ?? []).filter((key) => isNew(key) && (allowed?.includes(key) ?? true));
  const inFlow = !/^[\s-]*$/.test(before);
  const below = `\n${' '.repeat(before.trimStart().length + 2)}`;
  return offered.map((key) => {
    const slot = slotAt(yaml, [...here, key]);
    const list = inFlow || SHORT_LISTS.test(key) ? ' [$0]' : `${below}- `;
    const value = { scalar: ' ', list, mapping: inFlow ? ' {$0}' : below }[slot?.form ?? 'scalar'];
    return {
      ...word('key', key, slot?.description),
      snippet: hasColon ? key : `${key}:${value}`,
      continues: !hasColon,
    };
  });
}

function openChild(query: Query, from: string, name: unknown): WorkflowDocument | undefined {
  if (typeof name !== 'string' || !isMarkdown(name.trim())) return undefined;
  return documentOf({ ...query, file: realPath(resolveFrom(path.dirname(from), name.trim())) });
}

/** The parameters that a workflow uses, also through its own imports. */
export function parametersOf(query: Query, document: WorkflowDocument | undefined, seen = new Set<string>()): string[] {
  if (!document || seen.has(document.source.file)) return [];
  const { source, imports } = document;
  seen.add(source.file);
  const direct = stageTokens(document).flatMap((token) => (token.kind === 'param' && token.value ? [token.value] : []));
  const passedDown = imports.flatMap(({ fields }) =>
    parametersOf(query, openChild(query, source.file, fields.path), seen).filter(
      (name) => !Object.hasOwn(fields.with, name),
    ),
  );
  return [...new Set([...direct, ...passedDown])];
}

function values(query: Query, cursor: YamlCursor): Suggestion[] {
  const { yaml, path: here } = cursor;
  const route = routeOf(here);
  const plain = (words: Iterable<string> = []): Suggestion[] => [...words].map((each) => word('value', each));
  if (route === 'nodes.mode') return Object.entries(MODE_MEANINGS).map(([mode, what]) => word('value', mode, what));
  if (route === 'version' || route === 'schema_version') return plain(['"1.0"']);
  if (/^settings\.integrations\.\w+\.implementation$/.test(route))
    return plain(own<readonly string[]>(IMPLEMENTATIONS, String(here[2])));
  if (route === 'nodes.worktree') return plain([...Object.keys(Object(valueAt(yaml.value, ['worktrees']))), 'none']);
  if (route === 'nodes.item_input') {
    const child = openChild(query, query.file, valueAt(yaml.value, [...here.slice(0, 2), 'workflow']));
    return plain(Object.keys(child?.fields.inputs ?? {}));
  }
  if (/^worktrees\..*\.setup_profile$/.test(route))
    return plain(Object.keys(loadAround(query, cursor).project.config.settings.workspace.setup_profiles));
  if (namesAgent(here)) {
    const { agents, config } = loadAround(query, cursor).project;
    return agents.names.map((name) => word('agent', name, config.agents.has(name) ? 'config.yml' : 'built in'));
  }
  if (/^(inputs\.|(nodes|imports)\.(needs$|inputs\.)|nodes\.(when\.output_of|send_back\.to)$)/.test(route))
    return stageNames(loadAround(query, cursor), here);
  return plain(slotAt(yaml, here)?.choices);
}

/** The stages that may be named at `here`. */
function stageNames({ composition, index }: LoadedWorkflow, here: Path): Suggestion[] {
  if (!composition || !index) return [];
  const { topology } = index;
  const entry = (...steps: string[]): unknown =>
    valueAt(composition.root.document.yaml.value, [...here.slice(0, 2), ...steps]);
  const self = String(entry('id'));
  const excluded = new Set([
    ...(here[0] === 'nodes' ? withDescendants(composition.stages, self) : []),
    ...(here[2] === 'needs' ? [entry('needs')].flat() : []),
    CURSOR,
  ]);
  const fits = (id: string, mode: string): boolean => {
    if (here[0] === 'inputs') return mode === 'input';
    if (here[0] === 'imports') return !id.startsWith(`${String(entry('as'))}.`);
    if (here[2] === 'needs') return true;
    return topology.isAncestor(id, self) && (here[2] !== 'send_back' || !['input', 'gate', 'foreach'].includes(mode));
  };
  return composition.stages
    .filter(({ id, scope, declared }) => !scope.group && !excluded.has(id) && fits(id, declared.fields.mode))
    .map(({ id, declared }) => word('stage', id, summarise(declared.fields)));
}
