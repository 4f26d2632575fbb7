import * as vscode from 'vscode';
import type { JobId } from '../protocol/worker';

/** Answers the agent `vscode` with the editor's own language models, which only the extension host can reach. */
export class EditorModels {
  private readonly requests = new Map<JobId, vscode.CancellationTokenSource>();

  constructor(private readonly onText: (job: JobId, text: string) => void) {}

  async ask(job: JobId, { prompt, model: wanted }: { prompt: string; model?: string }): Promise<void> {
    const source = new vscode.CancellationTokenSource();
    this.requests.set(job, source);
    try {
      const models = await vscode.lm.selectChatModels();
      const model = wanted ? models.find(({ id, family, name }) => [id, family, name].includes(wanted)) : models[0];
      if (!models.length)
        throw new Error(
          'The editor offers no language model. Sign in to Copilot, or install an extension that provides one.',
        );
      if (!model)
        throw new Error(`The editor has no model '${wanted}'. It has: ${models.map(({ id }) => id).join(', ')}.`);
      const tokens = await model.countTokens(prompt, source.token);
      if (tokens > model.maxInputTokens)
        throw new Error(
          `The prompt is too long for ${model.name}: ${tokens} tokens, where it takes ${model.maxInputTokens}.`,
        );
      const response = await model.sendRequest(
        [vscode.LanguageModelChatMessage.User(prompt)],
        { justification: 'To answer the plan or stage that you started.' },
        source.token,
      );
      for await (const text of response.text) {
        if (source.token.isCancellationRequested) return;
        this.onText(job, text);
      }
    } finally {
      this.requests.delete(job);
      source.dispose();
    }
  }

  cancel(job: JobId): void {
    this.requests.get(job)?.cancel();
  }
}
