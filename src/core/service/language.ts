import { posixRelative } from '../files';
import { analyse, problemsOf } from '../language/analysis';
import { outline } from '../language/outline';
import type { Query, StageSymbol } from '../language/types';
import type { Problem } from '../syntax/problems';
import { type Location, locate } from '../syntax/source';
import { resolveId } from '../workflow/compose';
import { isMarkdown } from '../workflow/document';

export { complete } from '../language/completion';
export { hover } from '../language/hover';
export { definition, references, rename, renameRange } from '../language/navigation';
export { fileLinks } from '../language/outline';
export { previewPrompt } from '../language/prompt-preview';
export { Topology } from '../workflow/order';

export interface Inspection {
  problems: Problem[];
  name: string;
  identity: string;
  inputs: string[];
  hasSetup?: boolean;
  /** All stages, imported ones too, in running order. */
  stages: { id: string; needs: string[]; mode: string; agents: string[]; sendsBackTo?: string; location: Location }[];
  /** Those that this file declares. */
  symbols: StageSymbol[];
}

export function inspect(query: Query, workflowFiles?: string[]): Inspection {
  const base = {
    name: '',
    identity: posixRelative(query.root, query.file),
    inputs: [],
    stages: [],
    symbols: [],
  };
  if (!isMarkdown(query.file)) return { ...base, problems: problemsOf(query) };
  const { composition, index, problems } = analyse(query, workflowFiles);
  const fields = composition?.root.document.fields;
  const inCycles = composition?.stages.filter(({ id }) => !index?.topology.depth.has(id)) ?? [];
  const stages = [...(index?.topology.order ?? []), ...inCycles].filter(({ scope }) => !scope.group);
  return {
    ...base,
    problems,
    name: fields?.name ?? '',
    inputs: Object.keys(fields?.inputs ?? {}),
    hasSetup: fields?.setup !== undefined,
    symbols: outline(query),
    stages: stages.map(({ id, needs, declared, scope }) => ({
      id,
      needs,
      mode: declared.fields.mode,
      agents: declared.fields.providers.map(({ provider }) => provider),
      sendsBackTo:
        composition && declared.fields.send_back && resolveId(composition, scope, declared.fields.send_back.to),
      location: locate(declared.section?.heading ?? declared.at('id')),
    })),
  };
}
