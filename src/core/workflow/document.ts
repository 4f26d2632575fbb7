import { LIMITS } from '../limits';
import { nearest } from '../text';
import { readFields, requireUnquoted } from './fields';
import { type Block, parseBlocks } from './markdown';
import { Problems } from './problems';
import {
  type ImportFields,
  importSchema,
  plainStageSchema,
  type StageFields,
  stageSchema,
  type WorkflowFields,
  workflowSchema,
} from './schema';
import { headingText, isStageLevel, type PromptSegment, type Section, splitSections } from './sections';
import { locate, type Source, type Span } from './source';
import { splitTemplate } from './templates';
import { type Path, YamlBlock } from './yaml';

/** An entry of the front matter, with the way back to where it was written. */
export interface Declared<Fields> {
  fields: Fields;
  path: Path;
  at(...path: Path): Span;
  keyAt(...path: Path): Span;
}

export interface DeclaredStage extends Declared<StageFields> {
  /** Part of it could not be read, so rules that span its keys would only echo that error. */
  broken: boolean;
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
  // Parsing megabytes of YAML takes seconds, so a file that is plainly too long is refused before it.
  if (
    (source.text.slice(front.start, front.end).match(/\bmode"?: *"?(input|parallel|sequential|gate|command)\b/g)
      ?.length ?? 0) >
    2 * LIMITS.stages
  ) {
    problems.error(
      'limit',
      source.span(front.start),
      `A workflow may have at most ${LIMITS.stages.toLocaleString('en')} stages.`,
    );
    return undefined;
  }
  const yaml = new YamlBlock(source, front.start, front.end, problems);
  if (yaml.value === undefined) return undefined;
  // The editor still wants the stages of half-typed YAML, but whatever else seems wrong there is an echo.
  if (yaml.hasSyntaxErrors) problems = new Problems();
  const given: Record<string, unknown> = Object(yaml.value);
  const { value } = readFields(workflowSchema, yaml, [], problems);
  const fields = value ?? workflowSchema.parse({ name: '', nodes: Array.isArray(given.nodes) ? given.nodes : [] });
  requireUnquoted(yaml, ['repeat_force_run_count'], problems);
  for (const worktree of Object.keys(fields.worktrees))
    requireUnquoted(yaml, ['worktrees', worktree, 'create_branch'], problems);

  const stages = fields.nodes.flatMap(
    (node, index) => readStage(node, yaml, ['nodes', index], markdown, problems) ?? [],
  );
  const imports = fields.imports.flatMap((_, index) => {
    const entry = readFields(importSchema, yaml, ['imports', index], problems).value;
    return entry ? [declared(entry, yaml, ['imports', index])] : [];
  });
  if (markdown) attachSections(source, parseBlocks(source, front.bodyLine), stages, problems);
  else if (imports.length)
    problems.error('import', yaml.keyAt(['imports']), "Only a Markdown workflow can have 'imports'.");
  return { source, yaml, fields, stages, imports };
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
  const given: Record<string, unknown> = Object(node);
  const plain = markdown ? undefined : readFields(plainStageSchema, yaml, path, problems);
  const { value, intact } = plain ?? readFields(stageSchema, yaml, path, problems);
  // A stage with a wrong mode keeps its name, so that those who need it are not blamed as well.
  const fields = value ?? stageSchema.safeParse({ id: given.id, mode: 'parallel' }).data;
  if (!fields) return undefined;
  if (fields.max_items !== undefined) requireUnquoted(yaml, [...path, 'max_items'], problems);
  const segments = (plain?.value?.prompt_segments ?? []).map(({ role, content }, index) => ({
    role,
    pieces: splitTemplate(content, yaml.at([...path, 'prompt_segments', index, 'content'])),
  }));
  return { ...declared(fields, yaml, path), broken: !intact, keys: Object.keys(given), section: undefined, segments };
}

function attachSections(source: Source, blocks: Block[], stages: DeclaredStage[], problems: Problems): void {
  const ids = new Set(stages.map((stage) => stage.fields.id));
  const sections = new Map<string, Section>();
  for (const section of splitSections(source, blocks, ids, problems)) {
    if (!sections.has(section.id)) sections.set(section.id, section);
    else
      problems.error('duplicate-section', section.heading, `Duplicate node section '## ${section.id}'. Merge the two.`);
  }
  const strays = new Map(
    blocks.filter((block) => isStageLevel(block) && !ids.has(block.text)).map((block) => [block.text, block]),
  );
  for (const stage of stages) {
    const { id, mode } = stage.fields;
    stage.section = sections.get(id);
    stage.segments = stage.section?.segments ?? [];
    if (stage.section && mode === 'input') {
      problems.error('input-section', stage.section.heading, `Input stage '${id}' has no prompt. Remove this section.`);
    } else if (!stage.section && mode !== 'input' && mode !== 'command' && !stage.broken) {
      reportMissingSection(source, stage, strays, problems);
    }
  }
}

function reportMissingSection(
  source: Source,
  stage: DeclaredStage,
  strays: Map<string, Block>,
  problems: Problems,
): void {
  const { id } = stage.fields;
  const misspelt = problems.errorCount < 100 ? strays.get(nearest(id, strays.keys()) ?? '') : undefined;
  const heading = misspelt && locate(headingText(misspelt));
  const addition = `${source.text.endsWith('\n') ? '' : '\n'}\n## ${id}\n\n`;
  problems.error(
    'missing-section',
    stage.at('id'),
    `Missing node section: stage '${id}' needs its prompt under '## ${id}'.${misspelt ? ` Did you mean that by '## ${misspelt.text}'?` : ''}`,
    {
      fix: heading
        ? { title: `Change the heading to '## ${id}'`, edits: [{ location: heading, text: id }] }
        : {
            title: `Add the section '## ${id}'`,
            edits: [{ location: locate(source.span(source.text.length)), text: addition }],
          },
    },
  );
}
