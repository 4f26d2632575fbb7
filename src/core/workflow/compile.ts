import { reportUnreadable } from '../syntax/read-source';
import { slug } from '../text';
import { withAttachments } from './compile-attachments';
import type { CompileContext } from './compile-context';
import { compileItems, finishGroups } from './compile-foreach';
import { compileTemplate } from './compile-template';
import { compileWorktrees } from './compile-worktrees';
import { type ComposedStage, resolveId } from './compose';
import type { AgentStage, InputStage, Segment, SendBack, Stage, Task, Worktree } from './graph';
import type { StageFields } from './schema';
import { fileNameIn, splitTemplate } from './templates';

const DEFAULT_WARN_CHARS = 50_000;

export function compileStages(context: CompileContext): Stage[] {
  const { topology } = context.index;
  const worktrees = compileWorktrees(context);
  // Stages caught in a cycle cannot run, but their other problems are still worth reporting.
  const all = [...topology.order, ...context.composition.stages.filter(({ id }) => !topology.depth.has(id))];
  const members = new Map<ComposedStage | undefined, ComposedStage[]>();
  for (const stage of all) {
    const siblings = members.get(stage.scope.group);
    if (siblings) siblings.push(stage);
    else members.set(stage.scope.group, [stage]);
  }
  const compileAll = (group: ComposedStage | undefined): Stage[] =>
    (members.get(group) ?? []).map((stage) =>
      compileStage(stage, worktrees.get(stage.id), () => compileAll(stage), context),
    );
  const stages = compileAll(undefined);
  finishGroups(stages, context);
  return stages;
}

function compileStage(
  stage: ComposedStage,
  worktree: Worktree | undefined,
  compileBody: () => Stage[],
  context: CompileContext,
): Stage {
  const { declared, scope } = stage;
  const { fields } = declared;
  const upstream = (name: string, ...path: string[]): string => {
    const id = resolveId(context.composition, scope, name);
    context.index.upstream(stage, id, name, scope, declared.at(...path));
    return id;
  };
  const prompt = (): Segment[] =>
    declared.segments.map(({ role, pieces }) => ({ role, parts: compileTemplate(pieces, stage, !!worktree, context) }));
  const sendBack = (): SendBack | undefined => {
    if (!fields.send_back) return undefined;
    const to = upstream(fields.send_back.to, 'send_back', 'to');
    const target = context.index.topology.byId.get(to);
    if (
      target &&
      target !== stage &&
      !target.declared.broken &&
      (!['parallel', 'sequential', 'command'].includes(target.declared.fields.mode) ||
        target.scope.group !== scope.group)
    ) {
      context.problems.error(
        'send-back',
        declared.at('send_back', 'to'),
        'Work can only go back to an agent or command stage, within the same foreach instance.',
      );
    }
    return { to, max: fields.send_back.max };
  };
  const { when } = fields;
  const common = {
    id: stage.id,
    needs: stage.needs,
    when: when && {
      stage: upstream(when.output_of, 'when', 'output_of'),
      text: when.contains ?? when.not_contains ?? '',
      expected: when.contains !== undefined,
    },
  };
  switch (fields.mode) {
    case 'input':
      return { ...common, mode: 'input', ...readInput(stage, context) };
    case 'foreach':
      return {
        ...common,
        mode: 'foreach',
        ...compileItems(stage, context),
        template: compileBody(),
        itemStage: stage.itemStage?.id ?? '',
      };
    case 'gate':
      return { ...common, mode: 'gate', prompt: prompt(), sendBack: sendBack() };
    case 'command': {
      const env = Object.entries(fields.env ?? {}).map(
        ([name, value]) =>
          [name, compileTemplate(splitTemplate(value, declared.at('env', name)), stage, !!worktree, context)] as const,
      );
      return {
        ...common,
        mode: 'command',
        run: fields.run ?? [],
        env: Object.fromEntries(env),
        timeoutSeconds: fields.timeout_seconds,
        sendBack: sendBack(),
        worktree,
      };
    }
    default: {
      // Spreading is several times slower, which shows in a workflow of thousands of stages.
      const own = Object.assign(
        common,
        { mode: fields.mode, prompt: prompt(), worktree },
        agentSettings(stage, context),
      );
      return fields.attach?.length ? withAttachments(own, declared, context) : own;
    }
  }
}

