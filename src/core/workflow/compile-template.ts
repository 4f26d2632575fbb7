import * as path from 'node:path';
import { own } from '../schema';
import { type Fix, replacement } from '../syntax/problems';
import { reportUnreadable } from '../syntax/read-source';
import { textOf } from '../syntax/source';
import { clip } from '../text';
import type { CompileContext } from './compile-context';
import { type ComposedStage, resolveId, type Scope } from './compose';
import { setKey } from './fixes';
import type { Part } from './graph';
import {
  ARTIFACT_NAMES,
  fileNameIn,
  hasKnownPrefix,
  type Piece,
  splitTemplate,
  TOKEN_PREFIXES,
  type Token,
} from './templates';

/** No path or id is longer, and a token is not put together beyond it. */
const LONGEST_TOKEN = 5000;

const text = (value: string): Part[] => [{ kind: 'text', text: value }];

/** Reads the files and variables that a template names, and checks its references. Values are never scanned again. */
export function compileTemplate(
  pieces: readonly Piece[],
  stage: ComposedStage,
  inWorktree: boolean,
  context: CompileContext,
): Part[] {
  const { problems, composition, index } = context;

  function variable(token: Token, name: string, advice: string): Part[] {
    if (name === 'project_name') return text(path.basename(context.root));
    problems.error('unset-variable', token.span, `'${name}' is not set. ${advice}`);
    return [];
  }

  function artifact(token: Token & { kind: 'artifact' }, scope: Scope): Part[] {
    const id = resolveId(composition, scope, token.stage);
    const name = ARTIFACT_NAMES.find((known) => known === token.name);
    if (token.inCode && !index.topology.byId.has(id)) {
      const meant = name && problems.guess(token.stage, index.namesIn(scope));
      if (meant)
        problems.warn(
          'unknown-stage',
          token.span,
          `There is no stage '${token.stage}', so this stays text. Did you mean '${meant}'?`,
          {
            fix: respelt(token, `{{${meant}.${name}}}`),
          },
        );
      return text(token.text);
    }
    const target = index.upstream(stage, id, token.stage, scope, token.span);
    if (!target) return [];
    if (!name) {
      problems.unknownName(
        'unknown-artifact',
        { ...token.span, start: token.span.start + textOf(token.span).lastIndexOf('.') + 1 },
        `A stage has no '${token.name}'.`,
        token.name,
        ARTIFACT_NAMES,
        `Use one of: ${ARTIFACT_NAMES.join(', ')}.`,
      );
      return [];
    }
    if (name.startsWith('findings') && !target.declared.fields.findings && !target.declared.lost.has('findings')) {
      const isAgent = ['parallel', 'sequential'].includes(target.declared.fields.mode);
      const title = `Give '${token.stage}' 'findings: true'`;
      problems.error(
        'no-findings',
        token.span,
        `Stage '${token.stage}' keeps no findings. ${isAgent ? "Give it 'findings: true', or use" : 'Use'} its output.`,
        { fix: isAgent ? setKey(title, target.scope.document, target.declared, 'findings', 'true') : undefined },
      );
    }
    return [{ kind: 'artifact', stage: id, name }];
  }

  function file(token: Token & { value: string }): Part[] {
    const name = token.value;
    try {
      const committed = inWorktree ? context.includes.committedPath(name) : undefined;
      return committed
        ? [{ kind: 'committed-file', path: committed }]
        : [{ kind: 'text', ...context.includes.read(name) }];
    } catch (error) {
      reportUnreadable('file-policy', fileNameIn(token), name, error, problems);
      return [];
    }
  }

  function unknown(token: Token, scope: Scope): Part[] {
    const inner = token.text.slice(2, -2).trim();
    const [, prefix = '', rest] = /^(\w+)\s*:(.*)$/s.exec(inner) ?? [];
    const [, name = '', artifact = 'output'] =
      /^(.*?)(?:\.((?:output|findings)\w*))?$/s.exec(inner.slice(0, 300).toLowerCase()) ?? [];
    const kind = TOKEN_PREFIXES.find((known) => known === prefix) ?? (prefix && problems.guess(prefix, TOKEN_PREFIXES));
    const isStage = index.topology.byId.has(resolveId(composition, scope, name));
    const meant = kind ? `{{${kind}:${rest}}}` : isStage && `{{${name}.${artifact}}}`;
    const advice = meant
      ? `Did you mean ${clip(meant, 60)}?`
      : 'Use {{<stage>.output}}, {{file:…}} or {{env:…}}, or put it in backticks to keep it as text.';
    problems.error('template', token.span, `Unknown template ${clip(token.text, 60)}. ${advice}`, {
      fix: meant ? respelt(token, meant) : undefined,
    });
    return [];
  }

  function compile(piece: Piece, scope: Scope, insideParameter: boolean): Part[] {
    if (typeof piece === 'string') return text(piece);
    const complain = (message: string): Part[] => {
      problems.error('template', piece.span, message);
      return [];
    };
    if ('value' in piece && !piece.value) return complain(`${piece.text} names nothing. Put a name after the colon.`);
    switch (piece.kind) {
      case 'artifact':
        return artifact(piece, scope);
      case 'file':
        return file(piece);
      case 'var':
        return variable(piece, piece.value, "The only variable is 'project_name'.");
      case 'env': {
        const value = own(context.environment, piece.value);
        if (value === undefined)
          problems.error('unset-variable', piece.span, `Environment variable '${piece.value}' is not set.`);
        return [{ kind: 'env', name: piece.value, value: value ?? '' }];
      }
      case 'param': {
        if (insideParameter)
          return complain("A parameter's value cannot hold {{param:…}}. Outer parameters pass down by themselves.");
        const parameter = scope.parameters.get(piece.value);
        if (!parameter && context.supplied?.has(piece.value)) return text(piece.text);
        if (!parameter)
          return variable(piece, piece.value, "Give it a value under 'with' where this workflow is imported.");
        return splitTemplate(parameter.value, parameter.span).flatMap((inner) =>
          compile(typeof inner === 'string' ? inner : { ...inner, inCode: piece.inCode }, composition.root, true),
        );
      }
      case 'unknown':
        return piece.inCode && !hasKnownPrefix(piece) ? text(piece.text) : unknown(piece, scope);
    }
  }

  const compiled: Part[][] = [];
  for (let next = 0; next < pieces.length; ) {
    const joined = joinAroundParameters(pieces, next, stage.scope);
    const scope = joined ? composition.root : stage.scope;
    for (const piece of joined?.pieces ?? pieces.slice(next, next + 1)) compiled.push(compile(piece, scope, !!joined));
    next += joined?.count ?? 1;
  }
  return compiled.flat();
}

function respelt({ span, text: written }: Token, proper: string): Fix | undefined {
  return textOf(span) === written ? replacement(`Change to ${clip(proper, 60)}`, span, proper) : undefined;
}

/** Parameters are replaced before templates are read, so one may be part of a token, as in `{{file:{{param:path}}}}`. */
function joinAroundParameters(
  pieces: readonly Piece[],
  start: number,
  { parameters }: Scope,
): { pieces: Piece[]; count: number } | undefined {
  const isOpen = (written: string): boolean => /\{\{[^{}]*$/.test(written.slice(-LONGEST_TOKEN));
  const [lead, first] = [pieces[start], pieces[start + 1]];
  if (typeof lead !== 'string' || typeof first !== 'object' || first.kind !== 'param' || !isOpen(lead))
    return undefined;
  let [joined, count] = [lead, 1];
  while (isOpen(joined)) {
    const piece = pieces[start + count];
    const more =
      typeof piece === 'object' ? (piece.kind === 'param' ? parameters.get(piece.value)?.value : undefined) : piece;
    if (more === undefined) break;
    joined += more;
    count++;
  }
  return count > 1 ? { pieces: splitTemplate(joined, first.span, () => first.inCode), count } : undefined;
}
