import { LIMITS } from '../limits';
import { readFields, requireUnquoted } from '../syntax/fields';
import { parseBlocks } from '../syntax/markdown';
import { Problems } from '../syntax/problems';
import type { Source, Span } from '../syntax/source';
import { type Path, YamlBlock } from '../syntax/yaml';
import { TOO_MANY_STAGES } from '../syntax/yaml-parse';
import { attachSections } from './attach-sections';
import { checkText } from './check-literals';
import {
  type ImportFields,
  importSchema,
  plainStageSchema,
  type StageFields,
  stageSchema,
  type WorkflowFields,
  workflowSchema,
} from './schema';
import type { PromptSegment, Section } from './sections';
import { splitTemplate } from './templates';

/** An entry of the front matter, with the way back to where it was written. */
export interface Declared<Fields> {
  fields: Fields;
  path: Path;
  at(...path: Path): Span;
  keyAt(...path: Path): Span;
}

export interface DeclaredStage extends Declared<StageFields> {
  /** Its mode could not be read, and almost every rule depends on that. */
  broken: boolean;
  /** The keys that have an error. Rules about them would only echo it. */
  lost: ReadonlySet<string>;
  /** The keys as written, before defaults. */
  keys: string[];
  section: Section | undefined;
  segments: PromptSegment[];
}

/** Whatever could be understood of one workflow file. */
export interface WorkflowDocument {
  source: Source;
  yaml: YamlBlock;
  fields: WorkflowFields;
  stages: DeclaredStage[];
  imports: Declared<ImportFields>[];
  /** The top-level keys that have an error. `nodes` and `imports` are among them if an entry has no name. */
  lost: ReadonlySet<string>;
}

export function isMarkdown(file: string): boolean {
  return /\.md$/i.test(file);
}

/** The YAML between the `---` lines, and the offset of the closing one's end. */
export function findFrontMatter(
  source: Source,
  problems: Problems,
): { start: number; end: number; bodyLine: number } | undefined {
  const { text } = source;
  const first = Math.max(0, text.search(/\S/));
  const opening = /^---[ \t]*(\r\n?|\n|$)/.exec(text.slice(first, first + 1000));
  if (!opening) {
    problems.error(
      'front-matter',
      source.span(first, first + 1),
      "A workflow starts with a line '---', followed by YAML with its name and nodes.",
    );
    return undefined;
  }
  const start = first + opening[0].length;
  for (let line = source.position(first).line + 1; source.lineStart(line) < text.length; line++) {
    const end = source.lineStart(line);
    if (text.slice(end, source.lineStart(line + 1)).trim() === '---') return { start, end, bodyLine: line + 1 };
  }
  problems.error(
    'front-matter',
    source.span(first, first + 3),
    "The front matter is never closed. End it with a line '---'.",
  );
  return undefined;
}

export type Parse = (source: Source, problems: Problems) => WorkflowDocument | undefined;

export function parseWorkflow(source: Source, reported: Problems): WorkflowDocument | undefined {
  let problems = reported;
  const markdown = isMarkdown(source.file);
  const front = markdown ? findFrontMatter(source, problems) : { start: 0, end: source.text.length, bodyLine: 0 };
  if (!front) return undefined;
  const yaml = new YamlBlock(source, front.start, front.end, problems);
  if (yaml.value === undefined) return undefined;
  // The editor still wants the stages of half-typed YAML, but whatever else seems wrong there is an echo.
  if (yaml.hasSyntaxErrors) problems = new Problems();
  const top = readFields(workflowSchema, yaml, [], problems, { name: '', nodes: [] });
  const fields = top.value;
  if (!fields) return undefined;
  if (fields.nodes.length > LIMITS.stages) return void problems.error('limit', yaml.keyAt(['nodes']), TOO_MANY_STAGES);
  checkText('name', fields.name, yaml.at(['name']), problems);
  requireUnquoted(yaml, ['repeat_force_run_count'], problems);
  for (const worktree of Object.keys(fields.worktrees))
    requireUnquoted(yaml, ['worktrees', worktree, 'create_branch'], problems);

  const stages = fields.nodes.flatMap(
    (node, index) => readStage(node, yaml, ['nodes', index], markdown, problems) ?? [],
  );
  const imports = fields.imports.flatMap((_, index) => {
    const { value } = readFields(importSchema, yaml, ['imports', index], problems);
    return value ? [declared(value, yaml, ['imports', index])] : [];
  });
  if (markdown) attachSections(source, parseBlocks(source, front.bodyLine), stages, problems);
  else if (imports.length)
    problems.error('import', yaml.keyAt(['imports']), "Only a Markdown workflow can have 'imports'.");
  const lost = new Set(top.lost);
  if (stages.length < fields.nodes.length || lost.has('')) lost.add('nodes');
  if (imports.length < fields.imports.length) lost.add('imports');
  return { source, yaml, fields, stages, imports, lost };
}

function declared<Fields>(fields: Fields, yaml: YamlBlock, path: Path): Declared<Fields> {
  return {
    fields,
    path,
    at: (...rest) => yaml.at([...path, ...rest]),
    keyAt: (...rest) => yaml.keyAt([...path, ...rest]),
  };
}

function readStage(
  node: unknown,
  yaml: YamlBlock,
  path: Path,
  markdown: boolean,
  problems: Problems,
): DeclaredStage | undefined {
  // A stage with a wrong mode keeps its name, so that those who need it are not blamed as well.
  const standIns = { mode: 'parallel' };
  const plain = markdown ? undefined : readFields(plainStageSchema, yaml, path, problems, standIns);
  const { value: fields, lost } = plain ?? readFields(stageSchema, yaml, path, problems, standIns);
  if (!fields) return undefined;
  if (fields.max_items !== undefined) requireUnquoted(yaml, [...path, 'max_items'], problems);
  const segments = (plain?.value?.prompt_segments ?? []).map(({ role, content }, index) => ({
    role,
    pieces: splitTemplate(content, yaml.at([...path, 'prompt_segments', index, 'content'])),
  }));
  const keys = Object.keys(Object(node));
  return Object.assign(declared(fields, yaml, path), {
    broken: lost.has('mode'),
    lost,
    keys,
    section: undefined,
    segments,
  });
}
