import { shortHash } from '../../hash';
import { CRITIQUE_LEAD, PLAN_END, PLAN_MARK, readPlanPrompt } from '../../plan/prompt';
import { clip, countCodePoints, plural } from '../../text';
import type { Seat } from '../types';

export const MOCK_APPROVAL =
  '## Major Issues\nNone\n\n## Minor Issues\nNone\n\n## Nitpicks\nNone\n\n---\nVERDICT: NO_FINDINGS\n';
const DISCLAIMER = 'Written by the mock agent. No model was asked.';

function firstLine(text: string): string {
  return clip(/\S.*/.exec(text)?.[0].replaceAll('<!--', '').replaceAll('`', '') ?? '', 160);
}

function mockPlan(prompt: string): string {
  const { request, files } = readPlanPrompt(prompt);
  const remarks = Array.from(
    prompt.matchAll(/^(?:On .*, from .*:|~{3,} The person's reply)\n(.+)/gm),
    (match) => match[1] ?? '',
  ).slice(0, 20);
  const named = files.map((file) => `\`${file}\``);
  return [
    `> ${DISCLAIMER}`,
    '## Steps',
    [
      `1. Read ${named.slice(0, 3).join(', ') || 'the code in question'} and note what it does today.`,
      `2. Make the change: ${firstLine(request) || 'as the context suggests'}`,
      ...remarks.map((remark, index) => `${index + 3}. As you commented: ${firstLine(remark)}`),
      `${remarks.length + 3}. Cover the new behaviour with a test, and run the tests.`,
    ].join('\n'),
    '## Files',
    named.map((file) => `- ${file}`).join('\n') || '- None were named in the request.',
    '## Risks',
    '- Callers may rely on the present behaviour.',
    `${PLAN_END}\n`,
  ].join('\n\n');
}

function mockStage(prompt: string, agent: string, seat: Seat, seed: number | null | undefined): string {
  const facts = [
    `Node: ${seat.stage}`,
    `Task: ${seat.task}`,
    `Provider: ${agent}`,
    `Role: ${seat.role}`,
    `Audit Round: ${seat.audit ?? 'n/a'}`,
    `Round: ${seat.round}`,
    `Prompt length: ${countCodePoints(prompt)} characters`,
    ...(seed == null
      ? []
      : [`Seed Marker: ${shortHash(JSON.stringify([seed, seat.stage, seat.task, seat.audit, seat.round]))}`]),
  ];
  return `# Mock Invocation Output\n\n> ${DISCLAIMER}\n\n${facts.map((fact) => `- ${fact}`).join('\n')}\n`;
}

function mockFindings(prompt: string, seat: Seat): string {
  const body = prompt.includes('JSON array of at most')
    ? JSON.stringify([{ mock: seat.stage }])
    : `- A mock finding from ${seat.task} in ${seat.stage}.`;
  return `<!-- findings -->\n${body}\n<!-- /findings -->\n`;
}

/** A well-formed answer to whatever kind of prompt this is, made from the prompt alone. */
export function madeUpAnswer(
  prompt: string,
  agent: string,
  seat: Seat | undefined,
  seed: number | null | undefined,
): string {
  if (seat?.role === 'reviewer') return MOCK_APPROVAL;
  const findings = seat?.findings ? mockFindings(prompt, seat) : '';
  if (prompt.startsWith(PLAN_MARK)) return (findings && `${findings}\n`) + mockPlan(prompt);
  if (prompt.startsWith(CRITIQUE_LEAD))
    return `${/^L\d+(?=: 1\. )/m.exec(prompt)?.[0] ?? 'L1'}: Say how this step will be checked. ${DISCLAIMER}\n`;
  if (seat) return mockStage(prompt, agent, seat, seed) + (findings && `\n${findings}`);
  return `> ${DISCLAIMER}\n\nThe prompt has ${plural(countCodePoints(prompt), 'character')} and begins: ${firstLine(prompt)}\n`;
}
