import { inlineCode } from '../text';
import { describeProgress, describeSpent, describeStage, runTime, runWord } from './describe';
import { type RunState, spentBy } from './state';

/** The head of a run's `summary.md` and of its report. */
export function summaryLines(run: RunState, withErrors = true): string[] {
  const facts = [
    `Workflow: ${run.workflow}`,
    ...(run.name ? [`Name: ${inlineCode(run.name)}`] : []),
    `Run ID: ${run.id}`,
    `Status: ${runWord(run)}, ${describeProgress(run)}${run.mock ? ' (mock agents)' : ''}`,
    `Started: ${new Date(run.startedAt).toISOString()}`,
    `Elapsed: ${runTime(run) || 'not known yet'}`,
    `Spent: ${run.mock ? 'nothing' : describeSpent(spentBy(run.stages.values())) || 'not reported'}`,
  ];
  const stages = [...run.stages.values()].map(
    (stage) =>
      `- \`${stage.id}\`: ${describeStage(stage)}${withErrors && stage.error ? `. ${stage.error.replace(/\s+/g, ' ')}` : ''}`,
  );
  return [...facts.map((fact) => `- ${fact}`), '', '## Stages', '', ...stages, ''];
}

export function failureMessage(run: RunState): string {
  const lines = [...run.stages.values()]
    .filter(({ status }) => status === 'failed' || status === 'blocked')
    .sort((a, b) => Number(a.status === 'blocked') - Number(b.status === 'blocked'))
    .map(({ status, id, error }) => `- ${status}: ${id} (${error})`);
  const more = lines.length > 40 ? [`- and ${lines.length - 40} more`] : [];
  return [`Workflow '${run.workflow}' failed:`, ...lines.slice(0, 40), ...more].join('\n');
}
