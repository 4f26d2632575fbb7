import { valueAt } from '../syntax/fields';
import { type Source, type Span, textOf } from '../syntax/source';
import type { WorkflowDocument } from '../workflow/document';
import { analyse, documentOf, isConfig, sourceOf } from './analysis';
import { completeTemplate, openToken, upstreamOf } from './complete-template';
import { completeYaml, loadAround } from './complete-yaml';
import { lineAround, wordAt, yamlCursor, yamlRange } from './cursor';
import { stageSnippets, WORKFLOW_SNIPPET } from './snippets';
import { literal, placed, type Suggestion, word } from './suggest';
import type { Completion, Query } from './types';

const ENDS_YAML_WORD = /[\s,:[\]{}"']/;

export function complete(query: Query, offset: number): Completion[] {
  const source = sourceOf(query);
  const range = yamlRange(source);
  if (!range)
    return /^\w*$/.test(source.text.trim()) ? placed(source.span(0, source.text.length), [WORKFLOW_SNIPPET]) : [];
  if (offset < range.start) return [];
  const atEnd = offset === range.end && range.end === source.text.length;
  if (offset < range.end || atEnd) return inYaml(query, source, offset);
  const document = documentOf(query);
  return document ? inBody(query, document, offset) : [];
}

function inYaml(query: Query, source: Source, offset: number): Completion[] {
  const token = isConfig(query.file) ? undefined : openToken(source, offset);
  const span = token ?? wordAt(source, offset, ENDS_YAML_WORD);
  // Right after `key:` or `-`, a value would lack its space.
  if (source.text[span.start - 1] === ':' || source.text.slice(span.start, span.end) === '-') return [];
  const cursor = yamlCursor(span);
  if (!cursor) return [];
  if (!token) {
    // The lines of a command or a description are no place for a stage.
    const isText = !cursor.isKey && /^[|>]/.test(textOf(cursor.yaml.at(cursor.path)));
    const snippets = isText
      ? []
      : stageSnippets(span, () => {
          const { project, composition } = loadAround(query, cursor);
          const earlier = composition?.root.document.stages.filter((stage) => stage.at('id').start < span.start);
          return { project, previous: earlier?.at(-1)?.fields.id };
        });
    return [...completeYaml(query, cursor, span, offset), ...snippets];
  }
  const [list, index = 0, key] = cursor.path;
  if (key !== 'source' && key !== 'items' && key !== 'env' && key !== 'with') return [];
  const entry = (name: string): unknown => valueAt(cursor.yaml.value, [list ?? '', index, name]);
  const upstream = (): ReturnType<typeof upstreamOf> => {
    const loaded = loadAround(query, cursor);
    const firstImported = loaded.composition?.stages.find(
      ({ id, declared }) => id.startsWith(`${String(entry('as'))}.`) && declared.fields.mode !== 'input',
    );
    return upstreamOf(loaded, list === 'nodes' ? String(entry('id')) : firstImported?.id);
  };
  return completeTemplate(query, token, offset, upstream, key === 'source' || key === 'items' ? key : undefined);
}

function inBody(query: Query, document: WorkflowDocument, offset: number): Completion[] {
  const { source, stages } = document;
  const stage = stages.find(
    ({ section }) =>
      section && section.span.start <= offset && (offset < section.span.end || section.span.end === source.text.length),
  );
  const token = openToken(source, offset);
  if (token)
    return stage ? completeTemplate(query, token, offset, () => upstreamOf(analyse(query), stage.fields.id)) : [];

  const { before, after } = lineAround(source.span(offset));
  const line: Span = source.span(offset - before.length, offset + after.length);
  const isBlank = !(before + after).trim();
  const suggestions: Suggestion[] = [];
  if (isBlank || /^(#|## ?[\w.-]*)$/.test(before + after)) {
    const missing = stages.filter(({ section, fields }) => !section && fields.mode !== 'input');
    for (const { fields } of missing)
      suggestions.push({ ...word('stage', `## ${fields.id}`, 'Its section'), snippet: `## ${literal(fields.id)}\n\n` });
  }
  if (stage && (isBlank || /^<(!(-(- ?\/?[\w:]*)?)?)?$/.test(before))) {
    const open = stage.segments.find(({ role }, index) => role !== 'shared' && index === stage.segments.length - 1);
    const hasReviewer = stage.fields.providers.some(({ role }) => role === 'reviewer');
    if (open && !isBlank) suggestions.push(word('snippet', `<!-- /crewplane:${open.role} -->`, 'Ends the block.'));
    for (const role of hasReviewer ? ['executor', 'reviewer'] : []) {
      const opening = `<!-- crewplane:${role} -->`;
      suggestions.push({
        ...word('snippet', opening, `Text that only ${role}s get.`),
        snippet: `${opening}\n$0\n<!-- /crewplane:${role} -->`,
      });
    }
  }
  return placed(line, suggestions);
}
