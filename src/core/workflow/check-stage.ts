import type { DeclaredStage, WorkflowDocument } from './document';
import type { Role } from './graph';
import type { Problems } from './problems';
import { ID_PATTERN, type StageFields } from './schema';

type Key = keyof StageFields;
type Kind = Exclude<StageFields['mode'], 'sequential'> | 'single-agent sequential' | 'review loop';

export const RESERVED_IDS = ['.', '..', 'logs', 'manifests', 'workspace-exports', 'preflight'];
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

/** The rules that a file can break all by itself. */
export function checkDocument(document: WorkflowDocument, problems: Problems): void {
  for (const stage of document.stages) checkStage(stage, problems);
  const inputStages = document.stages.filter((stage) => stage.fields.mode === 'input').map((stage) => stage.fields.id);
  for (const [input, id] of Object.entries(document.fields.inputs)) {
    const imported = document.imports.some((entry) => id.startsWith(`${entry.fields.as}.`));
    if (inputStages.includes(id) || imported) continue;
    problems.unknownName(
      'unknown-stage',
      document.yaml.at(['inputs', input]),
      `Input '${input}' must name a stage with 'mode: input'; '${id}' is none.`,
      id,
      inputStages,
    );
  }
}

function checkStage(stage: DeclaredStage, problems: Problems): void {
  const { fields } = stage;
  const { id } = fields;
  if (!ID_PATTERN.test(id))
    problems.error(
      'invalid-id',
      stage.at('id'),
      `Invalid id '${id}'. Use only lower-case letters, digits, dots, dashes and underscores.`,
    );
  else if (RESERVED_IDS.includes(id))
    problems.error('invalid-id', stage.at('id'), `The id '${id}' is reserved for run records. Choose another.`);
  if (stage.broken) return;

  const kind = kindOf(fields);
  for (const key of stage.keys) {
    const value: unknown = Reflect.get(fields, key);
    if (value === undefined || ['id', 'mode', 'prompt_segments', ...ALLOWED_KEYS[kind]].includes(key)) continue;
    if (!isEmpty(value) || kind === 'foreach' || key === 'worktree') {
      problems.error('misplaced-key', stage.keyAt(key), `'${key}' does not apply to this ${kind} stage. Remove it.`);
    }
  }
  for (const key of REQUIRED_KEYS[kind] ?? []) {
    if (fields[key] == null) problems.error('missing-key', stage.at('mode'), `This ${kind} stage needs '${key}'.`);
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
  if (fields.mode === 'parallel' || fields.mode === 'sequential') checkAgents(stage, kind, problems);
}

function checkAgents(stage: DeclaredStage, kind: Kind, problems: Problems): void {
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
  const heading =
    stage.section?.heading ??
    (stage.keys.includes('prompt_segments') || !/\.md$/i.test(stage.at().source.file) ? stage.at('id') : undefined);
  for (const role of new Set(kind === 'review loop' ? roles : (['executor'] as const))) {
    if (heading && !hasText(stage, role))
      problems.error('blank-prompt', heading, `The ${role} prompt of '${id}' is blank. Say what the agent should do.`);
  }
}
