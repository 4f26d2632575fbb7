import { NotText } from '../files';
import { reportUnreadable } from '../syntax/read-source';
import { fenced } from '../text';
import { checkName } from './check-literals';
import type { CompileContext } from './compile-context';
import type { DeclaredStage } from './document';
import type { AgentStage, Part } from './graph';

/** A text file joins the prompt, where every agent can get it and its secrets are masked. */
export function withAttachments(
  stage: AgentStage,
  { fields, at }: DeclaredStage,
  { includes, problems }: CompileContext,
): AgentStage {
  const parts: Part[] = [];
  const attachments: AgentStage['attachments'] = [];
  for (const [index, name] of (fields.attach ?? []).entries()) {
    const span = at('attach', index);
    if (name.includes('{{')) checkName('attach', name, span, problems);
    else
      try {
        const { text, includedFrom } = includes.read(name);
        parts.push({ kind: 'text', text: `\n\n${fenced(`Attached: ${includedFrom}`, text)}`, includedFrom });
      } catch (error) {
        if (error instanceof NotText) attachments.push(includes.digest(name));
        else reportUnreadable('file-policy', span, name, error, problems);
      }
  }
  return { ...stage, prompt: [...stage.prompt, { role: 'shared', parts }], attachments };
}
