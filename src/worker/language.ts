import { posixRelative } from '../core/files';
import { analyse, problemsOf } from '../core/language/analysis';
import { complete } from '../core/language/completion';
import { hover } from '../core/language/hover';
import { definition, references, rename, renameRange } from '../core/language/navigation';
import { fileLinks, outline } from '../core/language/outline';
import { previewPrompt } from '../core/language/prompt-preview';
import type { Query } from '../core/language/types';
import { locate } from '../core/syntax/source';
import { isMarkdown } from '../core/workflow/document';
import type { Inspection, LanguageApi } from '../protocol/worker';

function inspect(query: Query): Inspection {
  const base = {
    name: '',
    identity: posixRelative(query.root, query.file),
    inputs: [],
    stages: [],
    symbols: [],
  };
  if (!isMarkdown(query.file)) return { ...base, problems: problemsOf(query) };
  const { composition, index, problems } = analyse(query);
  const fields = composition?.root.document.fields;
  const inCycles = composition?.stages.filter(({ id }) => !index?.topology.depth.has(id)) ?? [];
  const stages = [...(index?.topology.order ?? []), ...inCycles].filter(({ scope }) => !scope.group);
  return {
    ...base,
    problems,
    name: fields?.name ?? '',
    inputs: Object.keys(fields?.inputs ?? {}),
    symbols: outline(query),
    stages: stages.map(({ id, needs, declared }) => ({
      id,
      needs,
      mode: declared.fields.mode,
      agents: declared.fields.providers.map(({ provider }) => provider),
      location: locate(declared.section?.heading ?? declared.at('id')),
    })),
  };
}

export const languageApi: LanguageApi = {
  inspect,
  complete,
  hover,
  definition,
  references,
  renameRange,
  rename,
  fileLinks,
  previewPrompt,
  layOut: async (nodes) => (await import('./layout')).layOut(nodes),
};
