import { findIn, type Span } from '../syntax/source';

export const ARTIFACT_NAMES = [
  'output',
  'findings',
  'output_path',
  'findings_path',
  'output_size',
  'findings_size',
  'output_sha256',
  'findings_sha256',
] as const;
export type ArtifactName = (typeof ARTIFACT_NAMES)[number];
export const TOKEN_PREFIXES = ['file', 'env', 'var', 'param'] as const;

export const TOKEN_MEANINGS: Record<ArtifactName | (typeof TOKEN_PREFIXES)[number], string> = {
  output: "The stage's whole result.",
  findings: "The stage's findings alone.",
  output_path: "The absolute path of the stage's result file.",
  findings_path: "The absolute path of the stage's findings file.",
  output_size: "The size of the stage's result, in bytes.",
  findings_size: "The size of the stage's findings, in bytes.",
  output_sha256: "The SHA-256 digest of the stage's result.",
  findings_sha256: "The SHA-256 digest of the stage's findings.",
  file: "A file's text, read before the run starts. The path is relative to the project.",
  env: 'An environment variable. Its value is left out of saved prompts.',
  var: "The only variable is `project_name`, the name of the project's folder.",
  param: 'A value that the importing workflow gives under `with`.',
};

export type Token = { text: string; span: Span; inCode: boolean } & (
  | { kind: 'artifact'; stage: string; name: string }
  | { kind: (typeof TOKEN_PREFIXES)[number]; value: string }
  | { kind: 'unknown' }
);
export type Piece = string | Token;

function classify(text: string, span: Span, inCode: boolean): Token {
  const inner = text.slice(2, -2);
  const kind = TOKEN_PREFIXES.find((prefix) =>
    (prefix === 'param' ? inner.trimStart() : inner).startsWith(`${prefix}:`),
  );
  if (kind) return { text, span, inCode, kind, value: inner.slice(inner.indexOf(':') + 1).trim() };
  const reference = inner.trim();
  const dot = reference.lastIndexOf('.');
  const [stage, name] = [reference.slice(0, Math.max(0, dot)), reference.slice(dot + 1)];
  if (/^[a-z0-9._-]+$/.test(stage) && /^[\w-]+$/.test(name))
    return { text, span, inCode, kind: 'artifact', stage, name };
  return { text, span, inCode, kind: 'unknown' };
}

/**
 * Cuts `text`, which stands at `span`, into plain text and tokens. A YAML string may be spelled with
 * quotes and escapes, so a token that cannot be found in the span is placed on all of it.
 */
export function splitTemplate(text: string, span: Span, isCode: (offset: number) => boolean = () => false): Piece[] {
  const pieces: Piece[] = [];
  const spelled = span.source.text.slice(span.start, span.end);
  let [taken, searchFrom] = [0, 0];
  for (const { 0: token, index } of text.matchAll(/\{\{[^{}]*\}\}/g)) {
    if (index > taken) pieces.push(text.slice(taken, index));
    taken = index + token.length;
    const found = spelled.indexOf(token, searchFrom);
    searchFrom = found === -1 ? spelled.length : found + token.length;
    const at = found === -1 ? span : span.source.span(span.start + found, span.start + searchFrom);
    pieces.push(classify(token, at, isCode(at.start)));
  }
  if (taken < text.length) pieces.push(text.slice(taken));
  return pieces;
}

/** The first token in `text` that a prompt would fill in, as opposed to another tool's, such as `{{.Id}}`. */
export function ownTokenIn(text: string, span: Span): Token | undefined {
  return splitTemplate(text, span)
    .filter((piece) => typeof piece !== 'string')
    .find((token) =>
      token.kind === 'artifact' ? ARTIFACT_NAMES.some((name) => name === token.name) : hasKnownPrefix(token),
    );
}

export function hasKnownPrefix(token: Token): boolean {
  return TOKEN_PREFIXES.some((prefix) => token.text.slice(2).trimStart().startsWith(`${prefix}:`));
}

/** Where a file token's path stands, or the whole token where YAML spells it otherwise. */
export function fileNameIn({ span, value }: Token & { value: string }): Span {
  return findIn({ ...span, start: span.start + '{{file:'.length }, value) ?? span;
}
