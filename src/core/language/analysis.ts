import * as path from 'node:path';
import { loadConfig } from '../config/config';
import { type Problem, Problems } from '../syntax/problems';
import { readSource } from '../syntax/read-source';
import { Source } from '../syntax/source';
import { warnAboutAgents } from '../workflow/check-agents';
import { type Composition, compose } from '../workflow/compose';
import { parseWorkflow, type WorkflowDocument } from '../workflow/document';
import { type LoadedWorkflow, loadWorkflow } from '../workflow/load';
import type { Query } from './types';

const MOST_CACHED_CHARS = 12_000_000;

/** By file, least recently used first. */
const parsed = new Map<string, { text: string; document: WorkflowDocument | undefined; problems: Problems }>();
let cachedChars = 0;

/** Only parsing is cached, by the text itself. All that depends on other files is redone, so nothing goes stale. */
function parseOnce(source: Source, problems: Problems): WorkflowDocument | undefined {
  const { file, text } = source;
  let entry = parsed.get(file);
  cachedChars += text.length - (entry?.text.length ?? 0);
  if (entry?.text !== text) {
    const found = new Problems();
    entry = { text, document: parseWorkflow(source, found), problems: found };
  }
  parsed.delete(file);
  parsed.set(file, entry);
  for (const [oldest, old] of parsed) {
    if (cachedChars <= MOST_CACHED_CHARS) break;
    parsed.delete(oldest);
    cachedChars -= old.text.length;
  }
  problems.adopt(entry.problems);
  return entry.document;
}

export function isConfig(file: string): boolean {
  return /^config\.ya?ml$/.test(path.basename(file));
}

export function sourceOf({ file, buffers }: Query): Source {
  const empty = new Source(file, '');
  return readSource(file, buffers, empty.span(0), new Problems()) ?? empty;
}

/** The file by itself, without its imports. */
export function documentOf(query: Query): WorkflowDocument | undefined {
  return isConfig(query.file) ? undefined : parseOnce(sourceOf(query), new Problems());
}

export function compositionOf(query: Query): Composition | undefined {
  const document = documentOf(query);
  return document && compose(document, query.root, query.buffers, new Problems(), parseOnce);
}

/** The parameters that some importer of the file gives it. */
function suppliedTo(query: Query, workflowFiles: string[]): Set<string> {
  const scopes = workflowFiles.flatMap((file) => compositionOf({ ...query, file })?.scopes ?? []);
  return new Set(
    scopes.flatMap(({ document, parameters }) => (document.source.file === query.file ? [...parameters.keys()] : [])),
  );
}

/** A workflow that is made to be imported is judged with what it gets from those among `workflowFiles` that do. */
export function analyse(query: Query, workflowFiles: string[] = []): LoadedWorkflow {
  return loadWorkflow({
    ...query,
    missingPrograms: 'warning',
    parse: parseOnce,
    supplied: suppliedTo(query, workflowFiles),
  });
}

/** Those of a workflow may lie in its imports or in the config. */
export function problemsOf(query: Query): Problem[] {
  if (!isConfig(query.file)) return analyse(query).problems;
  const problems = new Problems();
  warnAboutAgents(loadConfig(query.root, problems, query), problems);
  return problems.list;
}
