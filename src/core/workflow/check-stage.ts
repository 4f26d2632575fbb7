import type { Role } from '../agents/types';
import { own } from '../schema';
import type { Problems } from '../syntax/problems';
import { checkStageLiterals } from './check-literals';
import { type DeclaredStage, isMarkdown } from './document';
import { ID_PATTERN, type StageFields } from './schema';
import { ownTokenIn } from './templates';

type Key = keyof StageFields;
type Kind = Exclude<StageFields['mode'], 'sequential'> | 'single-agent sequential' | 'review loop';

export const RESERVED_IDS = ['.', '..', 'logs', 'manifests', 'workspace-exports', 'preflight'];
const ALWAYS_ALLOWED = ['id', 'mode', 'prompt_segments'];
const AGENT_KEYS: Key[] = [
  'needs',
  'when',
  'providers',
  'findings',
  'continue_on_failure',
  'token_budget',
  'worktree',
  'plan',
  'read_only',
  'timeout_seconds',
  'attach',
  'mcp',
];

export const ALLOWED_KEYS: Record<Kind, readonly Key[]> = {
  input: ['source'],
  parallel: [...AGENT_KEYS, 'failure_threshold'],
  'single-agent sequential': [...AGENT_KEYS, 'depth'],
  'review loop': [...AGENT_KEYS, 'depth', 'audit_rounds', 'review_starts_with'],
  foreach: ['needs', 'when', 'workflow', 'item_input', 'items', 'max_items', 'inputs', 'with'],
  gate: ['needs', 'when', 'send_back'],
  command: ['needs', 'when', 'run', 'env', 'timeout_seconds', 'send_back', 'worktree'],
};
const REQUIRED_KEYS: Partial<Record<Kind, readonly Key[]>> = {
  input: ['source'],
  foreach: ['workflow', 'item_input', 'items'],
  command: ['run'],
};

function kindOf({ mode, providers }: StageFields): Kind {
  if (mode !== 'sequential') return mode;
  return providers.length > 1 ? 'review loop' : 'single-agent sequential';
}

function isEmpty(value: unknown): boolean {
  return value == null || value === false || (Array.isArray(value) && value.length === 0);
}

function hasText({ segments }: DeclaredStage, role: Role): boolean {
  return segments.some(
    (segment) =>
      [role, 'shared'].includes(segment.role) &&
      segment.pieces.some((piece) => typeof piece !== 'string' || piece.trim()),
  );
}

/** The rules that a stage can break all by itself. */
export function checkStage(stage: DeclaredStage, problems: Problems): void {
  const { fields, lost } = stage;
  const { id } = fields;
  if (!ID_PATTERN.test(id))
    problems.error(
      'invalid-id',
      stage.at('id'),
      `Invalid id '${id}'. Use only lower-case letters, digits, dots, dashes and underscores.`,
    );
  if (stage.broken) return;

  // Where the providers are unknown, so is whether this is a review loop; that kind allows the most.
  const kind = fields.mode === 'sequential' && lost.has('providers') ? 'review loop' : kindOf(fields);
  const allowed: readonly string[] = ALLOWED_KEYS[kind];
  for (const key of stage.keys) {
    const value = own<unknown>(fields, key);
    if (value === undefined || lost.has(key) || ALWAYS_ALLOWED.includes(key) || allowed.includes(key)) continue;
    if (!isEmpty(value) || kind === 'foreach' || key === 'worktree') {
      problems.error('misplaced-key', stage.keyAt(key), `'${key}' does not apply to this ${kind} stage. Remove it.`);
    }
  }
  for (const key of REQUIRED_KEYS[kind] ?? []) {
    if (fields[key] == null && !lost.has(key))
      problems.error('missing-key', stage.at('mode'), `This ${kind} stage needs '${key}'.`);
  }
  const heading = stage.section?.heading;
  if (kind !== 'review loop' && stage.segments.some((segment) => segment.role === 'reviewer')) {
    problems.error(
      'role-marker',
      heading ?? stage.at('id'),
      `Stage '${id}' has a reviewer block but no reviewer. Add one with 'role: reviewer', or remove the block.`,
    );
  }
  if (kind === 'foreach') {
    const text = stage.segments
      .flatMap((segment) => segment.pieces.map((piece) => (typeof piece === 'string' ? piece : piece.text)))
      .join('');
    const outsideComments = text
      .split('-->')
      .map((part, index, parts) => (index < parts.length - 1 ? (part.split('<!--')[0] ?? '') : part));
    if (outsideComments.join('').trim())
      problems.error(
        'foreach',
        heading ?? stage.at('id'),
        'The section of a foreach stage may hold only HTML comments.',
      );
  }
  checkStageLiterals(stage, problems);
  if (kind === 'command') checkCommand(stage, problems);
  if ((fields.mode === 'parallel' || fields.mode === 'sequential') && !lost.has('providers'))
    checkProviders(stage, kind, problems);
}

function checkCommand(stage: DeclaredStage, problems: Problems): void {
  const words = [stage.fields.run ?? []].flat();
  const span = stage.at('run');
  if (words[0]?.trim() === '' || words.some((word) => word.includes('\0')))
    problems.error('invalid-value', span, "'run' must start with a program, and cannot hold NUL.");
  if (ownTokenIn(words.join(' '), span))
    problems.warn(
      'template-in-command',
      span,
      "Templates are not expanded in 'run'. Hand the value over through 'env'.",
    );
  for (const name of Object.keys(stage.fields.env ?? {}).filter((each) => /[=\0]/.test(each)))
    problems.error('invalid-value', stage.keyAt('env', name), "A variable's name cannot hold '=' or NUL.");
}

function checkProviders(stage: DeclaredStage, kind: Kind, problems: Problems): void {
  const { id, providers, failure_threshold: threshold } = stage.fields;
  const roles = providers.map((provider) => provider.role);
  const firstReviewer = roles.indexOf('reviewer');
  const complain = (message: string): void => problems.error('providers', stage.at('providers'), message);
  if (!providers.length) complain(`Stage '${id}' has no providers. Name an agent, as in 'providers: [mock]'.`);
  else if (kind !== 'review loop') {
    if (firstReviewer !== -1) complain("A reviewer needs 'mode: sequential' and an executor before it.");
  } else if (firstReviewer === -1)
    complain(
      "Several providers in a sequential stage make a review loop. Give the last 'role: reviewer', or use 'mode: parallel'.",
    );
  else if (firstReviewer === 0 || roles.lastIndexOf('executor') > firstReviewer)
    complain('A review loop lists its executors first, then its reviewers.');

  if (kind === 'parallel' && threshold != null && threshold >= providers.length && providers.length) {
    problems.error(
      'invalid-value',
      stage.at('failure_threshold'),
      `'failure_threshold' must be below the number of providers, ${providers.length}.`,
    );
  }
  if (stage.lost.has('prompt_segments')) return;
  const blank =
    kind === 'review loop' ? roles.find((role) => !hasText(stage, role)) : !hasText(stage, 'executor') && 'executor';
  const heading = blank && (isMarkdown(stage.at().source.file) ? stage.section?.heading : stage.at('id'));
  if (heading)
    problems.error('blank-prompt', heading, `The ${blank} prompt of '${id}' is blank. Say what the agent should do.`);
}
