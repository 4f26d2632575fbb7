import { valueAt } from '../syntax/fields';
import { findIn, type Span, textOf, touches } from '../syntax/source';
import type { Path } from '../syntax/yaml';
import type { Composition, Scope } from '../workflow/compose';
import type { DeclaredStage, WorkflowDocument } from '../workflow/document';
import { type Piece, splitTemplate, type Token } from '../workflow/templates';

/** One place where a stage is named. */
export interface Mention {
  /** The name as written, with the aliases of any imports before it. */
  span: Span;
  stage: DeclaredStage;
  /** The stage's id within the workflow that was composed. */
  id: string;
}

/** The texts at `path`, be it one text or a list or mapping of them. They are read as typed, valid or not. */
function textsAt({ yaml }: WorkflowDocument, path: Path): { text: string; span: Span }[] {
  const value = valueAt(yaml.value, path);
  if (typeof value === 'string') return [{ text: value, span: yaml.at(path) }];
  const entries: [PropertyKey, unknown][] = Array.isArray(value) ? [...value.entries()] : Object.entries(value ?? {});
  return entries.flatMap(([step, text]) =>
    typeof text === 'string' ? [{ text, span: yaml.at([...path, step]) }] : [],
  );
}

function tokensIn(pieces: readonly Piece[]): Token[] {
  return pieces.filter((piece) => typeof piece !== 'string');
}

function tokensAt(document: WorkflowDocument, path: Path): Token[] {
  return textsAt(document, path).flatMap(({ text, span }) => tokensIn(splitTemplate(text, span)));
}

/** Imports and stages, which have `needs`, `inputs` and `with` in common. */
function entryPaths({ fields }: WorkflowDocument): Path[] {
  return [...fields.imports.map((_, index) => ['imports', index]), ...fields.nodes.map((_, index) => ['nodes', index])];
}

/** The templates of the file's own stages. */
export function stageTokens(document: WorkflowDocument): Token[] {
  return document.stages.flatMap(({ segments, path, fields }) => [
    ...segments.flatMap(({ pieces }) => tokensIn(pieces)),
    ...['env', 'source', ...(Array.isArray(fields.items) ? [] : ['items'])].flatMap((key) =>
      tokensAt(document, [...path, key]),
    ),
  ]);
}

/** The templates in the values that the file hands to others. */
export function parameterTokens(document: WorkflowDocument): Token[] {
  return entryPaths(document).flatMap((path) => tokensAt(document, [...path, 'with']));
}

/** The one index behind definition, references, rename and hover. */
export function mentionsIn({ scopes, root }: Composition): Mention[] {
  const stages = new Map(
    scopes.flatMap(({ prefix, document }) => document.stages.map((stage) => [prefix + stage.fields.id, stage])),
  );
  const mentions: Mention[] = [];
  const add = (scope: Scope, name: string, within: Span): void => {
    const id = scope.prefix + name;
    const [stage, span] = [stages.get(id), findIn(within, name)];
    // A YAML alias follows its anchor, even if it happens to be spelled like the stage.
    if (stage && span && !textOf(within).startsWith('*')) mentions.push({ span, stage, id });
  };
  const addTokens = (scope: Scope, tokens: Token[]): void => {
    for (const token of tokens) if (token.kind === 'artifact') add(scope, token.stage, token.span);
  };
  for (const scope of scopes) {
    const { document } = scope;
    const places = [['id'], ['needs'], ['inputs'], ['when', 'output_of'], ['send_back', 'to']];
    const paths = [['inputs'], ...entryPaths(document).flatMap((path) => places.map((place) => [...path, ...place]))];
    for (const path of paths) for (const { text, span } of textsAt(document, path)) add(scope, text.trim(), span);
    for (const { section } of document.stages)
      if (section && textOf(section.heading) === section.id) add(scope, section.id, section.heading);
    addTokens(scope, stageTokens(document));
    // A parameter's value names stages by their final ids.
    addTokens(root, parameterTokens(document));
  }
  return mentions;
}

export function mentionAt(composition: Composition | undefined, offset: number): Mention | undefined {
  const file = composition?.root.document.source.file;
  return (composition ? mentionsIn(composition) : []).find(
    ({ span }) => span.source.file === file && touches(span, offset),
  );
}

/** The id where it is declared, without any quotes. */
export function declarationOf(stage: DeclaredStage): Span {
  return findIn(stage.at('id'), stage.fields.id) ?? stage.at('id');
}
