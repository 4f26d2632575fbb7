import { type Consent, consentFor } from '../agents/consent';
import { withTemplates, worktreeOf } from '../workflow/graph';
import { agentsUsed, type Loaded } from './load';

/** Commands and setup profiles are real in a mock run too. */
export function consentForRun({ graph, project, request }: Loaded): Consent | undefined {
  const others = withTemplates(graph.stages).flatMap((stage): Parameters<typeof consentFor>[2] & object => {
    const setup = (worktreeOf(stage)?.setup ?? []).map((command): [string, string[]] => ['Setup', command]);
    if (stage.mode !== 'command' || request.plan) return setup;
    const variables = Object.keys(stage.env);
    const label = `Stage ${stage.id}${variables.length ? ` (sets ${variables.join(', ')})` : ''}`;
    return [
      ...setup,
      [label, stage.run, Object.values(stage.env).map((parts) => parts.filter(({ kind }) => kind === 'text'))],
    ];
  });
  const hasCheckouts = request.branch !== undefined || withTemplates(graph.stages).some(worktreeOf);
  if (graph.setup && hasCheckouts && !request.plan) others.unshift(['Setup', graph.setup]);
  return consentFor(project, agentsUsed(graph), others);
}