function readInput(
  stage: ComposedStage,
  { includes, boundInputs, earlierInputs, problems }: CompileContext,
): Pick<InputStage, 'text' | 'includedFrom'> {
  const { source } = stage.declared.fields;
  if (source == null) return { text: '' };
  const span = stage.declared.at('source');
  const [token, ...rest] = splitTemplate(source.trim(), span);
  if (typeof token !== 'object' || token.kind !== 'file' || !token.value || rest.length) {
    problems.error('input-source', span, `'source' must be exactly one file token, such as "{{file:notes.md}}".`);
    return { text: '' };
  }
  if (stage === stage.scope.group?.itemStage) return { text: '' };
  try {
    const text = boundInputs.get(stage.id);
    return text === undefined ? includes.read(token.value) : { text };
  } catch (error) {
    const earlier = earlierInputs?.get(stage.id);
    if (!earlier) reportUnreadable('file-policy', fileNameIn(token), token.value, error, problems);
    return earlier ?? { text: '' };
  }
}

export function tasksOf(providers: StageFields['providers']): Task[] {
  const counts = { executor: 0, reviewer: 0 };
  return providers.map(({ provider, role, model, reasoning }) => ({
    id: `${slug(provider)}_${role}_${counts[role]++}`,
    agent: provider,
    role,
    model: model || undefined,
    effort: reasoning ?? undefined,
  }));
}

function agentSettings(
  { declared, needs }: ComposedStage,
  { config: { settings, unread }, problems }: CompileContext,
): Omit<AgentStage, 'id' | 'needs' | 'mode' | 'prompt'> {
  const { fields } = declared;
  const { warn_threshold_chars: warnChars = DEFAULT_WARN_CHARS, fail_threshold_chars: failChars = null } = {
    ...settings.token_budget,
    ...fields.token_budget,
  };
  if (
    fields.token_budget &&
    !unread.has('settings') &&
    !declared.lost.has('token_budget') &&
    warnChars !== null &&
    failChars !== null &&
    failChars < warnChars
  ) {
    problems.error(
      'token-budget',
      declared.at('token_budget'),
      `The fail threshold, ${failChars}, is below the warning threshold, ${warnChars}. Set both here.`,
    );
  }
  const auditRounds = fields.audit_rounds ?? 1;
  if (auditRounds > settings.max_audit_rounds && !unread.has('settings')) {
    problems.error(
      'invalid-value',
      declared.at('audit_rounds'),
      `'audit_rounds' is above 'settings.max_audit_rounds', ${settings.max_audit_rounds}.`,
    );
  }
  const reviewersFirst = fields.review_starts_with === 'reviewer';
  const readsSomething = (): boolean =>
    declared.segments.some(
      ({ role, pieces }) =>
        role !== 'executor' &&
        pieces.some((piece) => typeof piece !== 'string' && ['file', 'artifact'].includes(piece.kind)),
    );
  if (reviewersFirst && !needs.length && !readsSomething()) {
    problems.warn(
      'nothing-to-review',
      declared.at('review_starts_with'),
      'The reviewers start, but their prompt names no file or earlier stage to review.',
    );
  }
  return {
    tasks: tasksOf(fields.providers),
    access: fields.plan ? 'plan' : fields.read_only ? 'read-only' : 'edit',
    findings: fields.findings,
    depth: fields.depth ?? 1,
    auditRounds,
    reviewersFirst,
    failureThreshold: fields.failure_threshold ?? 0,
    continueOnFailure: fields.continue_on_failure,
    warnChars,
    failChars,
    timeoutSeconds: fields.timeout_seconds,
    mcp: fields.mcp,
  };
}
