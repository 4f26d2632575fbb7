import type { Role } from '../agents/types';
import { fenced, inlineCode, plural } from '../text';
import { isAgentStage, isReviewLoop, type Part, withTemplates } from '../workflow/graph';
import { analyse } from './analysis';
import { lastResults, startOf } from './last-results';
import type { Query } from './types';

const MOST_RESULT_BYTES = 200_000;

/** Markdown. The prompts stand in fences, so that neither a file's text nor an agent's is rendered. */
export function previewPrompt(query: Query, stageId: string): string {
  const { stages = [], composition, project, problems } = analyse(query);
  const stage = withTemplates(stages).find(({ id }) => id === stageId);
  const title = `# Prompt of ${inlineCode(stageId)}`;
  if (!stage || !composition) return `${title}\n\nThis workflow has no such stage.\n`;
  if (!('prompt' in stage)) return `${title}\n\nA stage with \`mode: ${stage.mode}\` has no prompt.\n`;

  const findResult = lastResults(query.root, composition.root.document);
  const runs = new Set<string>();
  const render = (part: Part): string => {
    if (part.kind === 'text') return part.text;
    if (part.kind === 'env') return `[the value of ${part.name}]`;
    if (part.kind === 'committed-file') return `[${part.path}, as committed in the worktree]`;
    const [kind, aspect] = part.name.split('_');
    const input = stages.find(({ id }) => id === part.stage);
    if (input?.mode === 'input' && !aspect && input.text) return input.text;
    const last = findResult(part.stage, kind === 'findings' ? kind : 'output');
    if (!last) return `[${part.name} of ${part.stage}: not run yet]`;
    runs.add(last.runId);
    const { size_bytes: size, sha256 } = last.artifact;
    if (aspect) return aspect === 'path' ? last.file : aspect === 'size' ? String(size) : sha256;
    // What the masker holds back could be the first half of a secret.
    if (size <= MOST_RESULT_BYTES) return startOf(last, size);
    return `${project.masker.stream().push(startOf(last, MOST_RESULT_BYTES))}\n[cut here: the agent gets all ${plural(size, 'byte')}]`;
  };
  const roles: Role[] = isAgentStage(stage) && isReviewLoop(stage) ? ['executor', 'reviewer'] : ['executor'];
  const sections = roles.map((role) => {
    const parts = stage.prompt.flatMap((segment) => ([role, 'shared'].includes(segment.role) ? segment.parts : []));
    const heading = stage.mode === 'gate' ? 'Shown at the gate' : role === 'executor' ? 'Executor' : 'Reviewer';
    return `## ${heading}\n\n${fenced('markdown', project.masker.mask(parts.map(render).join('')))}`;
  });
  const errors = problems.filter(({ severity }) => severity === 'error').length;
  const notes = [
    errors > 0 && `The workflow has ${plural(errors, 'error')}. A template that has one is left out.`,
    runs.size > 0 && `Earlier outputs are from run ${[...runs].join(' and ')}.`,
    isAgentStage(stage) &&
      (roles.length > 1 || stage.findings || stage.access === 'plan') &&
      'A run adds its own instructions for reviews, findings and plans.',
  ];
  return `${[title, notes.filter(Boolean).join(' '), ...sections].filter(Boolean).join('\n\n')}\n`;
}
