import { describeError, UserError } from '../../errors';
import type { DirectAdapter } from '../types';
import { emitText } from './shared';

export type EditorModel = (
  request: { prompt: string; model?: string },
  onText: (text: string) => void,
  signal: AbortSignal,
) => Promise<void>;

let editorModel: EditorModel | undefined;

/** The worker calls this. In a terminal there is no editor to ask. */
export function connectEditorModel(model: EditorModel): void {
  editorModel = model;
}

export function hasEditorModel(): boolean {
  return editorModel !== undefined;
}

export const vscode: DirectAdapter = {
  title: "The editor's language model",
  guarded: true,
  hasTools: false,
  async respond({ prompt, model, signal }, reply) {
    if (!editorModel) throw new UserError("The agent 'vscode' works only inside the editor. Choose another one here.");
    const onText = (text: string): void => {
      reply.answer += text;
      emitText(reply, 'text', text);
    };
    await editorModel({ prompt, model }, onText, signal).catch((error) => {
      throw new UserError(describeError(error));
    });
    reply.done = true;
  },
};
