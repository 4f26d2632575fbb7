import { shortHash } from '../../hash';
import { plannedFiles } from '../../plan-format/files';
import { CRITIQUE_LEAD, LABELS, PLAN_END, PLAN_MARK, readPlanPrompt } from '../../plan-format/prompt';
import { plannedSteps } from '../../plan-format/steps';
import { clip, countCodePoints, plural } from '../../text';
import type { CallOrigin } from '../types';

export const MOCK_APPROVAL =
  '## Major Issues\nNone\n\n## Minor Issues\nNone\n\n## Nitpicks\nNone\n\n---\nVERDICT: NO_FINDINGS\n';
const DISCLAIMER = 'Written by the mock agent. No model was asked.';

function firstLine(text: string): string {
  return clip(/\S.*/.exec(text)?.[0].replaceAll('<!--', '').replaceAll('`', '') ?? '', 160);
}

/** The latest plan that a prompt hands back, and what the person said after it. */
function underRevision(prompt: string): { plan: string; remarks: string[] } | undefined {
  const opening = [...prompt.matchAll(new RegExp(`^(~{3,}) (?:${LABELS.answer}|${LABELS.edited})$`, 'gm'))].at(-1);
  const end = opening ? prompt.indexOf(`\n${opening[1]}`, opening.index) : -1;
  if (!opening || end === -1) return undefined;
  const remarks = prompt
    .slice(end)
    .matchAll(new RegExp(`^(?:On .{1,2000}, from .{1,100}:|~{3,} ${LABELS.reply})\n(.+)`, 'gm'));
  return {
    plan: prompt.slice(opening.index + opening[0].length, end),
    remarks: Array.from(remarks, (match) => firstLine(match[1] ?? '')).slice(0, 20),
  };
}

function mockPlan(prompt: string): string {
  const { request, files } = readPlanPrompt(prompt);
  const { plan = '', remarks = [] } = underRevision(prompt) ?? {};
  const named = (plan ? plannedFiles(plan).map((file) => file.path) : files).map((file) => `\`${file}\``);
  const kept = plannedSteps(plan);
  const steps = kept.length
    ? kept
    : [
        `Read ${named.slice(0, 3).join(', ') || 'the code in question'} and note what it does today.`,
        `Make the change: ${firstLine(request) || 'as the context suggests'}`,
        'Cover the new behaviour with a test, and run the tests.',
      ];
  return [
    `> ${DISCLAIMER}`,
    '## Steps',
    [...steps, ...remarks.map((remark) => `As you commented: ${remark}`)]
      .map((step, index) => `${index + 1}. ${step.replaceAll('\n', '\n   ')}`)
      .join('\n'),
    '## Files',
    named.map((file) => `- ${file}`).join('\n') || '- None were named in the request.',
    '## Risks',
    '- Callers may rely on the present behaviour.',
    `${PLAN_END}\n`,
  ].join('\n\n');
}

function mockStage(prompt: string, agent: string, origin: CallOrigin, seed: number | null | undefined): string {
  const facts = [
    `Node: ${origin.stage}`,
    `Task: ${origin.task}`,
    `Provider: ${agent}`,
    `Role: ${origin.role}`,
    `Audit Round: ${origin.audit ?? 'n/a'}`,
    `Round: ${origin.round}`,
    `Prompt length: ${countCodePoints(prompt)} characters`,
    ...(seed == null
      ? []
      : [`Seed Marker: ${shortHash(JSON.stringify([seed, origin.stage, origin.task, origin.audit, origin.round]))}`]),
  ];
  return `# Mock Invocation Output\n\n> ${DISCLAIMER}\n\n${facts.map((fact) => `- ${fact}`).join('\n')}\n`;
}

function mockFindings(prompt: string, origin: CallOrigin): string {
  const body = prompt.includes('JSON array of at most')
    ? JSON.stringify([{ mock: origin.stage }])
    : `- A mock finding from ${origin.task} in ${origin.stage}.`;
  return `<!-- findings -->\n${body}\n<!-- /findings -->\n`;
}

/** A well-formed answer to whatever kind of prompt this is, made from the prompt alone. */
export function madeUpAnswer(
  prompt: string,
  agent: string,
  origin: CallOrigin | undefined,
  seed: number | null | undefined,
): string {
  if (origin?.role === 'reviewer') return MOCK_APPROVAL;
  const findings = origin?.findings ? mockFindings(prompt, origin) : '';
  if (prompt.startsWith(PLAN_MARK)) return (findings && `${findings}\n`) + mockPlan(prompt);
  if (prompt.startsWith(CRITIQUE_LEAD))
    return `${/^L\d+(?=: 1\. )/m.exec(prompt)?.[0] ?? 'L1'}: Say how this step will be checked. ${DISCLAIMER}\n`;
  if (origin) return mockStage(prompt, agent, origin, seed) + (findings && `\n${findings}`);
  return `> ${DISCLAIMER}\n\nThe prompt has ${plural(countCodePoints(prompt), 'character')} and begins: ${firstLine(prompt)}\n`;
}
