import * as path from 'node:path';
import { isInside, realPath, resolveFrom } from '../files';
import { parseBlocks } from '../syntax/markdown';
import { type Location, locate, Source, type Span, touches } from '../syntax/source';
import { RESERVED_IDS } from '../workflow/check-stage';
import type { Composition } from '../workflow/compose';
import { ID_PATTERN } from '../workflow/schema';
import { isStageLevel } from '../workflow/sections';
import { compositionOf, documentOf, sourceOf } from './analysis';
import { declarationOf, type Mention, mentionAt, mentionsIn } from './names';
import { linksIn } from './outline';
import type { Query, Rename } from './types';

/** Fine as ids, but YAML would read them as something else where they stand unquoted. */
const YAML_WORDS = /^(null|-+|\.\.\.)$/;

/** The stage's own id within a mention: `apply` in `fix.apply`. */
function idIn({ span, stage }: Mention): Span {
  return span.source.span(span.end - stage.fields.id.length, span.end);
}

/** The workflows that contain the stage of `target`, and every place where they name it. */
function usesOf(
  query: Query,
  target: Mention,
  workflowFiles: string[],
): { composition: Composition; uses: Mention[] }[] {
  const home = target.stage.at().source.file;
  return [...new Set([home, query.file, ...workflowFiles.map(realPath)])].flatMap((file) => {
    const composition = compositionOf({ ...query, file });
    if (!composition) return [];
    const isRelated = composition.scopes.some(({ document }) => document.source.file === home);
    const uses = (isRelated ? mentionsIn(composition) : []).filter(
      ({ stage }) => stage.fields.id === target.stage.fields.id && stage.at().source.file === home,
    );
    return isRelated ? [{ composition, uses }] : [];
  });
}

/** A file that cannot be read well enough to tell whether it names a stage of `home`, and that mentions a file which leads there. */
function brokenImporter(query: Query, home: string, workflowFiles: string[]): string | undefined {
  const files = new Map(
    [home, query.file, ...workflowFiles.map(realPath)].map((file) => [file, documentOf({ ...query, file })]),
  );
  // What is imported need not be named like a workflow.
  for (const [file, document] of files) {
    const names = [
      ...(document?.imports.map(({ fields }) => fields.path) ?? []),
      ...(document?.stages.flatMap(({ fields }) => fields.workflow ?? []) ?? []),
    ];
    for (const child of names.map((name) => realPath(resolveFrom(path.dirname(file), name))))
      if (!files.has(child) && isInside(query.root, child)) files.set(child, documentOf({ ...query, file: child }));
  }
  const related = [...files.keys()].filter((file) =>
    compositionOf({ ...query, file })?.scopes.some(({ document }) => document.source.file === home),
  );
  return [...files].find(([file, document]) => {
    if (document && !document.yaml.hasSyntaxErrors && !document.lost.has('imports') && !document.lost.has('nodes'))
      return false;
    const { text } = sourceOf({ ...query, file });
    return file === home ? document?.yaml.hasSyntaxErrors : related.some((each) => text.includes(path.basename(each)));
  })?.[0];
}

function distinctPlaces(found: { uses: Mention[] }[]): Location[] {
  const spans = found.flatMap(({ uses }) => uses.map(idIn));
  return [...new Map(spans.map((span) => [`${span.source.file}:${span.start}`, span])).values()]
    .sort((a, b) => a.source.file.localeCompare(b.source.file) || a.start - b.start)
    .map(locate);
}

/** From a mention to the stage's id; from that id to its prompt; from a path to the file. */
export function definition(query: Query, offset: number): Location | undefined {
  const mention = mentionAt(compositionOf(query), offset);
  if (!mention) {
    const link = linksIn(query).find(({ span }) => touches(span, offset));
    return link && locate(new Source(link.target, '').span(0));
  }
  const declaration = declarationOf(mention.stage);
  const isThere = declaration.source === mention.span.source && declaration.start === mention.span.start;
  return locate((isThere && mention.stage.section?.heading) || declaration);
}

export function references(query: Query, offset: number, workflowFiles: string[]): Location[] {
  const target = mentionAt(compositionOf(query), offset);
  return target ? distinctPlaces(usesOf(query, target, workflowFiles)) : [];
}

export function renameRange(query: Query, offset: number): Location | undefined {
  const target = mentionAt(compositionOf(query), offset);
  return target && touches(idIn(target), offset) ? locate(idIn(target)) : undefined;
}

export function rename(query: Query, offset: number, newName: string, workflowFiles: string[]): Rename {
  const target = mentionAt(compositionOf(query), offset);
  if (!target) return { refusal: 'Only a stage can be renamed. Put the cursor on its id.' };
  const [oldName, name] = [target.stage.fields.id, newName.trim()];
  if (name === oldName) return { edits: [] };
  if (!ID_PATTERN.test(name))
    return { refusal: 'An id holds only lower-case letters, digits, dots, dashes and underscores.' };
  if (RESERVED_IDS.includes(name) || YAML_WORDS.test(name)) return { refusal: `The id '${name}' is reserved.` };

  const broken = brokenImporter(query, target.stage.at().source.file, workflowFiles);
  if (broken) return { refusal: `Correct the YAML of ${path.basename(broken)} first, or a mention could be missed.` };
  const found = usesOf(query, target, workflowFiles);
  for (const { composition, uses } of found) {
    const file = path.basename(composition.root.document.source.file);
    const wanted = new Set(uses.map(({ id }) => id.slice(0, -oldName.length) + name));
    const clash = mentionsIn(composition).find(({ id }) => wanted.has(id));
    if (clash) return { refusal: `There is already a stage '${clash.id}' in ${file}.` };
  }
  const { source } = target.stage.at();
  const bodyLine = source.position(documentOf({ ...query, file: source.file })?.yaml.end ?? 0).line + 1;
  if (parseBlocks(source, bodyLine).some((block) => isStageLevel(block) && block.text === name))
    return { refusal: `The heading '## ${name}' is part of a prompt now, and would start this stage's section.` };
  return { edits: distinctPlaces(found).map((location) => ({ location, text: name })) };
}
