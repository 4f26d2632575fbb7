import { isMap, isScalar, isSeq } from 'yaml';
import { type Fix, replacement } from '../syntax/problems';
import { type Span, textOf } from '../syntax/source';
import type { DeclaredStage, WorkflowDocument } from './document';

/** A new line below the one in which `span` ends. */
function lineBelow(title: string, { source, end }: Span, line: string): Fix {
  const rest = source.text.slice(end, source.lineStart(source.position(end).line + 1));
  return replacement(title, source.span(end + rest.search(/[\r\n]|$/)), source.lineBreak + line);
}

/** What stands before `span` on its line. */
function leadOf({ source, start }: Span): string {
  return source.text.slice(start - source.position(start).character, start);
}

/** Gives a stage's key a value, in the style that the stage is written in. */
export function setKey(
  title: string,
  { yaml }: WorkflowDocument,
  stage: DeclaredStage,
  key: string,
  value: string,
): Fix | undefined {
  const [entry, present] = [yaml.nodeAt(stage.path), yaml.nodeAt([...stage.path, key])];
  if (!isMap(entry)) return undefined;
  if (present) return replacement(title, yaml.spanOf(present), value);
  const mode = stage.at('mode');
  return entry.flow
    ? replacement(title, mode.source.span(mode.end), `, ${key}: ${value}`)
    : lineBelow(title, mode, `${' '.repeat(leadOf(stage.keyAt('mode')).length)}${key}: ${value}`);
}

export function addNeed(document: WorkflowDocument, stage: DeclaredStage, name: string): Fix | undefined {
  const { yaml } = document;
  const title = `Add '${name}' to the needs of '${stage.fields.id}'`;
  const needs = yaml.nodeAt([...stage.path, 'needs']);
  // Other stages may share a list that has an anchor.
  if (needs?.anchor) return undefined;
  if (!isSeq(needs) || !needs.items.length) {
    const written = isScalar(needs) ? [textOf(yaml.spanOf(needs))] : stage.fields.needs;
    return setKey(title, document, stage, 'needs', `[${[...written, name].join(', ')}]`);
  }
  const last = yaml.spanOf(needs.items.at(-1));
  return needs.flow
    ? replacement(title, last.source.span(last.end), `, ${name}`)
    : lineBelow(title, last, `${/^ */.exec(leadOf(yaml.spanOf(needs)))?.[0]}- ${name}`);
}
