import * as vscode from 'vscode';
import type { ContextSource } from '../../core/plan/context';
import { clip, formatBytes, listSome } from '../../core/text';
import { pickAgent } from '../agents';
import { inert, reportErrors } from '../notify';
import type { Services } from '../services';
import { chosen, projectAt, uriOf } from '../workspace';
import { PromptPreview } from './preview';
import { asItIsNow, describeSource, fileSource, isSameSource, problemsSource } from './sources';

export interface PlanRequest {
  root: string;
  agent: string;
  request: string;
  sources: ContextSource[];
  effort?: string;
}

type Offer = vscode.QuickPickItem & { run?(): Promise<ContextSource[]> | ContextSource[]; source?: ContextSource };

const CONTEXT_BUTTON = { iconPath: new vscode.ThemeIcon('attach'), tooltip: 'Review Context' };
const AGENT_BUTTON = { iconPath: new vscode.ThemeIcon('hubot'), tooltip: 'Change Agent' };

type Question = Pick<vscode.InputBox, 'title' | 'placeholder' | 'prompt' | 'buttons'>;

/** What is typed goes to `draft` at once, so it is kept however the box ends. */
function askOnce(
  draft: { request: string },
  question: Question,
  onTyped: () => void,
): Promise<'send' | vscode.QuickInputButton | undefined> {
  const box = Object.assign(vscode.window.createInputBox(), question, { value: draft.request, ignoreFocusOut: true });
  return new Promise<'send' | vscode.QuickInputButton | undefined>((resolve) => {
    box.onDidAccept(() => {
      if (box.value.trim()) resolve('send');
      else box.validationMessage = 'Type something to send.';
    });
    box.onDidChangeValue((value) => {
      [draft.request, box.validationMessage] = [value, undefined];
      onTyped();
    });
    box.onDidTriggerButton(resolve);
    box.onDidHide(() => resolve(undefined));
    box.show();
  }).finally(() => box.dispose());
}

function additions({ engine }: Services, root: string, editor: vscode.TextEditor | undefined): Offer[] {
  const views = (['working', 'staged', 'branch', 'status', 'log'] as const).map(
    (view): ContextSource => ({ kind: 'git', view }),
  );
  const runCommand = async (): Promise<ContextSource[]> => {
    const command = await vscode.window.showInputBox({
      title: "Add a Command's Output",
      placeHolder: 'npm test',
      prompt: 'It runs now, in the project. A failure is context too.',
      ignoreFocusOut: true,
    });
    if (!command) return [];
    const options = {
      location: vscode.ProgressLocation.Notification,
      title: inert(`Running ${command}`),
      cancellable: true,
    };
    return vscode.window.withProgress(options, (_, token) =>
      engine
        .job({ token }, async (job) => [await engine.worker.captureCommand(job, projectAt(root), command)])
        .catch((error: unknown) => (token.isCancellationRequested ? [] : Promise.reject(error))),
    );
  };
  return [
    {
      label: '$(file) Files or images…',
      run: async () =>
        (
          (await vscode.window.showOpenDialog({ canSelectMany: true, defaultUri: uriOf(root), openLabel: 'Add' })) ?? []
        ).map(fileSource),
    },
    ...views.map((source) => ({
      label: `$(git-commit) ${describeSource(source).replace(/^./, (letter) => letter.toUpperCase())}`,
      run: () => [source],
    })),
    { label: '$(warning) Problems in this file', run: () => (editor ? problemsSource(editor, true) : []) },
    { label: "$(terminal) A command's output…", run: runCommand },
    {
      label: '$(plug) An MCP server of yours…',
      async run() {
        const prompt = "Its name in your agent's own settings. The planner may use all of its tools.";
        const name = (
          await vscode.window.showInputBox({ title: 'Add an MCP Server', prompt, ignoreFocusOut: true })
        )?.trim();
        return name ? [{ kind: 'mcp', name }] : [];
      },
    },
    {
      label: '$(clippy) The clipboard',
      run: async () => [{ kind: 'text', label: 'clipboard', text: await vscode.env.clipboard.readText() }],
    },
  ];
}

/** Shows what will be sent, how large it is and what was masked, until the user goes back. */
async function reviewContext(
  services: Services,
  draft: PlanRequest,
  editor: vscode.TextEditor | undefined,
  preview: PromptPreview,
): Promise<void> {
  const { worker } = services.engine;
  const project = projectAt(draft.root);
  const heading = (label: string): Offer => ({ label, kind: vscode.QuickPickItemKind.Separator });
  const describe = async (source: ContextSource): Promise<Offer> => {
    const facts = await worker.describeContext(project, [asItIsNow(source)]).then(
      ([block]) => ({
        description: formatBytes(block?.bytes ?? 0),
        detail: block?.masked.length ? `$(lock) Secrets masked in ${listSome(block.masked)}` : undefined,
      }),
      (error: Error) => ({ detail: `$(error) ${error.message}` }),
    );
    return { label: `$(close) ${describeSource(source)}`, ...facts, source };
  };
  for (;;) {
    const offers = Promise.all(draft.sources.map(describe)).then((included): Offer[] => [
      { label: '$(arrow-left) Back to the request' },
      { label: '$(eye) Show the whole prompt', run: () => preview.show().then(() => []) },
      heading('included; choose one to remove it'),
      ...included,
      heading('add'),
      ...additions(services, draft.root, editor),
    ]);
    const offer = await vscode.window.showQuickPick(offers, { title: 'What Will Be Sent', ignoreFocusOut: true });
    if (!offer?.run && !offer?.source) return;
    let added: ContextSource[] = [];
    await reportErrors(async () => {
      added = (await offer.run?.()) ?? [];
    });
    const stays = (source: ContextSource): boolean =>
      source !== offer.source && !added.some((each) => isSameSource(each, source));
    draft.sources = [...draft.sources.filter(stays), ...added];
    preview.update();
  }
}

/** The quick path is one question. Its two buttons lead to the context and the agent, and back. All of it goes to `draft`. */
export async function askForRequest(services: Services, draft: PlanRequest, onTyped: () => void): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  const preview = new PromptPreview(services, draft);
  try {
    for (;;) {
      const question = {
        title: `Plan This Change with ${draft.agent}`,
        placeholder: 'What should change?',
        prompt: inert(`No file will be touched. Context: ${listSome(draft.sources.map(describeSource), 4) || 'none'}.`),
        buttons: [CONTEXT_BUTTON, AGENT_BUTTON],
      };
      const next = chosen(
        await askOnce(draft, question, () => {
          preview.update();
          onTyped();
        }),
      );
      if (next === 'send') return;
      if (next === CONTEXT_BUTTON) await reviewContext(services, draft, editor, preview);
      else draft.agent = await pickAgent(services, draft.root, 'Plan This Change').catch(() => draft.agent);
    }
  } finally {
    await preview.dispose();
  }
}

type Reply = Pick<PlanRequest, 'root' | 'agent' | 'request'>;

export async function askForReply(
  services: Services,
  draft: Reply,
  asked: string | undefined,
  onTyped: () => void,
): Promise<void> {
  for (;;) {
    const question = {
      title: `Reply to ${draft.agent}`,
      placeholder: 'Answer its question, or ask for a change',
      prompt: asked && inert(clip(asked, 500)),
      buttons: [AGENT_BUTTON],
    };
    if (chosen(await askOnce(draft, question, onTyped)) === 'send') return;
    draft.agent = await pickAgent(services, draft.root, 'Reply to').catch(() => draft.agent);
  }
}
