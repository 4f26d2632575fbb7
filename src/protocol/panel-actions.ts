import * as v from 'valibot';

const text = v.string();

export const recordFileSchema = v.union([
  v.object({ kind: v.picklist(['call', 'generated']), path: text }),
  v.object({ kind: v.picklist(['output', 'findings']), stage: text }),
]);

/** The panel shows what agents wrote, so the host takes nothing from it on trust. */
export const panelActionSchema = v.variant('do', [
  v.object({
    do: v.picklist(['stop', 'resume', 'runAgain', 'raiseBudget', 'exportReport', 'openWorkflow', 'setUpAgents']),
  }),
  v.object({
    do: v.picklist([
      'retry',
      'retryWithNote',
      'retryWithAgent',
      'oneMoreRound',
      'acceptAnyway',
      'reply',
      'continueInTerminal',
      'editOutput',
      'compareWithEarlier',
      'allowAndContinue',
      'applyWorktree',
      'compareWorktrees',
      'openSource',
      'reveal',
    ] as const),
    stage: text,
  }),
  v.object({ do: v.literal('answerGate'), stage: text, approved: v.boolean(), note: text, attempt: v.number() }),
  v.object({ do: v.picklist(['openChanges', 'undo', 'redo']), stage: v.optional(text), file: v.optional(text) }),
  v.object({ do: v.literal('open'), file: recordFileSchema }),
  v.object({ do: v.literal('compareFiles'), before: recordFileSchema, after: recordFileSchema, title: text }),
  v.object({ do: v.literal('followLink'), target: text }),
]);
export type PanelAction = v.InferOutput<typeof panelActionSchema>;
