import { type Source, type Span, textOf } from '../syntax/source';
import type { ComposedStage } from '../workflow/compose';
import type { LoadedWorkflow } from '../workflow/load';
import { ARTIFACT_NAMES, TOKEN_MEANINGS } from '../workflow/templates';
import { documentOf } from './analysis';
import { parametersOf } from './complete-yaml';
import { lineAround } from './cursor';
import { literal, paths, placed, type Suggestion, word } from './suggest';
import type { Completion, Query } from './types';

/** The token being typed: from its `{{` to its `}}`, or to the cursor while it has none. */
export function openToken(source: Source, offset: number): Span | undefined {
  const { before, after } = lineAround(source.span(offset));
  const opening = before.lastIndexOf('{{');
  if (opening === -1 || /[{}]/.test(before.slice(opening + 2))) return undefined;
  return source.span(offset - before.length + opening, offset + (/^[^\s{}]* ?\}\}?/.exec(after)?.[0].length ?? 0));
}

/** `only` is the key whose value the token is, where that key takes just some kinds. */
export function completeTemplate(
  query: Query,
  token: Span,
  offset: number,
  upstream: () => ComposedStage[],
  only?: 'source' | 'items',
): Completion[] {
  const typed = textOf({ ...token, start: token.start + 2, end: offset });
  const after = (lead: string): Span => ({ ...token, start: token.start + 2 + lead.length });
  const closed = (kind: Completion['kind'], label: string, detail?: string): Suggestion => ({
    ...word(kind, label, detail),
    snippet: `${literal(label)}}}`,
  });
  const [lead = '', prefix] = /^(file|env|var|param): */.exec(typed) ?? [];
  if (prefix === 'file') {
    const folder = typed.slice(lead.length, Math.max(lead.length, typed.lastIndexOf('/') + 1));
    const entries = paths(query.root, folder, () => true, '}}');
    // A folder leaves the closing braces where they are.
    const closing = /\}{0,2}$/.exec(textOf(token))?.[0] ?? '';
    return placed(
      after(lead + folder),
      entries.map((entry) => (entry.continues ? { ...entry, snippet: `${entry.snippet}$0${closing}` } : entry)),
    );
  }
  if (prefix) {
    const names = { env: () => Object.keys(process.env), param: () => parametersOf(query, documentOf(query)) };
    const known = prefix === 'env' || prefix === 'param' ? names[prefix]() : ['project_name'];
    return placed(
      after(lead),
      known.map((name) => closed('parameter', name)),
    );
  }
  const artifacts = (only === 'source' ? [] : upstream()).flatMap(({ id, declared: { fields } }) => {
    const isJson = (name: string): boolean =>
      name === 'findings' || (name === 'output' && ['input', 'foreach'].includes(fields.mode));
    return ARTIFACT_NAMES.filter((name) => fields.findings || name.startsWith('output'))
      .filter((name) => only !== 'items' || isJson(name))
      .map((name) => closed('artifact', `${id}.${name}`, TOKEN_MEANINGS[name]));
  });
  const prefixes = ({ source: ['file'], items: [], any: ['file', 'env', 'var', 'param'] } as const)[only ?? 'any'];
  return placed(after(''), [
    ...artifacts,
    ...prefixes.map((name) => ({
      ...word('key', `${name}:`, TOKEN_MEANINGS[name]),
      snippet: `${name}:$0}}`,
      continues: true,
    })),
  ]);
}

/** The stages whose results `id` may use. */
export function upstreamOf({ composition, index }: LoadedWorkflow, id: string | undefined): ComposedStage[] {
  if (id === undefined) return [];
  return (composition?.stages ?? []).filter((stage) => !stage.scope.group && index?.topology.isAncestor(stage.id, id));
}
