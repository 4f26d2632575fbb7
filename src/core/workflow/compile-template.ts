import * as path from 'node:path';
import { describeError } from '../errors';
import { clip } from '../text';
import type { CompileContext } from './compile-context';
import { type ComposedStage, resolveId, type Scope } from './compose';
import { own } from './fields';
import type { Part } from './graph';
import { ARTIFACT_NAMES, hasKnownPrefix, type Piece, splitTemplate, type Token } from './templates';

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
    if (token.inCode && !index.topology.byId.has(id)) return text(token.text);
    const target = index.upstream(stage, id, token.stage, scope, token.span);
    if (!target) return [];
    const name = ARTIFACT_NAMES.find((known) => known === token.name);
    if (!name) {
      problems.unknownName(
        'unknown-artifact',
        token.span,
        `A stage has no '${token.name}'.`,
        token.name,
        ARTIFACT_NAMES,
        `Use one of: ${ARTIFACT_NAMES.join(', ')}.`,
      );
      return [];
    }
    if (name.startsWith('findings') && !target.declared.fields.findings && !target.declared.broken) {
      problems.error(
        'no-findings',
        token.span,
        `Stage '${token.stage}' keeps no findings. Give it 'findings: true', or use its output.`,
      );
    }
    return [{ kind: 'artifact', stage: id, name }];
  }

  function file(token: Token, name: string): Part[] {
    try {
      const committed = inWorktree ? context.includes.committedPath(name) : undefined;
      return committed ? [{ kind: 'committed-file', path: committed }] : text(context.includes.read(name));
    } catch (error) {
      problems.error('file-policy', token.span, describeError(error));
      return [];
    }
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
        return file(piece, piece.value);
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
        if (!parameter)
          return variable(piece, piece.value, "Give it a value under 'with' where this workflow is imported.");
        return splitTemplate(parameter.value, parameter.span).flatMap((inner) =>
          compile(inner, composition.root, true),
        );
      }
      case 'unknown':
        if (hasKnownPrefix(piece)) return complain(`Remove the space after '{{' in ${clip(piece.text, 60)}.`);
        if (piece.inCode) return text(piece.text);
        return complain(
          `Unknown template ${clip(piece.text, 60)}. Use {{<stage>.output}}, {{file:…}} or {{env:…}}, or put it in backticks to keep it as text.`,
        );
    }
  }

  return pieces.flatMap((piece) => compile(piece, stage.scope, false));
}
