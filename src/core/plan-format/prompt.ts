import { fenced } from '../text';

export const PLAN_MARK = '[plan-mode]';
export const PLAN_END = 'PLAN READY';
export const CRITIQUE_LEAD = 'Review this plan as a critical colleague would.';
/** Of the blocks in which a plan goes back to the agent. */
export const LABELS = {
  answer: 'Your answer',
  edited: 'The plan as the person has edited it',
  comments: 'Comments on the plan',
  question: 'Your question',
  reply: "The person's reply",
} as const;
export const HISTORY_END = 'The person now says:';
const REQUEST_LEAD = 'The request follows.\n\n---\n\n';

/** A labelled piece of context. */
export interface ContextBlock {
  label: string;
  text: string;
  /** The path of a file that is not text, and goes with the prompt. */
  attachment?: string;
  /** The name of an MCP server of the user's that the agent may use. */
  mcp?: string;
}

export function extrasOf(blocks: readonly ContextBlock[]): { attachments: string[]; mcp: string[] } {
  return {
    attachments: blocks.flatMap(({ attachment }) => attachment ?? []),
    mcp: blocks.flatMap(({ mcp }) => mcp ?? []),
  };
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
export function isEndLine(line: string): boolean {
  return line.length < 40 && line.replace(/[*_`#.]/g, '').trim() === PLAN_END;
}

/** The plan before its closing line. Empty where there is no such line. */
export function beforeEndLine(answer: string): string {
  const text = answer.trim();
  const start = text.lastIndexOf('\n') + 1;
  return isEndLine(text.slice(start)) ? text.slice(0, start).trimEnd() : '';
}

export function isCompletePlan(answer: string): boolean {
  return beforeEndLine(answer) !== '';
}

/** The request in a plan prompt and the files that its context names, for the mock. */
export function readPlanPrompt(prompt: string): { request: string; files: string[] } {
  const lead = prompt.indexOf(REQUEST_LEAD);
  const body = prompt.slice(lead === -1 ? PLAN_MARK.length : lead + REQUEST_LEAD.length);
  const asked = body.slice(body.lastIndexOf(`\n${HISTORY_END}\n`) + 1).replace(HISTORY_END, '');
  const named = body.matchAll(/^(?:~{3,} (?:file|selection): (.+?)(?: \(lines? [\d-]+\))?|\+\+\+ b\/([^\t\n]+)\t?)$/gm);
  return {
    request: asked.slice(0, asked.search(/^~{3}|$(?![\s\S])/m)),
    files: [...new Set(Array.from(named, (match) => match[1] ?? match[2] ?? ''))].slice(0, 20),
  };
}
