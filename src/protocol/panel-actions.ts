import * as z from 'zod/mini';

const text = z.string();

export const recordFileSchema = z.union([
  z.object({ kind: z.enum(['call', 'generated']), path: text }),
  z.object({ kind: z.enum(['output', 'findings']), stage: text }),
]);

/** The panel shows what agents wrote, so the host takes nothing from it on trust. */
export const panelActionSchema = z.discriminatedUnion('do', [
  z.object({
    do: z.enum(['stop', 'resume', 'runAgain', 'raiseBudget', 'exportReport', 'openWorkflow', 'setUpAgents']),
  }),
  z.object({
    do: z.enum([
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
  z.object({ do: z.literal('answerGate'), stage: text, approved: z.boolean(), note: text, attempt: z.number() }),
  z.object({ do: z.enum(['applyBranch', 'discardBranch', 'openCheckout', 'terminalInCheckout']) }),
  z.object({ do: z.literal('answerPermission'), id: text, answer: z.enum(['once', 'always', 'deny']) }),
  z.object({ do: z.enum(['openChanges', 'undo', 'redo']), stage: z.optional(text), file: z.optional(text) }),
  z.object({ do: z.literal('open'), file: recordFileSchema }),
  z.object({ do: z.literal('compareFiles'), before: recordFileSchema, after: recordFileSchema, title: text }),
  z.object({ do: z.literal('followLink'), target: text }),
]);
export type PanelAction = z.infer<typeof panelActionSchema>;
