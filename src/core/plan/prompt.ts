import { fenced } from '../text';

export const PLAN_MARK = '[plan-mode]';
export const PLAN_END = 'PLAN READY';
export const CRITIQUE_LEAD = 'Review this plan as a critical colleague would.';
const REQUEST_LEAD = 'The request follows.\n\n---\n\n';

/** A labelled piece of context. */
export interface ContextBlock {
  label: string;
  text: string;
}

export function withContext(request: string, blocks: readonly ContextBlock[]): string {
  const filled = blocks.filter(({ text }) => /\S/.test(text));
  return [request.trim(), ...filled.map(({ label, text }) => fenced(label, text))].filter(Boolean).join('\n\n');
}

export function planPrefix(explore: boolean): string {
  const tools = explore
    ? 'You may read and search the code, but do not edit files or run anything that changes them.'
    : 'Do not use tools, edit files or run code.';
  return `${PLAN_MARK} Write a plan for a person to review. Do not carry it out. ${tools}

Answer in Markdown, with these parts only:

## Steps
Brief, numbered steps.

## Files
A bullet for each file that would change, its path from the project root in backticks.

## Risks
Risks and open questions.

End with a last line of exactly: ${PLAN_END}
If you cannot plan without an answer from the person, ask your question and leave that line out.

${REQUEST_LEAD}`;
}

export function asPlanPrompt(prompt: string, explore: boolean): string {
  return prompt.startsWith(PLAN_MARK) ? prompt : planPrefix(explore) + prompt;
}

/** Emphasis or backticks around the closing line do not change what it says. */
export function isCompletePlan(answer: string): boolean {
  const text = answer.trimEnd();
  const lastLine = text.slice(text.lastIndexOf('\n') + 1);
  return lastLine.length < 40 && lastLine.replace(/[*_`#.]/g, '').trim() === PLAN_END && lastLine.length < text.length;
}

/** The request in a plan prompt and the files that its context names, for the mock. */
export function readPlanPrompt(prompt: string): { request: string; files: string[] } {
  const lead = prompt.indexOf(REQUEST_LEAD);
  const body = prompt.slice(lead === -1 ? PLAN_MARK.length : lead + REQUEST_LEAD.length);
  const named = body.matchAll(/^(?:~{3,} (?:file|selection): (.+?)(?: \(lines? [\d-]+\))?|\+\+\+ b\/([^\t\n]+)\t?)$/gm);
  return {
    request: body.slice(0, body.search(/^~{3}|$(?![\s\S])/m)),
    files: [...new Set(Array.from(named, (match) => match[1] ?? match[2] ?? ''))].slice(0, 20),
  };
}
