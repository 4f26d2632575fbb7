import * as fs from 'node:fs';
import * as path from 'node:path';
import { resolveFrom } from '../files';
import { findIn, locate, type Span } from '../syntax/source';
import { listSome } from '../text';
import type { StageFields } from '../workflow/schema';
import { fileNameIn } from '../workflow/templates';
import { documentOf } from './analysis';
import { declarationOf, parameterTokens, stageTokens } from './names';
import type { FileLink, Query, StageSymbol } from './types';

/** Such as `review loop: codex, claude`. */
export function summarise({ mode, providers }: StageFields): string {
  const kind = mode === 'sequential' && providers.some(({ role }) => role === 'reviewer') ? 'review loop' : mode;
  return providers.length ? `${kind}: ${listSome(providers.map(({ provider }) => provider))}` : kind;
}

export function outline(query: Query): StageSymbol[] {
  const stages = (documentOf(query)?.stages ?? []).filter(({ fields }) => fields.id.trim());
  return stages.map((stage) => ({
    id: stage.fields.id,
    detail: stage.broken ? '' : summarise(stage.fields),
    declaration: locate(declarationOf(stage)),
    section: stage.section && { whole: locate(stage.section.span), heading: locate(stage.section.heading) },
  }));
}

/** The paths in a workflow that lead to something. */
export function linksIn(query: Query): { span: Span; target: string }[] {
  const document = documentOf(query);
  if (!document) return [];
  const link = (folder: string, name: string | undefined, within: Span): { span: Span; target: string }[] => {
    const span = name && findIn(within, name);
    const target = resolveFrom(folder, name ?? '');
    return span && fs.existsSync(target) ? [{ span, target }] : [];
  };
  const here = path.dirname(query.file);
  return [
    ...document.imports.flatMap((entry) => link(here, entry.fields.path, entry.at('path'))),
    ...document.stages.flatMap((stage) => link(here, stage.fields.workflow, stage.at('workflow'))),
    ...[...stageTokens(document), ...parameterTokens(document)].flatMap((token) =>
      token.kind === 'file' ? link(query.root, token.value, fileNameIn(token)) : [],
    ),
  ];
}

export function fileLinks(query: Query): FileLink[] {
  return linksIn(query).map(({ span, target }) => ({ location: locate(span), target }));
}
